#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "cxx/passes/passes.h"

namespace toprope::cxx {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::Value;

// Where the hook lets it go on, the quotient is the dividend and the remainder zero. Nothing traps.
void guard_division(Code& code, llvm::BinaryOperator& division) {
  Value *dividend = division.getOperand(0), *divisor = division.getOperand(1);
  const auto* known = dyn_cast<llvm::ConstantInt>(divisor);
  if (!divisor->getType()->isIntegerTy() || (known != nullptr && !known->isZero() && !known->isMinusOne())) return;
  llvm::IRBuilder<> builder(&division);
  Value* is_zero = builder.CreateIsNull(divisor);
  const bool is_signed = division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem;
  Value* negates = is_signed ? builder.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(divisor->getType()))
                             : builder.getFalse();
  division.setOperand(0, builder.CreateSelect(negates, builder.CreateNeg(dividend), dividend));
  division.setOperand(1, builder.CreateSelect(builder.CreateOr(is_zero, negates),
                                              llvm::ConstantInt::get(divisor->getType(), 1), divisor));
  code.call_if(is_zero, division, "divide_by_zero", {dividend});
}

llvm::ArrayType* array_indexed_by(const llvm::GEPOperator& step) {
  const auto* first = step.getNumIndices() == 2 ? dyn_cast<llvm::Constant>(step.getOperand(1)) : nullptr;
  return first != nullptr && first->isNullValue() ? dyn_cast<llvm::ArrayType>(step.getSourceElementType()) : nullptr;
}

// An array in the chip's memory is bounded by its argument, one of a single element may stand for any length, and a row
// may be run over into the next.
void guard_indices(Code& code, Instruction& use, Value* pointer) {
  while (auto* step = dyn_cast<llvm::GEPOperator>(pointer)) {
    pointer = step->getPointerOperand();
    const llvm::ArrayType* array = array_indexed_by(*step);
    const auto* outer = dyn_cast<llvm::GEPOperator>(pointer);
    if (array == nullptr && step->getNumIndices() == 1) return;  // pointer arithmetic, which may lead back
    if (array == nullptr || array->getNumElements() < 2 || step->getPointerAddressSpace() != 0 ||
        (outer != nullptr && array_indexed_by(*outer) != nullptr)) {
      continue;
    }
    llvm::IRBuilder<> builder(&use);
    Value* index = builder.CreateSExt(step->getOperand(2), builder.getInt64Ty());
    Value* count = builder.getInt64(array->getNumElements());
    code.call_if(builder.CreateICmpUGE(index, count), use, "refuse_index", {index, count});
  }
}

// A caller that drops the result is none the worse here.
void guard_return(Code& code, llvm::UnreachableInst& end) {
  llvm::Function& function = *end.getFunction();
  const auto* before = llvm::dyn_cast_or_null<llvm::CallBase>(end.getPrevNode());
  const bool has_result = !function.getReturnType()->isVoidTy() || function.hasStructRetAttr();
  if (!has_result || !end.getDebugLoc() || (before != nullptr && before->doesNotReturn())) return;
  const bool is_used = function.hasStructRetAttr() || llvm::any_of(function.users(), [](const llvm::User* call) {
                         return !llvm::isa<llvm::CallBase>(call) || !call->use_empty();
                       });
  llvm::IRBuilder<> builder(&end);
  code.call_at(end, "miss_return", {builder.getInt32(is_used ? 1 : 0)});
  if (is_used) return;
  builder.CreateRet(llvm::Constant::getNullValue(function.getReturnType()));
  end.eraseFromParent();
}

Value* unset_byte(Code& code, llvm::IRBuilderBase& builder, Instruction& declaration) {
  llvm::FunctionCallee unset = code.module.getOrInsertFunction(kUnset, builder.getInt8Ty(), builder.getPtrTy());
  auto* function = llvm::cast<llvm::Function>(unset.getCallee());
  function->setDoesNotAccessMemory(), function->setDoesNotThrow(), function->setWillReturn();
  return builder.CreateCall(unset, code.site(declaration));
}

// The optimiser would take a variable that was never set for leave to drop whatever depends on it.
void clear_variables(Code& code, llvm::Function& function) {
  llvm::BasicBlock& entry = function.getEntryBlock();
  llvm::IRBuilder<> builder(&entry, entry.getFirstNonPHIOrDbgOrAlloca());
  builder.SetCurrentDebugLocation({});
  std::vector<Instruction*> markers;
  llvm::DenseMap<const Value*, Instruction*> declarations;
  for (Instruction& instruction : llvm::instructions(function)) {
    if (!instruction.isLifetimeStartOrEnd()) continue;
    markers.push_back(&instruction);
    declarations.try_emplace(instruction.getOperand(0), &instruction);
  }
  for (Instruction& instruction : entry) {
    auto* variable = dyn_cast<llvm::AllocaInst>(&instruction);
    if (variable == nullptr || !variable->isStaticAlloca()) break;
    Instruction* declaration = code.follows_garbage() ? declarations.lookup(variable) : nullptr;
    builder.CreateMemSet(variable,
                         declaration != nullptr ? unset_byte(code, builder, *declaration) : builder.getInt8(0),
                         *variable->getAllocationSize(function.getDataLayout()), variable->getAlign());
  }
  for (Instruction* marker : markers) marker->eraseFromParent();
}

void guard(Code& code, Instruction& instruction) {
  if (instruction.isIntDivRem()) return guard_division(code, llvm::cast<llvm::BinaryOperator>(instruction));
  if (auto* end = dyn_cast<llvm::UnreachableInst>(&instruction)) return guard_return(code, *end);
  if (auto* step = dyn_cast<llvm::GetElementPtrInst>(&instruction)) step->setNoWrapFlags(llvm::GEPNoWrapFlags::none());
  if (Value* pointer = llvm::getLoadStorePointerOperand(&instruction)) guard_indices(code, instruction, pointer);
  auto* call = dyn_cast<llvm::CallBase>(&instruction);
  for (unsigned i = 0; call != nullptr && i < call->arg_size(); ++i) {
    // A reference, or the object of a member function.
    if (call->getParamDereferenceableBytes(i) + call->getParamDereferenceableOrNullBytes(i) != 0)
      guard_indices(code, *call, call->getArgOperand(i));
  }
}

}  // namespace

void guard_scalars(Code& code) {
  for (llvm::Function* function : code.users_functions()) {
    clear_variables(code, *function);
    for (Instruction* instruction : llvm::to_vector(llvm::make_pointer_range(llvm::instructions(*function)))) {
      guard(code, *instruction);
    }
  }
}

}  // namespace toprope::cxx
