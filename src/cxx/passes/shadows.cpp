#include "cxx/passes/shadows.h"

#include <llvm/IR/IntrinsicInst.h>

namespace toprope::cxx {
namespace {

using llvm::Instruction;
using llvm::isa;
using llvm::Value;

bool is_arithmetic(const llvm::User* user) {
  return isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CastInst, llvm::CmpInst, llvm::GetElementPtrInst,
             llvm::SelectInst, llvm::PHINode, llvm::FreezeInst, llvm::IntrinsicInst>(user);
}

// A carry takes garbage to the higher bits.
Value* carried(llvm::IRBuilderBase& builder, Value* bits) { return builder.CreateOr(bits, builder.CreateNeg(bits)); }

Value* all_if_any(llvm::IRBuilderBase& builder, Value* bits, llvm::Type* type) {
  return builder.CreateSExt(builder.CreateIsNotNull(bits), type);
}

// Null where garbage in any bit spoils them all. `a` and `b` are the operands' shadows.
Value* of_integers(llvm::IRBuilderBase& builder, Instruction& instruction, Value* a, Value* b) {
  Value *x = instruction.getOperand(0), *y = instruction.getOperand(1), *either = builder.CreateOr(a, b);
  // Where no clean bit decides the result.
  const auto unless_zero = [&](Value* left, Value* right) {
    return builder.CreateAnd({either, builder.CreateOr(a, left), builder.CreateOr(b, right)});
  };
  switch (instruction.getOpcode()) {
    case Instruction::And: return unless_zero(x, y);
    case Instruction::Or: return unless_zero(builder.CreateNot(x), builder.CreateNot(y));
    case Instruction::Xor: return either;
    case Instruction::Add:
    case Instruction::Sub: return carried(builder, either);
    case Instruction::Mul:
      return builder.CreateAnd({carried(builder, either), all_if_any(builder, builder.CreateOr(a, x), a->getType()),
                                all_if_any(builder, builder.CreateOr(b, y), a->getType())});
    case Instruction::Shl:
    case Instruction::LShr:
    case Instruction::AShr:
      return builder.CreateOr(
          builder.CreateFreeze(builder.CreateBinOp(llvm::cast<llvm::BinaryOperator>(instruction).getOpcode(), a, y)),
          all_if_any(builder, b, a->getType()));
    case Instruction::ICmp:
      if (!llvm::cast<llvm::ICmpInst>(instruction).isEquality()) return nullptr;
      return builder.CreateAnd(
          builder.CreateIsNotNull(either),
          builder.CreateIsNull(builder.CreateAnd(builder.CreateXor(x, y), builder.CreateNot(either))));
    default: return nullptr;
  }
}

}  // namespace

llvm::Type* shadow_type(llvm::Type* type) {
  const unsigned bits = type->isPointerTy() ? 64 : type->isVectorTy() ? 0 : type->getScalarSizeInBits();
  return bits == 0 || bits > 64 ? nullptr : llvm::Type::getIntNTy(type->getContext(), bits);
}

void Shadows::suspect(std::vector<Value*> sources) {
  while (!sources.empty()) {
    Value* value = sources.back();
    sources.pop_back();
    if (shadow_type(value->getType()) == nullptr || !suspects_.insert(value).second) continue;
    llvm::copy_if(value->users(), std::back_inserter(sources), is_arithmetic);
  }
}

Shadow Shadows::or_clean(llvm::IRBuilderBase& builder, const Value* value) const {
  llvm::Type* type = shadow_type(value->getType());
  const Shadow known = find(value);
  return known ? known
               : Shadow{llvm::ConstantInt::get(type != nullptr ? type : builder.getInt64Ty(), 0), builder.getInt64(0)};
}

Value* Shadows::bits_of(llvm::IRBuilderBase& builder, Instruction& instruction) const {
  const auto operand = [&](unsigned index) { return or_clean(builder, instruction.getOperand(index)).bits; };
  llvm::Type* type = shadow_type(instruction.getType());
  if (isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst, llvm::BitCastInst, llvm::PtrToIntInst, llvm::IntToPtrInst,
          llvm::FreezeInst>(instruction)) {
    return builder.CreateIntCast(operand(0), type, isa<llvm::SExtInst>(instruction));
  }
  if (isa<llvm::BinaryOperator, llvm::ICmpInst>(instruction) && instruction.getOperand(0)->getType()->isIntegerTy() &&
      shadow_type(instruction.getOperand(0)->getType()) != nullptr) {
    if (Value* exact = of_integers(builder, instruction, operand(0), operand(1))) return exact;
  }
  Value* is_spoilt = builder.getFalse();
  for (const Value* value : instruction.operand_values()) {
    if (const Shadow shadow = find(value))
      is_spoilt = builder.CreateOr(is_spoilt, builder.CreateIsNotNull(shadow.bits));
  }
  return builder.CreateSExt(is_spoilt, type);
}

void Shadows::derive(llvm::IRBuilderBase& builder, Instruction& instruction) {
  if (!is_suspect(&instruction)) return;
  llvm::Type* type = shadow_type(instruction.getType());
  if (auto* join = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
    joins_.push_back(join);
    return set(instruction, {builder.CreatePHI(type, 2), builder.CreatePHI(builder.getInt64Ty(), 2)});
  }
  if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction)) {
    Value* condition = choice->getCondition();
    const Shadow test = or_clean(builder, condition), first = or_clean(builder, choice->getTrueValue()),
                 second = or_clean(builder, choice->getFalseValue());
    return set(instruction, {builder.CreateOr(builder.CreateSelect(condition, first.bits, second.bits),
                                              builder.CreateSExt(test.bits, type)),
                             builder.CreateSelect(test.bits, test.origin,
                                                  builder.CreateSelect(condition, first.origin, second.origin))});
  }
  Value* origin = nullptr;
  for (const Value* value : instruction.operand_values()) {
    const Shadow shadow = find(value);
    if (!shadow) continue;
    origin = origin == nullptr ? shadow.origin
                               : builder.CreateSelect(builder.CreateIsNotNull(shadow.bits), shadow.origin, origin);
  }
  if (origin != nullptr) set(instruction, {bits_of(builder, instruction), origin});
}

void Shadows::join_branches() {
  for (llvm::PHINode* join : joins_) {
    llvm::IRBuilder<> builder(join);
    const Shadow joined = find(join);
    for (const llvm::Use& incoming : join->incoming_values()) {
      const Shadow shadow = or_clean(builder, incoming);
      llvm::cast<llvm::PHINode>(joined.bits)->addIncoming(shadow.bits, join->getIncomingBlock(incoming));
      llvm::cast<llvm::PHINode>(joined.origin)->addIncoming(shadow.origin, join->getIncomingBlock(incoming));
    }
  }
}

}  // namespace toprope::cxx
