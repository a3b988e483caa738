#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "cxx/passes/passes.h"
#include "cxx/target.h"

namespace toprope::cxx {
namespace {

using llvm::Function;

// Past this many instructions a function is copied only where it has one caller, so that code grows with the source.
constexpr unsigned kLargestCopied = 400;

// Callees are simplified first, so that what is copied is small.
class Inliner {
 public:
  explicit Inliner(Code& code) : code_(code) {
    for (llvm::FunctionPassManager* passes : {&for_engine_, &for_users_}) {
      passes->addPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG));
      // It would take some of the user's accesses away before the checker has seen them.
      if (passes == &for_engine_) passes->addPass(llvm::EarlyCSEPass());
      passes->addPass(llvm::InstSimplifyPass());
      passes->addPass(llvm::SimplifyCFGPass(llvm::SimplifyCFGOptions().speculateBlocks(false)));
    }
  }

  void visit(Function& function) {
    if (function.isDeclaration() || !seen_.insert(&function).second) return;
    const bool is_engine = code_.is_engine(function);
    const bool is_simplified = is_engine || !code_.request.is_for_debugger;
    // Constants first, so that calls that cannot happen are not copied.
    if (is_simplified) (is_engine ? for_engine_ : for_users_).run(function, analyses_.functions);
    std::vector<llvm::CallBase*> calls;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && call->getCalledFunction() != nullptr) calls.push_back(call);
    }
    bool has_changed = false;
    for (llvm::CallBase* call : calls) {
      Function& callee = *call->getCalledFunction();
      visit(callee);
      llvm::InlineFunctionInfo unused;
      has_changed |= should_inline(callee, is_engine) && llvm::InlineFunction(*call, unused).isSuccess();
    }
    analyses_.functions.clear(function, "");
    if (is_simplified && has_changed) (is_engine ? for_engine_ : for_users_).run(function, analyses_.functions);
    analyses_.functions.clear(function, "");
  }

 private:
  // An entry stays apart from the engine that calls it until it has been guarded.
  bool should_inline(const Function& callee, bool is_into_engine) const {
    if (callee.isDeclaration() || callee.hasFnAttribute(llvm::Attribute::NoInline)) return false;
    if (code_.is_engine(callee)) return callee.hasFnAttribute(llvm::Attribute::AlwaysInline);
    if (is_into_engine || code_.request.is_for_debugger) return false;
    return callee.hasOneUse() || callee.getInstructionCount() <= kLargestCopied;
  }

  Code& code_;
  Analyses analyses_;
  llvm::FunctionPassManager for_engine_;
  llvm::FunctionPassManager for_users_;
  llvm::DenseSet<const Function*> seen_;
};

}  // namespace

void inline_calls(Code& code) {
  for (Function* function : code.users_functions()) function->removeFnAttr(llvm::Attribute::AlwaysInline);
  Inliner inliner(code);
  for (Function& function : code.module) {
    if (!function.hasFnAttribute(llvm::Attribute::AlwaysInline) || !function.hasLocalLinkage()) inliner.visit(function);
  }
}

}  // namespace toprope::cxx
