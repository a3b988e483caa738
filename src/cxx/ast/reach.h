// The functions that an entry can reach, and the statements in them that can run.
#pragma once

#include <clang/AST/Decl.h>

#include <functional>
#include <vector>

namespace toprope::cxx {

// Returns whether to visit what the statement holds too.
using StatementVisitor = std::function<bool(const clang::Stmt&)>;

// With initialisers and default arguments; without what `if constexpr` discards and what is never evaluated.
void walk(const clang::FunctionDecl& function, const StatementVisitor& visit);
void walk(const clang::Stmt* statement, const StatementVisitor& visit);

// What an expression names, calls as a member or constructs with; null for any other statement.
const clang::ValueDecl* referent_of(const clang::Stmt& statement);

// Definitions, the root first.
std::vector<const clang::FunctionDecl*> reached_from(const clang::FunctionDecl& root);

}  // namespace toprope::cxx
