#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "cxx/passes/passes.h"

namespace toprope::cxx {
namespace {

constexpr uint64_t kWordBytes = 4;
// LLVM writes out shorter ones by itself.
constexpr uint64_t kShortestBytes = 128;

bool is_whole_words(const llvm::MemIntrinsic& block) {
  const auto* bytes = llvm::dyn_cast<llvm::ConstantInt>(block.getLength());
  const auto* copy = llvm::dyn_cast<llvm::MemCpyInst>(&block);
  return bytes != nullptr && bytes->uge(kShortestBytes) && bytes->getZExtValue() % kWordBytes == 0 &&
         block.getDestAlign().valueOrOne() >= kWordBytes &&
         (copy != nullptr ? copy->getSourceAlign().valueOrOne() >= kWordBytes : llvm::isa<llvm::MemSetInst>(block));
}

void make_loop(llvm::MemIntrinsic& block) {
  llvm::IRBuilder<> builder(&block);
  llvm::Type* word = builder.getInt32Ty();
  llvm::Value* count = builder.getInt32(llvm::cast<llvm::ConstantInt>(block.getLength())->getZExtValue() / kWordBytes);
  const auto [body, index] = llvm::SplitBlockAndInsertSimpleForLoop(count, block.getIterator());
  builder.SetInsertPoint(body);
  llvm::Value* source = block.getArgOperand(1);
  llvm::Value* value = llvm::isa<llvm::MemSetInst>(block)
                           ? builder.CreateMul(builder.CreateZExt(source, word), builder.getInt32(0x01010101))
                           : builder.CreateLoad(word, builder.CreateGEP(word, source, index));
  builder.CreateStore(value, builder.CreateGEP(word, block.getRawDest(), index));
  block.eraseFromParent();
}

}  // namespace

void move_words(llvm::Module& module) {
  std::vector<llvm::MemIntrinsic*> blocks;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction);
      if (block != nullptr && is_whole_words(*block)) blocks.push_back(block);
    }
  }
  for (llvm::MemIntrinsic* block : blocks) make_loop(*block);
}

}  // namespace toprope::cxx
