// Finds the C++ in a kernel that clang takes and the vendor's compiler refuses. docs/checker.md gives the sources.
#pragma once

#include "cxx/ast/places.h"

namespace toprope::cxx {

std::vector<Problem> find_refusals(const std::vector<const clang::FunctionDecl*>& reached, const Places& places);

// Variables that the kernel uses and that only host code could initialise. They cannot run here either.
std::vector<Problem> find_late_initialised(const std::vector<const clang::FunctionDecl*>& reached,
                                           const Places& places);

}  // namespace toprope::cxx
