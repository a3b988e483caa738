#include <llvm/IR/InstIterator.h>

#include "cxx/passes/passes.h"

namespace toprope::cxx {

void round_to_bfloat(Code& code) {
  if (code.module.getFunction((kHookPrefix + "bfloat_of_float").str()) == nullptr) return;  // host code alone
  for (llvm::Function& function : code.module) {
    for (llvm::Instruction& cast : llvm::make_early_inc_range(llvm::instructions(function))) {
      if (!llvm::isa<llvm::FPTruncInst, llvm::SIToFPInst, llvm::UIToFPInst>(cast) || !cast.getType()->isBFloatTy())
        continue;
      llvm::IRBuilder<> builder(&cast);
      llvm::Value* value = cast.getOperand(0);
      const bool is_float = value->getType()->isFloatTy();
      if (!is_float && !value->getType()->isDoubleTy()) {
        value = builder.CreateCast(llvm::cast<llvm::CastInst>(cast).getOpcode(), value, builder.getDoubleTy());
      }
      llvm::Value* bits = code.call(builder, is_float ? "bfloat_of_float" : "bfloat_of_double", {value});
      cast.replaceAllUsesWith(builder.CreateBitCast(bits, cast.getType()));
      cast.eraseFromParent();
    }
  }
}

}  // namespace toprope::cxx
