// What Opcode::Call means. Its text is Ascend C in which $0, $1, ... stand for the operands. The text of a call with a
// result is an expression, unless it declares the result itself, as $r. Its `bits` are a Role.
#pragma once

#include "ir/ir.h"

namespace toprope::pyasc {

// In the order of Ascend C's pipe_t.
enum class Pipe : uint8_t { S, V, M, MTE1, MTE2, MTE3, ALL, FIX };
constexpr int kPipes = 8;
const char* name(Pipe pipe);

enum class Role : uint8_t {
  Pure,         // it may be moved or dropped
  Statement,    // it changes state, but not what any tensor holds
  Reserve,      // a statement that takes local memory
  Instruction,  // it runs on a pipe, and touches what accesses() lists
  Elementwise,  // an instruction whose target may also be one of its sources
  Sync,         // a flag or a barrier within the core
  Automatic,    // (TPipe, count) a LocalTensorAuto; it has no text
  Addressed,    // a tensor at an address of the user's, which may overlap any other
  // (event id, tensors...) The two ends of a flag that hands a double buffer from its last user, on one pipe, back to
  // its first, on another. They have no text, and their `ints` are {own pipe, other pipe}.
  Release,
  Acquire,
};

// Scratch is written, but what it held before does not matter.
enum class Use : uint8_t { Read, Write, Update, Scratch };

// A number of bytes that may be known only at run time; or, without a count, is not known at all.
struct Extent {
  ir::Value* count = nullptr;
  int64_t unit = 1;
  ir::Value* rows = nullptr;  // a further factor

  std::optional<int64_t> constant() const;
  // Whether it is provably no less than `other`.
  bool covers(const Extent& other) const;
};

// The bytes from the start of a tensor. An object stands for the tensors that it was given.
struct Access {
  ir::Value* tensor;
  Use use;
  Extent extent;
};

inline bool is_call(const ir::Op& op, Role role) {
  return op.code == ir::Opcode::Call && op.bits == static_cast<uint64_t>(role);
}
inline bool is_instruction(const ir::Op& op) {
  return is_call(op, Role::Instruction) || is_call(op, Role::Elementwise);
}
inline bool is_movable(const ir::Op& op) { return ir::is_pure(op) || is_call(op, Role::Pure); }

// An instruction's `ints` are its pipe and then, for each access: the operand, its Use, the operand that counts its
// extent or -1, and the extent's unit.
inline Pipe pipe_of(const ir::Op& op) { return static_cast<Pipe>(op.ints[0]); }
std::vector<Access> accesses(const ir::Op& op);

// Whether the two are provably equal wherever both are visible.
bool is_same(const ir::Value* a, const ir::Value* b);

// As Ascend C spells it.
const char* type_name(DType dtype);

}  // namespace toprope::pyasc
