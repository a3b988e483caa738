#include "cxx/passes/passes.h"

namespace toprope::cxx {
namespace {

using llvm::Function;

bool has_copies(const Function& function) {
  return !function.isDeclaration() && function.hasLocalLinkage() && !function.isVarArg() &&
         !function.hasAddressTaken() &&
         llvm::any_of(function.args(), [](const llvm::Argument& parameter) { return parameter.hasByValAttr(); });
}

// Without those of the parameters that change their type.
llvm::AttributeList attributes_for(const Function& old, llvm::AttributeList attributes) {
  for (const llvm::Argument& parameter : old.args()) {
    if (parameter.hasByValAttr()) attributes = attributes.removeParamAttributes(old.getContext(), parameter.getArgNo());
  }
  return attributes;
}

void redirect(llvm::CallInst& call, const Function& old, Function& made) {
  llvm::IRBuilder<> builder(&call);
  llvm::SmallVector<llvm::Value*> arguments;
  for (const auto& [argument, parameter] : llvm::zip_equal(call.args(), old.args())) {
    llvm::Type* copied = parameter.getParamByValType();
    arguments.push_back(copied != nullptr ? builder.CreateAlignedLoad(copied, argument, parameter.getParamAlign())
                                          : argument.get());
  }
  llvm::CallInst* replacement = builder.CreateCall(&made, arguments);
  replacement->setAttributes(attributes_for(old, call.getAttributes()));
  call.replaceAllUsesWith(replacement);
  call.eraseFromParent();
}

void rewrite(Function& old) {
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Argument& parameter : old.args()) {
    types.push_back(parameter.hasByValAttr() ? parameter.getParamByValType() : parameter.getType());
  }
  Function* made = Function::Create(llvm::FunctionType::get(old.getReturnType(), types, false), old.getLinkage(), "",
                                    old.getParent());
  made->copyAttributesFrom(&old);
  made->setAttributes(attributes_for(old, old.getAttributes()));
  made->copyMetadata(&old, 0);
  made->takeName(&old);
  made->splice(made->begin(), &old);
  llvm::IRBuilder<> builder(&made->front(), made->front().begin());
  builder.SetCurrentDebugLocation({});
  for (auto [parameter, value] : llvm::zip_equal(old.args(), made->args())) {
    if (!parameter.hasByValAttr()) {
      parameter.replaceAllUsesWith(&value);
      continue;
    }
    llvm::AllocaInst* copy = llvm::IRBuilder<>(&made->front(), made->front().begin()).CreateAlloca(value.getType());
    copy->setAlignment(std::max(copy->getAlign(), parameter.getParamAlign().valueOrOne()));
    builder.CreateStore(&value, copy);
    parameter.replaceAllUsesWith(copy);
  }
  while (!old.use_empty()) redirect(*llvm::cast<llvm::CallInst>(old.user_back()), old, *made);
  old.eraseFromParent();
}

}  // namespace

void pass_structs_as_values(Code& code) {
  for (Function& function : llvm::make_early_inc_range(code.module)) {
    if ((!code.is_engine(function) || function.hasFnAttribute(llvm::Attribute::NoInline)) && has_copies(function))
      rewrite(function);
  }
}

}  // namespace toprope::cxx
