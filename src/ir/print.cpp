// The IR as text, for dumps, tests and internal errors.
#include <algorithm>

#include "ir/calls.h"
#include "ir/scalar.h"
#include "support/text.h"

namespace toprope::ir {
namespace {

template <class Items, class Describe>
std::string listed(const Items& items, Describe describe) {
  std::vector<std::string> pieces;
  std::ranges::transform(items, std::back_inserter(pieces), describe);
  return join(pieces, ", ");
}

std::string reference(const Value* value) { return fmt::format("%{}", value->id); }
std::string declaration(const Value* value) { return fmt::format("%{}: {}", value->id, to_string(value->type)); }

std::string attributes(const Op& op) {
  std::string text;
  if (op.code == Opcode::Constant && op.result()->type.handle == Handle::None)
    text = " " + format_scalar(op.bits, op.result()->type.storage());
  if (op.code == Opcode::Call) text = fmt::format(" {}", op.form->row->name);
  if (op.code == Opcode::Reduce || op.code == Opcode::Atomic) text = fmt::format(".{}", info(op.fn).name);
  if (!op.ints.empty()) text += to_string(op.ints);
  if (!op.text.empty()) text += " " + string_literal(op.text);
  return text;
}

void print_block(const Block& block, const std::string& indent, std::string& out) {
  for (const Op* op : block.ops) {
    out += indent;
    if (!op->results.empty()) out += listed(op->results, declaration) + " = ";
    out += op->code == Opcode::Map ? info(op->fn).name : name(op->code);
    out += attributes(*op);
    if (!op->operands.empty()) out += " " + listed(op->operands, reference);
    out += fmt::format("  # line {}\n", op->where->line);
    for (const Block* inner : op->blocks) {
      out += fmt::format("{}({}) {{\n", indent, listed(inner->args, declaration));
      print_block(*inner, indent + "  ", out);
      out += indent + "}\n";
    }
  }
  if (!block.yields.empty()) out += fmt::format("{}yield {}\n", indent, listed(block.yields, reference));
}

}  // namespace

std::string to_string(const Shape& shape) {
  return "[" + listed(shape, [](int64_t extent) { return std::to_string(extent); }) + "]";
}

std::string to_string(const Type& type) {
  const std::string shape = type.is_scalar() ? "" : to_string(type.shape);
  if (type.handle == Handle::None) return fmt::format("{}{}{}", type.pointer ? "*" : "", name_of(type.dtype), shape);
  constexpr const char* kHandles[] = {"", "LocalTensor", "GlobalTensor", "", "", "type", "text"};
  const std::string kind = type.record != nullptr               ? type.record->name
                           : type.object != schema::Class::None ? name(type.object)
                                                                : kHandles[static_cast<int>(type.handle)];
  return kind + (type.dtype == DType::Other ? "" : fmt::format("<{}>", name_of(type.dtype))) + shape;
}

std::string to_string(const Function& function) {
  std::string out = fmt::format("kernel {}({}) {{\n", function.name, listed(function.params(), declaration));
  print_block(*function.body, "  ", out);
  return out + "}\n";
}

}  // namespace toprope::ir
