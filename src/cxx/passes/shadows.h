// How garbage goes through one function's arithmetic, bit by bit.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace toprope::cxx {

// As check::Garbage, but `bits` is as wide as the value.
struct Shadow {
  llvm::Value* bits = nullptr;
  llvm::Value* origin = nullptr;

  explicit operator bool() const { return bits != nullptr; }
};

// Null for what is no scalar, and has no shadow.
llvm::Type* shadow_type(llvm::Type* type);

class Shadows {
 public:
  // Only these values, and what is computed from them, get shadows.
  void suspect(std::vector<llvm::Value*> sources);
  bool is_suspect(const llvm::Value* value) const { return suspects_.contains(value); }

  Shadow find(const llvm::Value* value) const { return shadows_.lookup(value); }
  Shadow or_clean(llvm::IRBuilderBase& builder, const llvm::Value* value) const;
  void set(const llvm::Value& value, Shadow shadow) { shadows_[&value] = shadow; }

  // From those of its operands. Call it for the instructions in an order in which they can run.
  void derive(llvm::IRBuilderBase& builder, llvm::Instruction& instruction);
  // Completes the shadows of phi nodes, at the end.
  void join_branches();

 private:
  llvm::Value* bits_of(llvm::IRBuilderBase& builder, llvm::Instruction& instruction) const;

  llvm::DenseSet<const llvm::Value*> suspects_;
  llvm::DenseMap<const llvm::Value*, Shadow> shadows_;
  std::vector<llvm::PHINode*> joins_;
};

}  // namespace toprope::cxx
