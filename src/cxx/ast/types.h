// Describes C++ types to the library.
#pragma once

#include <clang/AST/Decl.h>

#include "cxx/protocol.h"

namespace toprope::cxx {

Type describe(const clang::ASTContext& context, clang::QualType type);

// Each lies at its natural alignment, as in Launch::data.
std::vector<Type> describe_parameters(const clang::FunctionDecl& entry);

}  // namespace toprope::cxx
