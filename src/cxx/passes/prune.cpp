#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/IPO/Internalize.h>

#include "cxx/passes/passes.h"

namespace toprope::cxx {

void prune(llvm::Module& module, const std::function<bool(const llvm::GlobalValue&)>& is_kept) {
  for (const char* list :
       {"llvm.global_ctors", "llvm.global_dtors", "llvm.global.annotations", "llvm.used", "llvm.compiler.used"}) {
    if (llvm::GlobalVariable* variable = module.getNamedGlobal(list)) variable->eraseFromParent();
  }
  module.setModuleInlineAsm("");  // <iostream> has some
  for (llvm::GlobalObject& object : module.global_objects()) {
    object.setComdat(nullptr);
    if (!object.isDeclaration() && is_kept(object)) object.setLinkage(llvm::GlobalValue::ExternalLinkage);
  }
  llvm::internalizeModule(module, is_kept);
  llvm::ModuleAnalysisManager none;
  llvm::GlobalDCEPass().run(module, none);
}

bool take_note(llvm::Module& module, const char* name) {
  llvm::Function* note = module.getFunction(name);
  const bool is_called = note != nullptr && !note->use_empty();
  while (note != nullptr && !note->use_empty()) llvm::cast<llvm::Instruction>(note->user_back())->eraseFromParent();
  return is_called;
}

}  // namespace toprope::cxx
