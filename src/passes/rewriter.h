// The base of every pass: it copies a function through a Simplifier, and a pass overrides `visit` for what it changes.
#pragma once

#include "passes/affine.h"
#include "passes/loops.h"
#include "passes/simplifier.h"

namespace toprope::passes {

class Rewriter : public Simplifier {
 public:
  explicit Rewriter(const ir::Function& old);

  ir::Function run();

  // What stands for an old value in the new function; null before its operation is visited.
  ir::Value* mapped(const ir::Value* old) const { return mapped_[old->id]; }
  ir::Values mapped(const ir::Values& old) const;
  Int int_of(const ir::Value* old) { return Int::of(*this, mapped(old)); }
  Int int_of(const Polynomial& old);
  Int number(int64_t value) { return Int::of(*this, value); }

 protected:
  virtual void visit(const ir::Op& op) { copy(op); }

  void replace(const ir::Value* old, ir::Value* value) { mapped_[old->id] = value; }
  void replace_all(const ir::Values& old, const ir::Values& values);
  void copy(const ir::Op& op);
  void copy_contents(const ir::Block& block);
  // Copies a loop with only the `kept` variables. `enter` runs first in the new body.
  void copy_loop(const ir::Op& loop, const std::vector<ir::Carried>& kept, const std::function<void()>& enter = {});
  // Copies a branch with only the results that pass `keep`.
  void copy_if(const ir::Op& branch, const std::function<bool(const ir::Value*)>& keep);

  // Of an old loop: its begin, end and step, how many iterations it has, and how many came before the present one.
  Range range_of(const ir::Op& loop);
  Int trips(const ir::Op& loop) { return range_of(loop).trips(); }
  Int iteration(const ir::Op& loop);

  const ir::Function& old_;

 private:
  ir::Values mapped_;
};

}  // namespace toprope::passes
