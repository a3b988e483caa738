#include <llvm/IR/InstIterator.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>

#include "cxx/passes/passes.h"

namespace toprope::cxx {
namespace {

// The GPU has exact instructions for the other intrinsics.
constexpr llvm::StringRef kWithoutInstruction[] = {"acos", "asin",  "atan", "atan2", "cos", "cosh",
                                                   "exp",  "exp10", "exp2", "ldexp", "log", "log10",
                                                   "log2", "pow",   "sin",  "sinh",  "tan", "tanh"};

// libm's name for it, or nothing.
std::string libm_name(const llvm::Instruction& instruction) {
  if (!instruction.getType()->isFloatTy() && !instruction.getType()->isDoubleTy()) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    return callee != nullptr && callee->isDeclaration() && !callee->isIntrinsic() ? callee->getName().str() : "";
  }
  const char* suffix = instruction.getType()->isFloatTy() ? "f" : "";
  if (instruction.getOpcode() == llvm::Instruction::FRem) return std::string("fmod") + suffix;
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  if (callee == nullptr || !callee->isDeclaration()) return "";
  if (!callee->isIntrinsic()) return callee->getName().str();
  const llvm::StringRef stem = callee->getName().split('.').second.split('.').first;
  return llvm::is_contained(kWithoutInstruction, stem) ? stem.str() + suffix : "";
}

}  // namespace

bool link_libdevice(llvm::Module& module, const std::string& path) {
  llvm::SMDiagnostic ignored;
  std::unique_ptr<llvm::Module> library = llvm::getLazyIRFileModule(path, ignored, module.getContext());
  if (library == nullptr) return false;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      const std::string name = libm_name(instruction);
      const llvm::Function* found = name.empty() ? nullptr : library->getFunction("__nv_" + name);
      if (found == nullptr || found->getReturnType() != instruction.getType()) continue;
      const llvm::SmallVector<llvm::Value*> arguments(llvm::ArrayRef(instruction.op_begin(), found->arg_size()));
      instruction.replaceAllUsesWith(
          llvm::IRBuilder<>(&instruction)
              .CreateCall(module.getOrInsertFunction(found->getName(), found->getFunctionType()), arguments));
      instruction.eraseFromParent();
    }
  }
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  return !llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded);
}

}  // namespace toprope::cxx
