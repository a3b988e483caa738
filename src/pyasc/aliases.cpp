#include "pyasc/aliases.h"

#include <algorithm>

namespace toprope::pyasc {
namespace {

bool is_root(const ir::Op& op) {
  const auto has_memory = [](const ir::Value* x) {
    return x->type.pointer || x->type.handle == ir::Handle::LocalTensor;
  };
  const bool declares_object = op.code == ir::Opcode::Call && op.form->syntax == schema::Syntax::Constructor &&
                               std::ranges::none_of(op.operands, has_memory);
  return declares_object || is_call(op, Effect::Automatic);
}

}  // namespace

Aliases::Aliases(const ir::Function& function, bool arguments_overlap) : roots_(function.values.size()) {
  for (const ir::Value* param : function.params()) {
    if (param->type.pointer) roots_[param->id] = {arguments_overlap ? function.params()[0]->id : param->id};
  }
  Roots local;
  ir::walk(*function.body, [&](const ir::Op& op) {
    if (is_root(op)) local.insert(*roots_[op.result()->id].insert(op.result()->id).first);
  });
  const ir::Value* addressed = nullptr;
  ir::walk(*function.body, [&](const ir::Op& op) {
    if (!is_call(op, Effect::Addressed)) return;
    if (addressed == nullptr) local.insert((addressed = op.result())->id);
    roots_[op.result()->id] = local;
  });
  while (std::exchange(has_changed_, false)) ir::walk(*function.body, [&](const ir::Op& op) { visit(op); });
}

void Aliases::flow(const ir::Value* from, const ir::Value* to) {
  if (to->type.handle == ir::Handle::Struct || (!to->type.pointer && to->type.handle == ir::Handle::None)) return;
  for (const int root : roots(from)) has_changed_ |= roots_[to->id].insert(root).second;
}

void Aliases::visit(const ir::Op& op) {
  if (ir::is_loop(op)) {
    for (const ir::Carried& value : ir::carried_values(op)) {
      flow(value.initial, value.arg);
      flow(value.next, value.arg);
      flow(value.arg, value.result);
    }
  } else if (op.code == ir::Opcode::If) {
    for (const ir::Block* side : op.blocks) {
      for (size_t i = 0; i < op.results.size(); ++i) flow(side->yields[i], op.results[i]);
    }
  } else if (!is_root(op)) {
    for (const ir::Value* operand : op.operands) {
      for (const ir::Value* result : op.results) flow(operand, result);
      // An object keeps the tensors that its methods are given.
      if (is_call(op, Effect::Statement) && operand->type.handle != ir::Handle::Object &&
          op.operands[0]->type.handle == ir::Handle::Object) {
        flow(operand, op.operands[0]);
      }
    }
  }
}

}  // namespace toprope::pyasc
