#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "cxx/passes/passes.h"

namespace toprope::cxx {

void hide_products(llvm::Module& module) {
  using namespace llvm::PatternMatch;
  constexpr unsigned kConstantSpace = 4;
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type* word = builder.getInt32Ty();
  // The host could change it, so ptxas cannot drop it from a sum.
  auto* zero = new llvm::GlobalVariable(module, word, false, llvm::GlobalValue::ExternalLinkage, builder.getInt32(0),
                                        "toprope_zero", nullptr, {}, kConstantSpace, true);
  auto* multiply_add = llvm::InlineAsm::get(llvm::FunctionType::get(word, {word, word, word}, false),
                                            "mad.lo.s32 $0, $1, $2, $3;", "=r,r,r,r", false);
  for (llvm::Function& function : module) {
    for (llvm::Instruction& product : llvm::make_early_inc_range(llvm::instructions(function))) {
      llvm::Value *x = nullptr, *y = nullptr;
      if (product.getType() != word || !match(&product, m_Mul(m_Value(x), m_Value(y))) || llvm::isa<llvm::Constant>(y))
        continue;
      builder.SetInsertPoint(&product);
      llvm::CallInst* hidden = builder.CreateCall(multiply_add, {x, y, builder.CreateLoad(word, zero)});
      hidden->setDoesNotAccessMemory();
      product.replaceAllUsesWith(hidden);
      product.eraseFromParent();
    }
  }
}

}  // namespace toprope::cxx
