// What the passes ask of a call: the pipe that it runs on, and the bytes that it touches. The schema has the answers.
#pragma once

#include "ir/calls.h"

namespace toprope::pyasc {

using ir::is_call;
using schema::Effect;
using schema::Id;
using schema::Pipe;  // Any stands for all of them
using schema::Use;

constexpr int kPipes = 8;

// A number of bytes that may be known only at run time. Without a count it is not known at all, unless it is fixed.
struct Extent {
  ir::Value* count = nullptr;
  int64_t unit = 1;
  ir::Value* rows = nullptr;  // a further factor
  bool is_fixed = false;      // at one unit

  bool is_known() const { return count != nullptr || is_fixed; }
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

inline bool is_instruction(const ir::Op& op) { return is_call(op, Effect::Instruction); }
inline bool is_movable(const ir::Op& op) { return ir::is_pure(op) || is_call(op, Effect::Pure); }
// Whether it is an instruction whose target may also be one of its sources.
bool works_in_place(const ir::Op& op);

// The value of HardEvent.
constexpr int event_of(Pipe from, Pipe to) { return static_cast<int>(from) * kPipes + static_cast<int>(to); }

// Of an instruction, or of either end of a flag that hands buffers back.
Pipe pipe_of(const ir::Op& op);
std::vector<Access> accesses(const ir::Op& op);

// Whether the two are provably equal wherever both are visible.
bool is_same(const ir::Value* a, const ir::Value* b);

}  // namespace toprope::pyasc
