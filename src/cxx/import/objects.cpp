// C++ objects as cells: their types, their parts, and reading and writing them.
#include <clang/AST/RecordLayout.h>

#include "cxx/import/importer.h"

namespace toprope::cxx {
namespace {

using clang::QualType;

// Past this, an array is most likely indexed at run time.
constexpr uint64_t kLongestArray = 256;

bool does_something(const clang::CXXDestructorDecl* destructor) {
  if (destructor == nullptr || !destructor->isUserProvided()) return false;
  const auto* body = llvm::dyn_cast_or_null<clang::CompoundStmt>(destructor->getBody());
  return body == nullptr || !body->body_empty();
}

}  // namespace

DType Importer::dtype_of(QualType type) const {
  if (type->isBooleanType()) return DType::Bool;
  if (type->isBFloat16Type()) return DType::BFloat16;
  if (type->isRealFloatingType() && context_.getTypeSize(type) <= 64) {
    const uint64_t bits = context_.getTypeSize(type);
    return bits == 16 ? DType::Float16 : bits == 32 ? DType::Float32 : DType::Float64;
  }
  if (!type->isIntegralOrEnumerationType() || context_.getTypeSize(type) > 64) return DType::Other;
  const auto narrowest = static_cast<int>(type->isSignedIntegerOrEnumerationType() ? DType::Int8 : DType::UInt8);
  return static_cast<DType>(narrowest + std::countr_zero(context_.getTypeSize(type) / 8));
}

// A pointer to anything but a number counts bytes.
ir::Type Importer::ir_type(QualType type) const {
  if (type->isPointerType() || type->isNullPtrType()) {
    const DType element = type->isPointerType() ? dtype_of(type->getPointeeType()) : DType::Other;
    return {.dtype = element != DType::Other ? element : DType::UInt8, .pointer = true};
  }
  const llvm::StringRef name = handle_class(type);
  ir::Type found{dtype_of(type)};
  if (name.ends_with("Tensor")) {
    const auto& instance = llvm::cast<clang::ClassTemplateSpecializationDecl>(*type->getAsCXXRecordDecl());
    found = {.dtype = dtype_of(instance.getTemplateArgs()[0].getAsType()),
             .handle = name == "LocalTensor" ? ir::Handle::LocalTensor : ir::Handle::GlobalTensor};
  }
  if (found.dtype == DType::Other) refuse(builder_, "a value of type {}", type.getAsString());
  return found;
}

llvm::StringRef Importer::handle_class(QualType type) const {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || record->getIdentifier() == nullptr || !places_.is_ours(record->getLocation())) return "";
  const bool is_handle = llvm::is_contained(
      {"LocalTensor", "GlobalTensor", "TPipe", "TQue", "TQueBind", "TBuf", "TBufPool"}, record->getName());
  return is_handle ? record->getName() : "";
}

Cell* Importer::make(QualType type) {
  Cell* cell = cells_.make(type);
  if (const clang::ConstantArrayType* array = context_.getAsConstantArrayType(type)) {
    if (array->getZExtSize() > kLongestArray) refuse(builder_, "an array of {} elements", array->getZExtSize());
    while (cell->parts.size() < array->getZExtSize()) cell->parts.push_back(make(array->getElementType()));
  }
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || !handle_class(type).empty()) return cell;
  if (record->isPolymorphic() || does_something(record->getDestructor())) {
    refuse(builder_, "the destructor or the virtual functions of {}", type.getAsString());
  }
  for (const clang::CXXBaseSpecifier& base : record->bases()) cell->parts.push_back(make(base.getType()));
  for (const clang::FieldDecl* member : record->fields()) {
    // A union may only give one field several names.
    const bool is_alias = record->isUnion() && !cell->parts.empty();
    if (member->isBitField() || (is_alias && !context_.hasSameType(member->getType(), cell->parts[0]->type))) {
      refuse(builder_, "the bits of `{}`", member->getNameAsString());
    }
    cell->parts.push_back(is_alias ? cell->parts[0] : make(member->getType()));
  }
  return cell;
}

Cell* Importer::holding(QualType type, ir::Value* value) {
  Cell* cell = cells_.make(type);
  cell->value = value;
  return cell;
}

Cell* Importer::in_memory(QualType type, ir::Value* memory, ir::Value* index) {
  Cell* cell = cells_.make(type);
  cell->memory = memory;
  cell->index = index;
  return cell;
}

Cell* Importer::part(Cell* whole, size_t position) {
  if (whole->memory == nullptr) {
    if (position >= whole->parts.size()) refuse(builder_, "this part of a {}", whole->type.getAsString());
    return whole->parts[position];
  }
  QualType type;
  int64_t offset = 0;
  if (const clang::ArrayType* array = context_.getAsArrayType(whole->type)) {
    type = array->getElementType();
    offset = position * context_.getTypeSizeInChars(type).getQuantity();
  } else {
    const clang::CXXRecordDecl* record = whole->type->getAsCXXRecordDecl();
    const clang::ASTRecordLayout& layout = context_.getASTRecordLayout(record);
    const size_t bases = record->getNumBases();
    type = position < bases ? record->bases_begin()[position].getType()
                            : std::next(record->field_begin(), position - bases)->getType();
    offset = position < bases ? layout.getBaseClassOffset(type->getAsCXXRecordDecl()).getQuantity()
                              : layout.getFieldOffset(position - bases) / 8;
  }
  return in_memory(type, builder_.offset(builder_.bitcast(whole->memory, DType::UInt8, true),
                                         builder_.integer(offset, {DType::Int64})));
}

Cell* Importer::field(Cell* whole, const clang::FieldDecl& member) {
  if (member.isBitField()) refuse(builder_, "the bits of `{}`", member.getNameAsString());
  return part(whole, llvm::cast<clang::CXXRecordDecl>(member.getParent())->getNumBases() + member.getFieldIndex());
}

Cell* Importer::moved(Cell* pointer, ir::Value* elements) {
  if (pointer->target != nullptr) refuse(builder_, "arithmetic on a pointer to a variable");
  const QualType element = pointer->type->getPointeeType();
  ir::Value* steps = builder_.cast(elements, DType::Int64);
  if (dtype_of(element) == DType::Other) {
    steps = builder_.map(ir::Fn::Mul,
                         {steps, builder_.integer(context_.getTypeSizeInChars(element).getQuantity(), steps->type)});
  }
  return holding(pointer->type, builder_.offset(load(pointer), steps));
}

Cell* Importer::pointee(Cell* pointer) {
  return pointer->target != nullptr ? pointer->target : in_memory(pointer->type->getPointeeType(), load(pointer));
}

ir::Value* Importer::load(Cell* cell) {
  reads_.push_back(cell);
  if (cell->target != nullptr) refuse(builder_, "the address of a variable");
  if (cell->memory == nullptr) return cell->value != nullptr ? cell->value : cells_.unset(ir_type(cell->type));
  const ir::Type type = ir_type(cell->type);
  if (type.pointer || type.handle != ir::Handle::None) refuse(builder_, "an address that is loaded from memory");
  if (cell->index != nullptr) return first_result(ir::call(schema::Id::GetValue, {cell->memory, cell->index}));
  ir::Value* tensor =
      first_result(ir::call(schema::Id::SetGlobalBuffer, {builder_.bitcast(cell->memory, type.dtype, true)}));
  return first_result(ir::call(schema::Id::GetValue, {tensor, builder_.integer(0, {})}));
}

void Importer::store(Cell* cell, ir::Value* value) {
  if (cell->memory == nullptr) return cells_.set(cell, value);
  if (value->type.pointer || value->type.handle != ir::Handle::None)
    refuse(builder_, "an address that is stored to memory");
  ir::Value* tensor = cell->index != nullptr
                          ? cell->memory
                          : first_result(ir::call(schema::Id::SetGlobalBuffer,
                                                  {builder_.bitcast(cell->memory, value->type.dtype, true)}));
  builder_.add_draft(
      ir::call(schema::Id::SetValue, {tensor, cell->index != nullptr ? cell->index : builder_.integer(0, {}), value}));
}

void Importer::copy(Cell* target, Cell* source) {
  const bool is_in_memory = target->memory != nullptr || source->memory != nullptr;
  if ((source->type->isRecordType() || source->type->isArrayType()) && handle_class(source->type).empty()) {
    const size_t count = (source->memory != nullptr ? make(source->type) : source)->parts.size();
    for (size_t i = 0; i < count; ++i) copy(part(target, i), part(source, i));
  } else if (source->value != nullptr && source->value->type.handle == ir::Handle::Object) {
    refuse(builder_, "a copy of a {}", source->type.getAsString());
  } else if (is_in_memory) {
    store(target, load(source));
  } else {
    reads_.push_back(source);
    if (source->target != nullptr || target->target != nullptr) cells_.point(target, source->target);
    cells_.set(target, source->value);
  }
}

void Importer::take_parameter(Cell* cell, const std::string& name) {
  if (cell->type->isReferenceType()) {
    cell->target = make(cell->type.getNonReferenceType());
    return take_parameter(cell->target, name);
  }
  if (cell->type->isScalarType()) {
    const ir::Type type = ir_type(cell->type);
    cell->value = builder_.param(name, type.dtype, type.pointer);
  }
  for (size_t i = 0; i < cell->parts.size(); ++i) take_parameter(cell->parts[i], fmt::format("{}_{}", name, i));
}

}  // namespace toprope::cxx
