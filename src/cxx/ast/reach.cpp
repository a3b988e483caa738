#include "cxx/ast/reach.h"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/SetVector.h>

namespace toprope::cxx {

using llvm::dyn_cast;

void walk(const clang::Stmt* statement, const StatementVisitor& visit) {
  if (statement == nullptr || llvm::isa<clang::UnaryExprOrTypeTraitExpr>(statement) || !visit(*statement)) return;
  if (const auto* argument = dyn_cast<clang::CXXDefaultArgExpr>(statement)) return walk(argument->getExpr(), visit);
  if (const auto* member = dyn_cast<clang::CXXDefaultInitExpr>(statement)) return walk(member->getExpr(), visit);
  // A lambda's body is reached by calling it.
  const clang::Stmt* left_out = nullptr;
  if (const auto* lambda = dyn_cast<clang::LambdaExpr>(statement)) left_out = lambda->getBody();
  if (const auto* branch = dyn_cast<clang::IfStmt>(statement); branch != nullptr && branch->isConstexpr()) {
    if (const auto* known = dyn_cast<clang::ConstantExpr>(branch->getCond());
        known != nullptr && known->hasAPValueResult()) {
      left_out = known->getResultAsAPSInt() != 0 ? branch->getElse() : branch->getThen();
    }
  }
  for (const clang::Stmt* child : statement->children()) {
    if (child != left_out) walk(child, visit);
  }
}

void walk(const clang::FunctionDecl& function, const StatementVisitor& visit) {
  if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&function)) {
    for (const clang::CXXCtorInitializer* initializer : constructor->inits()) walk(initializer->getInit(), visit);
  }
  walk(function.getBody(), visit);
}

const clang::ValueDecl* referent_of(const clang::Stmt& statement) {
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(&statement)) return name->getDecl();
  if (const auto* member = dyn_cast<clang::MemberExpr>(&statement)) return member->getMemberDecl();
  if (const auto* construction = dyn_cast<clang::CXXConstructExpr>(&statement)) return construction->getConstructor();
  if (const auto* inherited = dyn_cast<clang::CXXInheritedCtorInitExpr>(&statement)) return inherited->getConstructor();
  return nullptr;
}

std::vector<const clang::FunctionDecl*> reached_from(const clang::FunctionDecl& root) {
  llvm::SetVector<const clang::FunctionDecl*, std::vector<const clang::FunctionDecl*>> reached;
  reached.insert(&root);
  for (size_t next = 0; next < reached.size(); ++next) {
    walk(*reached[next], [&](const clang::Stmt& statement) {
      const auto* callee = llvm::dyn_cast_or_null<clang::FunctionDecl>(referent_of(statement));
      if (callee != nullptr && callee->getDefinition() != nullptr) reached.insert(callee->getDefinition());
      return true;
    });
  }
  return reached.takeVector();
}

}  // namespace toprope::cxx
