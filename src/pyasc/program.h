// A pyasc kernel on its way to Ascend C. The passes edit it in place, so values keep the names that the user gave them.
#pragma once

#include <unordered_map>

#include "pyasc/calls.h"

namespace toprope::pyasc {

struct Program {
  ir::Function& function;
  std::unordered_map<const ir::Value*, std::string> names;
  bool uses_matmul;
  bool is_cube_only;

  std::string name_of(const ir::Value* value, const std::string& fallback) const;
  ir::Value* new_value(ir::Type type, ir::Block* block, ir::Op* op = nullptr);
  void replace_uses(const std::unordered_map<const ir::Value*, ir::Value*>& replacements);
};

// Adds operations, one after another, at one place.
class Cursor {
 public:
  // Before `next`, or at the end of the block if that is null.
  Cursor(Program& program, ir::Block* block, const ir::Op* next, ir::Location where)
      : program_(program), block_(block), next_(next), where_(std::move(where)) {}

  static Cursor before(Program& program, const ir::Op* op) { return {program, op->parent, op, op->where}; }
  static Cursor after(Program& program, const ir::Op* op);

  Cursor at(ir::Location where) const { return {program_, block_, next_, std::move(where)}; }

  ir::Op* add(const ir::Draft& draft) const;
  ir::Op* call(Id id, const ir::Values& arguments) const { return add(ir::call(id, arguments)); }
  ir::Value* value(const ir::Draft& draft, std::string name = "") const;
  ir::Value* integer(int64_t number, DType dtype = DType::Int32) const;
  ir::Value* cast(ir::Value* x, DType dtype) const;
  ir::Value* map(ir::Fn fn, const ir::Values& operands, std::string name = "") const;
  // Adds an If without results, and gives the place for what it does.
  Cursor branch(ir::Value* condition) const;

  // Moves the computation of `value` here if it lies later. False if it depends on more than arithmetic that does.
  // The cursor is in the function's own block.
  bool hoist(ir::Value* value) const;

 private:
  void insert(ir::Op* op) const;

  Program& program_;
  ir::Block* block_;
  const ir::Op* next_;
  ir::Location where_;
};

// The operation of `block` that is `op` or holds it; null if there is none.
ir::Op* statement_in(const ir::Block* block, ir::Op* op);

// Visits a block, and then each block inside it.
void walk_blocks(ir::Block& block, const std::function<void(ir::Block&)>& visit);

}  // namespace toprope::pyasc
