// Statements become branches and loops of the IR, which has no jumps.
#include "cxx/import/importer.h"

namespace toprope::cxx {
namespace {

using clang::Expr;
using clang::Stmt;
using ir::Fn;
using llvm::dyn_cast;
using llvm::dyn_cast_or_null;
using llvm::isa;

bool names(const Expr* expression, const clang::VarDecl* variable) {
  const auto* name = dyn_cast<clang::DeclRefExpr>(expression->IgnoreParenImpCasts());
  return name != nullptr && name->getDecl() == variable;
}

// Whether it only computes with variables and with the numbers of cores.
bool is_plain(const Stmt& expression) {
  if (const auto* call = dyn_cast<clang::CallExpr>(&expression)) {
    const clang::FunctionDecl* callee = call->getDirectCallee();
    return callee != nullptr &&
           llvm::is_contained({"AscendC::GetBlockNum", "AscendC::GetBlockIdx"}, callee->getQualifiedNameAsString());
  }
  const auto* binary = dyn_cast<clang::BinaryOperator>(&expression);
  const auto* unary = dyn_cast<clang::UnaryOperator>(&expression);
  return (binary == nullptr || !binary->isAssignmentOp()) && (unary == nullptr || !unary->isIncrementDecrementOp()) &&
         !isa<clang::CXXConstructExpr>(expression) &&
         llvm::all_of(expression.children(), [](const Stmt* child) { return is_plain(*child); });
}

}  // namespace

void Importer::locate(const Stmt& statement) {
  if (!places_.is_users(statement.getBeginLoc())) return;
  const Problem place = places_.problem_at(statement.getBeginLoc(), "");
  builder_.at(std::make_shared<SourceLine>(place.file, place.line));
}

ir::Value* Importer::none_of(std::initializer_list<Cell*> flags) {
  ir::Value* none = builder_.integer(1, {DType::Bool});
  for (const Cell* flag : flags) {
    if (flag != nullptr && flag->value != nullptr)
      none = builder_.map(Fn::And, {none, builder_.map(Fn::Not, {flag->value})});
  }
  return none;
}

void Importer::execute_in_turn(llvm::ArrayRef<const Stmt*> statements) {
  while (!statements.empty()) {
    execute(statements.consume_front());
    ir::Value* goes_on = none_of({frame_->has_returned, frame_->has_broken, frame_->has_continued});
    if (statements.empty() || ir::constant_bits(goes_on) == 1) continue;
    // Here no jump has been taken, which spares the later statements their tests.
    return cells_.branch(goes_on, [&] {
      for (Cell* flag : {frame_->has_returned, frame_->has_broken, frame_->has_continued}) {
        if (flag != nullptr) cells_.set(flag, nullptr);
      }
      execute_in_turn(statements);
    });
  }
}

void Importer::execute(const Stmt* statement) {
  if (statement == nullptr || isa<clang::NullStmt>(statement)) return;
  locate(*statement);
  const auto raise = [&](Cell* flag) { cells_.set(flag, builder_.integer(1, {DType::Bool})); };
  if (const auto* expression = dyn_cast<Expr>(statement)) {
    evaluate(expression);
  } else if (const auto* block = dyn_cast<clang::CompoundStmt>(statement)) {
    execute_in_turn({block->body_begin(), block->body_end()});
  } else if (const auto* declarations = dyn_cast<clang::DeclStmt>(statement)) {
    for (const clang::Decl* declaration : declarations->decls()) {
      const auto* declared = dyn_cast<clang::VarDecl>(declaration);
      if (declared == nullptr || declared->isStaticLocal()) continue;
      Cell* cell = frame_->variables[declared] = make(declared->getType());
      if (declared->hasInit()) initialise(cell, declared->getInit());
    }
  } else if (const auto* choice = dyn_cast<clang::IfStmt>(statement)) {
    execute(choice->getInit()), execute(choice->getConditionVariableDeclStmt());
    cells_.branch(
        value_of(choice->getCond()), [&] { execute(choice->getThen()); }, [&] { execute(choice->getElse()); });
  } else if (const auto* loop = dyn_cast<clang::ForStmt>(statement);
             loop != nullptr && loop->getConditionVariable() == nullptr) {
    execute(loop->getInit());
    if (!execute_counted(*loop)) execute_loop(loop->getCond(), loop->getBody(), loop->getInc(), true);
  } else if (const auto* loop = dyn_cast<clang::WhileStmt>(statement); loop != nullptr && !loop->hasVarStorage()) {
    execute_loop(loop->getCond(), loop->getBody(), nullptr, true);
  } else if (const auto* loop = dyn_cast<clang::DoStmt>(statement)) {
    execute_loop(loop->getCond(), loop->getBody(), nullptr, false);
  } else if (const auto* cases = dyn_cast<clang::SwitchStmt>(statement)) {
    execute_switch(*cases);
  } else if (const auto* exit = dyn_cast<clang::ReturnStmt>(statement)) {
    if (exit->getRetValue() != nullptr) initialise(frame_->result, exit->getRetValue());
    raise(frame_->has_returned);
  } else if (isa<clang::BreakStmt, clang::ContinueStmt>(statement)) {
    raise(isa<clang::BreakStmt>(statement) ? frame_->has_broken : frame_->has_continued);
  } else if (const auto* hinted = dyn_cast<clang::AttributedStmt>(statement)) {
    execute(hinted->getSubStmt());
  } else {
    refuse(builder_, "this kind of statement ({})", statement->getStmtClassName());
  }
}

// Each label opens a branch for the statements up to the next, which the one before may fall into.
void Importer::execute_switch(const clang::SwitchStmt& choice) {
  execute(choice.getInit()), execute(choice.getConditionVariableDeclStmt());
  ir::Value* chosen = value_of(choice.getCond());
  const auto matches = [&](const clang::CaseStmt& label) {
    return builder_.map(Fn::Eq, {chosen, builder_.cast(value_of(label.getLHS()), chosen->type.dtype)});
  };
  ir::Value* is_entered = builder_.integer(0, {DType::Bool});
  ir::Value* has_case = is_entered;
  for (const clang::SwitchCase* label = choice.getSwitchCaseList(); label != nullptr;
       label = label->getNextSwitchCase()) {
    if (const auto* valued = dyn_cast<clang::CaseStmt>(label))
      has_case = builder_.map(Fn::Or, {has_case, matches(*valued)});
  }
  const auto* block = dyn_cast<clang::CompoundStmt>(choice.getBody());
  if (block == nullptr) refuse(builder_, "a switch without braces");
  Cell* const outer = std::exchange(frame_->has_broken, cells_.make(context_.BoolTy));
  for (const auto* next = block->body_begin(); next != block->body_end();) {
    std::vector<const Stmt*> statements{*next++};
    while (const auto* label = dyn_cast<clang::SwitchCase>(statements[0])) {
      const auto* valued = dyn_cast<clang::CaseStmt>(label);
      if (valued != nullptr && valued->caseStmtIsGNURange()) refuse(builder_, "a range of cases");
      is_entered =
          builder_.map(Fn::Or, {is_entered, valued != nullptr ? matches(*valued) : builder_.map(Fn::Not, {has_case})});
      statements[0] = label->getSubStmt();
    }
    while (next != block->body_end() && !isa<clang::SwitchCase>(*next)) statements.push_back(*next++);
    ir::Value* goes_on = none_of({frame_->has_returned, frame_->has_broken, frame_->has_continued});
    cells_.branch(builder_.map(Fn::And, {is_entered, goes_on}), [&] { execute_in_turn(statements); });
  }
  frame_->has_broken = outer;
}

// It leaves the iteration's own flag for `break` in the frame.
void Importer::execute_body(const Stmt* body) {
  frame_->has_broken = cells_.make(context_.BoolTy);
  Cell* const outer = std::exchange(frame_->has_continued, cells_.make(context_.BoolTy));
  execute(body);
  frame_->has_continued = outer;
}

// For `for (T i = ...; i < end; i += step)`, in which nothing else changes `i`, `end` or `step`, and no jump
// leaves the loop. Returns false for any other.
bool Importer::execute_counted(const clang::ForStmt& loop) {
  const auto* first = dyn_cast_or_null<clang::DeclStmt>(loop.getInit());
  const auto* counter =
      first != nullptr && first->isSingleDecl() ? dyn_cast<clang::VarDecl>(first->getSingleDecl()) : nullptr;
  const auto* test = dyn_cast_or_null<clang::BinaryOperator>(loop.getCond());
  if (counter == nullptr || test == nullptr || uncounted_.contains(&loop) || test->getOpcode() != clang::BO_LT ||
      !names(test->getLHS(), counter) || !is_plain(*test->getRHS()) || !counter->getType()->isIntegerType() ||
      context_.getTypeSize(counter->getType()) < 32 || !test->getLHS()->getType()->isIntegerType()) {
    return false;
  }
  const auto* next = dyn_cast_or_null<clang::UnaryOperator>(loop.getInc());
  const auto* sum = dyn_cast_or_null<clang::CompoundAssignOperator>(loop.getInc());
  const bool counts = next != nullptr && next->isIncrementOp() && names(next->getSubExpr(), counter);
  const bool strides = sum != nullptr && sum->getOpcode() == clang::BO_AddAssign && names(sum->getLHS(), counter) &&
                       is_plain(*sum->getRHS());
  if (!counts && !strides) return false;
  Cell* const own = variable(*counter);
  ir::Value* begin = builder_.cast(value_of(test->getLHS()), DType::Int64);
  reads_.clear();
  ir::Value* end = builder_.cast(value_of(test->getRHS()), DType::Int64);
  ir::Value* step = counts ? builder_.integer(1, end->type) : builder_.cast(value_of(sum->getRHS()), DType::Int64);
  std::vector<const Cell*> fixed = reads_;
  if (llvm::any_of(fixed, [&](const Cell* cell) { return cell->memory != nullptr || cell == own; })) return false;
  fixed.push_back(frame_->has_returned);

  Cell* const outer = frame_->has_broken;
  ir::Value* index = nullptr;
  bool is_regular = false;
  const bool is_counted = cells_.repeat({
      .begin = [&] { index = builder_.begin_for(begin, end, step); },
      .is_sound =
          [&](const Cells::Changes& changes) {
            return is_regular && llvm::none_of(fixed, [&](const Cell* cell) { return changes.contains(cell->number); });
          },
      .body =
          [&] {
            index = builder_.cast(index, dtype_of(own->type));
            const Cell* inner = frame_->variables[counter] = holding(own->type, index);
            execute_body(loop.getBody());
            is_regular = inner->value == index && ir::constant_bits(none_of({frame_->has_broken})) == 1;
          },
      .end = [&](const ir::Values& next) { return builder_.end_for(next); },
  });
  frame_->variables[counter] = own;
  frame_->has_broken = outer;
  if (!is_counted) uncounted_.insert(&loop);
  if (is_counted && ir::constant_int(step).value_or(0) <= 0) {
    locate(loop);
    builder_.check(builder_.map(Fn::Or, {builder_.map(Fn::Gt, {step, builder_.integer(0, step->type)}),
                                         builder_.map(Fn::Ge, {begin, end})}),
                   "this loop never ends");
  }
  return is_counted;
}

void Importer::execute_loop(const Expr* test, const Stmt* body, const Expr* step, bool tests_first) {
  const auto holds = [&] { return test != nullptr ? value_of(test) : builder_.integer(1, {DType::Bool}); };
  Cell* const outer = frame_->has_broken;
  ir::Value* const known = test != nullptr ? constant(*test) : nullptr;
  if (!tests_first && known != nullptr && ir::constant_bits(known) == 0) {  // as in a macro
    execute_body(body);
    frame_->has_broken = outer;
    return;
  }
  ir::Value* const enters = tests_first ? holds() : builder_.integer(1, {DType::Bool});
  ir::Value* goes_on = nullptr;
  cells_.repeat({
      .begin = [&] { builder_.begin_while(enters); },
      .is_sound = [](const Cells::Changes& /*changes*/) { return true; },
      .body =
          [&] {
            // An iteration begins only if none has returned.
            cells_.set(frame_->has_returned, nullptr);
            execute_body(body);
            Cell* again = cells_.make(context_.BoolTy);
            cells_.branch(none_of({frame_->has_returned, frame_->has_broken}), [&] {
              execute(step);
              cells_.set(again, holds());
            });
            goes_on = load(again);
          },
      .end = [&](const ir::Values& next) { return builder_.end_while(goes_on, next); },
  });
  frame_->has_broken = outer;
}

}  // namespace toprope::cxx
