// Builds a C++ or .asc program that has its own `main`.
#pragma once

#include "project/host_sources.h"
#include "project/objects.h"

namespace toprope::project {

// An executable. `options` has no path, and `operators` are folders whose operators answer to their aclnn names.
jit::Product build_program(const std::vector<std::string>& sources, const Origin& options,
                           const std::vector<std::string>& operators, const jit::Flags& link_flags);

}  // namespace toprope::project
