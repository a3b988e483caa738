#include "cxx/ast/types.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/RecordLayout.h>
#include <fmt/format.h>

namespace toprope::cxx {
namespace {

// Those of its bases and its unnamed members count as its own.
void add_fields(const clang::CXXRecordDecl& record, uint32_t start, std::vector<Type>& fields) {
  const clang::ASTContext& context = record.getASTContext();
  const clang::ASTRecordLayout& layout = context.getASTRecordLayout(&record);
  for (const clang::CXXBaseSpecifier& specifier : record.bases()) {
    if (specifier.isVirtual() || specifier.getAccessSpecifier() != clang::AS_public) continue;
    const clang::CXXRecordDecl* base = specifier.getType()->getAsCXXRecordDecl();
    add_fields(*base, start + layout.getBaseClassOffset(base).getQuantity(), fields);
  }
  for (const clang::FieldDecl* field : record.fields()) {
    if (field->isBitField() || field->getAccess() != clang::AS_public || field->getType()->isIncompleteType()) continue;
    const uint32_t offset = start + layout.getFieldOffset(field->getFieldIndex()) / 8;
    if (field->isAnonymousStructOrUnion()) {
      add_fields(*field->getType()->getAsCXXRecordDecl(), offset, fields);
      continue;
    }
    Type& described = fields.emplace_back(describe(context, field->getType()));
    described.name = field->getName();
    described.offset = offset;
  }
}

Type::Kind kind_of(clang::QualType type) {
  if (type->isArrayType()) return Type::kArray;
  if (type->isBooleanType()) return Type::kBool;
  if (type->isBFloat16Type()) return Type::kBFloat;
  if (type->isRealFloatingType()) return Type::kFloat;
  if (type->isSignedIntegerOrEnumerationType()) return Type::kSigned;
  if (type->isUnsignedIntegerOrEnumerationType()) return Type::kUnsigned;
  return type->isPointerType() ? Type::kPointer : Type::kStruct;
}

}  // namespace

Type describe(const clang::ASTContext& context, clang::QualType type) {
  Type described{.kind = kind_of(type), .bytes = static_cast<uint32_t>(context.getTypeSize(type) / 8)};
  if (const clang::ArrayType* array = context.getAsArrayType(type)) {
    described.parts = {describe(context, array->getElementType())};
  } else if (const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl()) {
    add_fields(*record->getDefinition(), 0, described.parts);
  }
  return described;
}

std::vector<Type> describe_parameters(const clang::FunctionDecl& entry) {
  const clang::ASTContext& context = entry.getASTContext();
  std::vector<Type> all;
  uint64_t end = 0;
  for (const clang::ParmVarDecl* parameter : entry.parameters()) {
    const clang::QualType type = parameter->getType().getNonReferenceType();
    Type& described = all.emplace_back(describe(context, type));
    described.name = parameter->getName().empty() ? fmt::format("argument {}", all.size()) : parameter->getName().str();
    described.is_reference = parameter->getType()->isReferenceType();
    described.offset = llvm::alignTo(end, context.getTypeAlign(type) / 8);
    end = described.offset + described.bytes;
  }
  return all;
}

}  // namespace toprope::cxx
