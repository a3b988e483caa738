// The main file of a parse. Its pragmas enter the user's files, and text that depends on what those declare.
#pragma once

#include <clang/Frontend/CompilerInstance.h>

#include "cxx/protocol.h"

namespace toprope::cxx {

std::string main_text(const Request& request);

void add_pragmas(clang::CompilerInstance& compiler, const Request& request);

// After the user's source, entry N is the value of the variable kEntryVariable + N, and kRunner + N runs it as a core.
inline constexpr const char* kEntryVariable = "toprope_entry_number_";
inline constexpr const char* kRunner = "toprope_run_number_";

// The user's declarations that stand in no function or class, in their order.
std::vector<clang::Decl*> users_declarations(const clang::ASTContext& context, const Request& request);

// Null unless it defines an entry or an entry's template.
clang::FunctionDecl* as_entry(clang::Decl& declaration);

// With its template arguments, as C++ spells them anywhere.
std::string name_of(const clang::NamedDecl& declaration, bool is_qualified);

}  // namespace toprope::cxx
