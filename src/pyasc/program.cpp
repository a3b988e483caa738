#include "pyasc/program.h"

#include <algorithm>
#include <set>

#include "ir/scalar.h"

namespace toprope::pyasc {

std::string Program::name_of(const ir::Value* value, const std::string& fallback) const {
  const auto found = names.find(value);
  return found != names.end() ? found->second : fallback;
}

ir::Value* Program::new_value(ir::Type type, ir::Block* block, ir::Op* op) {
  return &function.values.emplace_back(ir::Value{std::move(type), op, block, static_cast<int>(function.values.size())});
}

void Program::replace_uses(const std::unordered_map<const ir::Value*, ir::Value*>& replacements) {
  const auto replace = [&](ir::Values& values) {
    for (ir::Value*& value : values) {
      if (const auto found = replacements.find(value); found != replacements.end()) value = found->second;
    }
  };
  walk_blocks(*function.body, [&](ir::Block& block) {
    for (ir::Op* op : block.ops) replace(op->operands);
    replace(block.yields);
  });
}

Cursor Cursor::after(Program& program, const ir::Op* op) {
  const auto next = std::ranges::find(op->parent->ops, op) + 1;
  return {program, op->parent, next == op->parent->ops.end() ? nullptr : *next, op->where};
}

void Cursor::insert(ir::Op* op) const {
  op->parent = block_;
  for (ir::Value* result : op->results) result->block = block_;
  block_->ops.insert(next_ == nullptr ? block_->ops.end() : std::ranges::find(block_->ops, next_), op);
}

ir::Op* Cursor::add(const ir::Draft& draft) const {
  ir::Op* op =
      &program_.function.ops.emplace_back(ir::Op{draft.attributes, draft.code, draft.operands, {}, {}, block_, where_});
  for (const ir::Type& type : draft.results) op->results.push_back(program_.new_value(type, block_, op));
  insert(op);
  return op;
}

ir::Value* Cursor::value(const ir::Draft& draft, std::string name) const {
  ir::Value* result = add(draft)->result();
  if (!name.empty()) program_.names[result] = std::move(name);
  return result;
}

ir::Value* Cursor::integer(int64_t number, DType dtype) const {
  return value({ir::Opcode::Constant, {}, {{dtype}}, {.bits = ir::from_int(number, dtype)}});
}

ir::Value* Cursor::cast(ir::Value* x, DType dtype) const {
  return x->type.dtype == dtype ? x : value({ir::Opcode::Cast, {x}, {{dtype}}});
}

ir::Value* Cursor::map(ir::Fn fn, const ir::Values& operands, std::string name) const {
  const ir::Type type = ir::is_comparison(fn) ? ir::Type{DType::Bool} : operands.back()->type;
  return value({ir::Opcode::Map, operands, {type}, {.fn = fn}}, std::move(name));
}

Cursor Cursor::branch(ir::Value* condition) const {
  ir::Op* op = add({ir::Opcode::If, {condition}});
  for (int side = 0; side < 2; ++side) op->blocks.push_back(&program_.function.blocks.emplace_back(ir::Block{op}));
  return {program_, op->blocks[0], nullptr, where_};
}

bool Cursor::hoist(ir::Value* value) const {
  const auto is_ready = [&](const ir::Value* x) {
    if (x->block != block_) return false;
    const auto here = std::ranges::find(block_->ops, next_);
    return x->op == nullptr || std::find(block_->ops.begin(), here, x->op) != here;
  };
  // By id, which puts each after its operands.
  std::set<std::pair<int, ir::Op*>> moved;
  for (ir::Values pending{value}; !pending.empty();) {
    const ir::Value* x = pending.back();
    pending.pop_back();
    if (is_ready(x)) continue;
    if (x->op == nullptr || !is_movable(*x->op) || x->op == next_) return false;
    if (moved.emplace(x->id, x->op).second)
      pending.insert(pending.end(), x->op->operands.begin(), x->op->operands.end());
  }
  for (const auto& [id, op] : moved) {
    std::erase(op->parent->ops, op);
    insert(op);
  }
  return true;
}

ir::Op* statement_in(const ir::Block* block, ir::Op* op) {
  while (op != nullptr && op->parent != block) op = op->parent->owner;
  return op;
}

void walk_blocks(ir::Block& block, const std::function<void(ir::Block&)>& visit) {
  visit(block);
  for (const ir::Op* op : block.ops) {
    for (ir::Block* inner : op->blocks) walk_blocks(*inner, visit);
  }
}

}  // namespace toprope::pyasc
