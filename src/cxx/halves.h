// Compiles the user's functions and the engine's side by side. They take about equally long, and only call each other.
#pragma once

#include <llvm/IR/Module.h>

#include "cxx/protocol.h"

namespace toprope::cxx {

// Gives the objects to link. The module is used up.
std::vector<std::string> compile_in_halves(llvm::Module& module, const Request& request);

}  // namespace toprope::cxx
