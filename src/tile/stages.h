// Builds a program that is the whole of a call (see passes/whole/passes.h): a fixed sequence of ordinary programs and
// scatter-adds, with the workspaces that they pass values through.
#pragma once

#include "tile/executable.h"

namespace toprope::tile {

// Whether a program that was not written as a whole may be built as one, and gains by it.
bool is_worth_cutting(const ir::Function& function, const Conditions& conditions);

std::unique_ptr<Executable> build_whole(const ir::Function& function, const Conditions& conditions);

}  // namespace toprope::tile
