#include "cxx/halves.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>

#include <future>

#include "cxx/passes/passes.h"
#include "cxx/target.h"

namespace toprope::cxx {
namespace {

bool calls_user(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    return callee != nullptr && !callee->isDeclaration() && !callee->hasFnAttribute(kEngineAttribute);
  });
}

// An optimiser learns nothing from the body of what it may not inline, and a variable must exist once.
bool is_in_second_half(const llvm::GlobalValue& value) {
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&value)) return !variable->isConstant();
  const auto* function = llvm::dyn_cast<llvm::Function>(&value);
  return function != nullptr && function->hasFnAttribute(kEngineAttribute) && !calls_user(*function) &&
         (function->hasFnAttribute(llvm::Attribute::NoInline) || function->hasAddressTaken());
}

void remove_definition(llvm::GlobalValue& value) {
  if (auto* function = llvm::dyn_cast<llvm::Function>(&value)) return function->deleteBody();
  llvm::cast<llvm::GlobalVariable>(value).setInitializer(nullptr);
}

std::string compile(llvm::Module& module, const Target& target) {
  target.optimize(module);
  return target.emit(module);
}

}  // namespace

std::vector<std::string> compile_in_halves(llvm::Module& module, const Request& request) {
  const Target target(module, request), second_target(module, request);
  if (request.is_for_debugger) return {compile(module, target)};
  std::vector<llvm::GlobalValue*> moved;
  for (llvm::GlobalValue& value : module.global_values()) {
    if (value.isDeclaration() || !value.hasLocalLinkage() || !is_in_second_half(value)) continue;
    value.setName("toprope." + value.getName());
    value.setLinkage(llvm::GlobalValue::ExternalLinkage);
    value.setVisibility(llvm::GlobalValue::HiddenVisibility);
    moved.push_back(&value);
  }
  // A thread needs a context of its own, and bitcode is the way there.
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  for (llvm::GlobalValue* value : moved) remove_definition(*value);
  prune(module, [](const llvm::GlobalValue& value) { return !value.hasLocalLinkage(); });
  std::set<std::string> needed;
  for (const llvm::GlobalValue& value : module.global_values()) {
    if (value.isDeclaration()) needed.insert(value.getName().str());
  }
  std::future<std::string> second = std::async(std::launch::async, [&] {
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::Module> copy = llvm::cantFail(llvm::parseBitcodeFile({bitcode, ""}, context));
    prune(*copy, [&](const llvm::GlobalValue& value) { return needed.contains(value.getName().str()); });
    return compile(*copy, second_target);
  });
  return {compile(module, target), second.get()};
}

}  // namespace toprope::cxx
