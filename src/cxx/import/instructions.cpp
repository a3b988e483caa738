// Calls of the API, as operations that name a form of the schema.
#include "cxx/import/importer.h"

namespace toprope::cxx {
namespace {

using clang::Expr;
using clang::TemplateArgument;
using llvm::dyn_cast;
using schema::Id;
using schema::Kind;
using schema::Passing;

template <class Items>
auto* named(const Items& items, llvm::StringRef name) {
  const auto found = std::ranges::find_if(items, [&](const auto& item) { return name == item.name; });
  return found != items.end() ? &*found : nullptr;
}

unsigned written_template_arguments(const clang::CallExpr& call) {
  const Expr* callee = call.getCallee()->IgnoreParenImpCasts();
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(callee)) return name->getNumTemplateArgs();
  const auto* member = dyn_cast<clang::MemberExpr>(callee);
  return member != nullptr ? member->getNumTemplateArgs() : 0;
}

// The raw intrinsics for flags come to the engine's own functions.
std::string row_name(const clang::FunctionDecl& function) {
  const std::string name = function.getQualifiedNameAsString();
  if (name == "toprope::ascendc::set_flag") return "SetFlag";
  if (name == "toprope::ascendc::wait_flag") return "WaitFlag";
  if (name == "toprope::ascendc::barrier") return "PipeBarrier";
  return name.ends_with("operator[]") ? "Subscript" : function.getNameAsString();
}

bool is_in_ub(int64_t position) {
  const std::string_view name = schema::describe(schema::Choice::TPosition).find(position)->name;
  return name.starts_with("VEC") || name == "GM";
}

}  // namespace

// A call as the source has it, less its default arguments.
struct Importer::Written {
  Cell* self = nullptr;
  std::vector<Cell*> arguments;
  llvm::ArrayRef<TemplateArgument> options;  // the deduced and the default ones too
  size_t written_options = 0;
};

// The API takes numbers through classes that convert them; the schema speaks of the numbers.
Cell* Importer::unwrapped(const Expr* argument) {
  const clang::CXXRecordDecl* record = argument->getType()->getAsCXXRecordDecl();
  const auto* wrapping = dyn_cast<clang::CXXConstructExpr>(argument->IgnoreImplicit());
  if (record == nullptr || wrapping == nullptr || wrapping->getNumArgs() == 0 ||
      !record->getQualifiedNameAsString().starts_with("toprope::ascendc::")) {
    return evaluate(argument);
  }
  Cell* inner = evaluate(wrapping->getArg(0));
  if (record->getName() != "Loosely") return inner;
  const clang::QualType type = record->field_begin()->getType();
  return holding(type, builder_.cast(load(inner), ir_type(type).dtype));
}

ir::Value* Importer::operand(Cell* cell) {
  if (cell->target != nullptr) return operand(cell->target);
  if (cell->value != nullptr || (cell->parts.empty() && cell->memory == nullptr) || cell->type->isScalarType())
    return load(cell);
  if (cell->memory != nullptr) refuse(builder_, "parameters that lie in global memory");
  if (const clang::CXXRecordDecl* derived = cell->type->getAsCXXRecordDecl();
      derived != nullptr && derived->getNumBases() == 1) {
    return operand(cell->parts.front());
  }
  ir::Values values;
  if (cell->type->isArrayType()) {
    llvm::transform(cell->parts, std::back_inserter(values), [&](Cell* element) { return load(element); });
    return first_result(ir::list(values));
  }
  const clang::CXXRecordDecl* declared = cell->type->getAsCXXRecordDecl();
  const schema::Record* record =
      places_.is_ours(declared->getLocation()) ? named(schema::records(), declared->getName()) : nullptr;
  if (record == nullptr || record->fields.size() != cell->parts.size())
    refuse(builder_, "a {} as an operand", cell->type.getAsString());
  std::vector<int64_t> fields;
  for (size_t i = 0; i < cell->parts.size(); ++i) {
    Cell* member = cell->parts[i]->type->isUnionType() ? cell->parts[i]->parts[0] : cell->parts[i];
    for (Cell* item : member->type->isArrayType() ? member->parts : std::vector{member}) {
      values.push_back(operand(item));
      fields.push_back(static_cast<int64_t>(i));
    }
  }
  const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(declared);
  return first_result(ir::make_struct(
      *record, instance != nullptr ? dtype_of(instance->getTemplateArgs()[0].getAsType()) : DType::Other, values,
      fields));
}

// C++ has the template's and the function's arguments each in the form's order. `changed` gets the cells that the
// call's first results go to.
std::optional<ir::Values> Importer::fit(const schema::Form& form, const Written& written, std::vector<Cell*>& changed) {
  ir::Values values;
  size_t argument = 0, option = 0;
  bool has_receiver = false;
  const auto next_option = [&](bool is_type) -> const TemplateArgument* {
    while (!is_type && option < written.options.size() && written.options[option].getKind() == TemplateArgument::Type)
      ++option;
    const bool is_there =
        option < written.options.size() &&
        written.options[option].getKind() == (is_type ? TemplateArgument::Type : TemplateArgument::Integral);
    return is_there ? &written.options[option++] : nullptr;
  };
  for (const schema::Operand& wanted : form.operands) {
    const bool is_template = wanted.passing == Passing::Template || wanted.passing == Passing::Implied;
    const TemplateArgument* given = is_template ? next_option(wanted.kind == Kind::Type) : nullptr;
    if (wanted.passing == Passing::Implied || wanted.passing == Passing::Unwritten) continue;
    if (given != nullptr) {
      const bool is_left_out = wanted.is_optional && option > written.written_options;
      values.push_back(is_left_out                 ? nullptr
                       : wanted.kind == Kind::Type ? first_result(ir::type_constant(dtype_of(given->getAsType())))
                                                   : builder_.integer(given->getAsIntegral().getExtValue(),
                                                                      {dtype_of(given->getIntegralType())}));
      continue;
    }
    // A work tensor may be left out from among the others.
    const bool is_passed_over = wanted.use == schema::Use::Scratch && argument < written.arguments.size() &&
                                handle_class(written.arguments[argument]->type).empty();
    if (wanted.is_optional && (is_template || is_passed_over)) {
      values.push_back(nullptr);
      continue;
    }
    has_receiver |= wanted.passing == Passing::Receiver;
    do {
      Cell* cell = wanted.passing == Passing::Receiver   ? written.self
                   : argument < written.arguments.size() ? written.arguments[argument++]
                                                         : nullptr;
      if (wanted.reference != schema::Reference::No) changed.push_back(cell);
      if (!wanted.is_given()) continue;
      values.push_back(cell != nullptr  ? operand(cell)
                       : wanted.initial ? builder_.integer(*wanted.initial, {})
                                        : nullptr);
      // A method converts a number to its tensor's elements.
      const bool is_element = wanted.kind == Kind::Number && wanted.element.variable == 0 && has_receiver &&
                              cell != nullptr && cell->type->isArithmeticType();
      if (is_element) values.back() = builder_.cast(values.back(), values.front()->type.dtype);
    } while (wanted.is_repeated && argument < written.arguments.size());
  }
  const bool drops_option = next_option(false) != nullptr && option <= written.written_options;
  const bool is_whole = argument == written.arguments.size() && !drops_option &&
                        has_receiver == (written.self != nullptr) && !llvm::is_contained(changed, nullptr);
  return is_whole && ir::fits(form, values) ? std::optional(values) : std::nullopt;
}

Cell* Importer::add_call(const schema::Row& row, const Written& written, clang::QualType result) {
  for (const schema::Form& form : row.forms) {
    std::vector<Cell*> changed;
    const std::optional<ir::Values> values = fit(form, written, changed);
    if (!values) continue;
    // Only the first TPipe may be dropped, which is for a pass to find.
    const ir::Draft draft = ir::call(row.id == Id::TPipe ? row.forms.back() : form, *values);
    for (size_t i = 0; i < draft.operands.size(); ++i) {
      const bool is_position =
          form.operands[draft.attributes.ints[i]].choices == &schema::describe(schema::Choice::TPosition);
      if (is_position && !is_in_ub(*ir::constant_int(draft.operands[i]))) refuse(builder_, "the cube's memories");
    }
    const ir::Values results = builder_.add_draft(draft);
    for (size_t i = 0; i < changed.size(); ++i) store(changed[i], results[i]);
    // Those that can only succeed say so in C++.
    if (!form.returned) return holding(result, result->isBooleanType() ? builder_.integer(1, {DType::Bool}) : nullptr);
    ir::Value* returned = results.back();
    if (form.returned->kind == Kind::Number) returned = builder_.cast(returned, ir_type(result).dtype);
    if (form.returned->kind == Kind::Address) returned = builder_.bitcast(returned, ir_type(result).dtype, true);
    return holding(result, returned);
  }
  refuse(builder_, "this form of `{}`", row.name);
}

Cell* Importer::call_api(const clang::CallExpr& expression, const clang::FunctionDecl& callee, Cell* self,
                         Arguments arguments) {
  if (!places_.is_ours(callee.getLocation())) return nullptr;
  const std::string name = callee.getNameAsString();
  const clang::QualType result = expression.getType();
  if (name == "GetTPipePtr") {
    Cell* pointer = cells_.make(result);
    pointer->target = newest_pipe_;
    return pointer;
  }
  if (name == "read_tiling") {
    Cell* tiling = make(result);
    return copy(tiling, in_memory(result, value_of(arguments[0]))), tiling;
  }
  if (const std::optional<ir::Fn> fn = ir::find_function(name);
      fn && (fn == ir::Fn::Abs || fn == ir::Fn::Sqrt) && result->isRealFloatingType()) {
    return holding(result, builder_.map(*fn, {builder_.cast(value_of(arguments[0]), dtype_of(result))}));
  }
  if (name == "print_if_given") return cells_.make(result);
  if (name == "fail_assertion")
    return builder_.check(builder_.integer(0, {DType::Bool}), "an assertion fails"), cells_.make(result);
  const bool is_on_handle = self != nullptr && !handle_class(self->type).empty();
  if (is_on_handle && name == "operator()") {
    ir::Value* index = value_of(arguments[0]);
    return in_memory(result, load(self), index);
  }
  const schema::Row* row = named(schema::rows(), row_name(callee));
  if (row == nullptr && is_on_handle) refuse(builder_, "`{}`", name);
  // Second spellings and helpers for scalars are read as the user's code is, even one that is named like an
  // instruction.
  const bool is_for_scalars = row != nullptr && row->effect == schema::Effect::Instruction && self == nullptr &&
                              !arguments.empty() && arguments[0]->getType()->isArithmeticType();
  if (row == nullptr || is_for_scalars || (self != nullptr && !is_on_handle)) return nullptr;
  Written written{.self = self, .written_options = written_template_arguments(expression)};
  if (const clang::TemplateArgumentList* options = callee.getTemplateSpecializationArgs())
    written.options = options->asArray();
  for (const Expr* argument : arguments) {
    const clang::CXXRecordDecl* record = argument->getType()->getAsCXXRecordDecl();
    const bool is_site = record != nullptr && record->getQualifiedNameAsString() == "toprope::Site";
    if (!is_site && !argument->isDefaultArgument()) written.arguments.push_back(unwrapped(argument));
  }
  locate(expression);
  return add_call(*row, written, result);
}

bool Importer::construct_handle(Cell* object, const clang::CXXConstructExpr& construction) {
  const llvm::StringRef name = handle_class(object->type);
  if (name.empty()) return false;
  if (name.ends_with("Tensor") && construction.getNumArgs() == 0) return true;
  const schema::Row* row = named(schema::rows(), name);
  if (row == nullptr) refuse(builder_, "this {}", name.str());
  Written written;
  if (const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(object->type->getAsCXXRecordDecl())) {
    written.options = instance->getTemplateArgs().asArray();
  }
  llvm::transform(construction.arguments(), std::back_inserter(written.arguments),
                  [&](const Expr* x) { return unwrapped(x); });
  cells_.set(object, add_call(*row, written, object->type)->value);
  if (row->id == Id::TPipe) newest_pipe_ = object;
  return true;
}

}  // namespace toprope::cxx
