#include "ir/ir.h"

#include "ir/scalar.h"

namespace toprope::ir {

int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

const char* name(Opcode code) {
  static constexpr const char* kNames[] = {
      "constant",    "program_id", "num_programs", "iota",  "map",    "cast",   "bitcast", "offset",
      "broadcast",   "reshape",    "permute",      "index", "repack", "reduce", "scan",    "argsort",
      "dot",         "stage",      "struct",       "field", "list",   "load",   "store",   "atomic",
      "scatter_add", "print",      "check",        "call",  "exit",   "for",    "while",   "if"};
  static_assert(std::size(kNames) == static_cast<size_t>(Opcode::If) + 1);
  return kNames[static_cast<int>(code)];
}

bool has_effect(const Op& op) {
  return (op.code >= Opcode::Store && op.code <= Opcode::Exit) || (op.code == Opcode::Load && op.ints[0] != 0);
}

Value* splat_of(Value* value) {
  while (!value->type.is_scalar()) {
    if (value->op == nullptr || !is_view(*value->op)) return nullptr;
    value = value->op->operands[0];
  }
  return value;
}

std::optional<uint64_t> constant_bits(Value* value) {
  value = splat_of(value);
  if (value == nullptr || defined_by(value, Opcode::Constant) == nullptr) return std::nullopt;
  return value->op->bits;
}

std::optional<int64_t> constant_int(Value* value) {
  const std::optional<uint64_t> bits = constant_bits(value);
  if (!bits || is_float(value->type.storage())) return std::nullopt;
  return to_int(*bits, value->type.storage());
}

const Op* plain_load(const Value* value) {
  while (value->op != nullptr && (is_view(*value->op) || value->op->code == Opcode::Cast))
    value = value->op->operands[0];
  return defined_by(value, Opcode::Load);
}

std::optional<Ordering> ordering(const Op& op) {
  if (op.code != Opcode::Map || op.fn < Fn::Lt || op.fn > Fn::Ge) return std::nullopt;
  const bool rises = op.fn == Fn::Lt || op.fn == Fn::Le;
  return Ordering{op.operands[rises ? 0 : 1], op.operands[rises ? 1 : 0], op.fn == Fn::Lt || op.fn == Fn::Gt};
}

std::vector<Carried> carried_values(const Op& loop) {
  const Block& body = *loop.blocks[0];
  std::vector<Carried> carried;
  for (size_t from_end = loop.results.size(); from_end > 0; --from_end) {
    const auto pick = [&](const Values& values) { return values[values.size() - from_end]; };
    carried.push_back({pick(loop.operands), pick(body.args), pick(body.yields), pick(loop.results)});
  }
  return carried;
}

bool encloses(const Op& op, const Block* block) {
  for (; block->owner != nullptr; block = block->owner->parent) {
    if (block->owner == &op) return true;
  }
  return false;
}

void walk(const Block& block, const std::function<void(Op&)>& visit) {
  for (Op* op : block.ops) {
    visit(*op);
    for (const Block* inner : op->blocks) walk(*inner, visit);
  }
}

Values values_used(const Op& op) {
  Values used;
  const auto add = [&](const Op& inner) {
    used.insert(used.end(), inner.operands.begin(), inner.operands.end());
    for (const Block* block : inner.blocks) used.insert(used.end(), block->yields.begin(), block->yields.end());
  };
  add(op);
  for (const Block* block : op.blocks) walk(*block, add);
  return used;
}

std::vector<int> count_uses(const Function& function) {
  std::vector<int> uses(function.values.size());
  for (const Op* op : function.body->ops) {
    for (const Value* value : values_used(*op)) ++uses[value->id];
  }
  return uses;
}

bool contains(const Op& op, const std::function<bool(const Op&)>& test) {
  bool found = test(op);
  for (const Block* block : op.blocks) walk(*block, [&](const Op& inner) { found = found || test(inner); });
  return found;
}

}  // namespace toprope::ir
