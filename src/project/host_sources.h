// Compiles one source of users' host code.
#pragma once

#include "project/origin.h"

namespace toprope::project {

// By name.
using Headers = std::map<std::string, std::string>;

struct Unit {
  jit::Build object;
  std::vector<std::string> entries;  // that it defines, templates aside
};

// A source of a program. One that holds kernels or launches is clang's, and its kernels are built meanwhile. Any other
// goes to the host compiler, as in the vendor's build. `generated` are the operators' headers.
Unit compile_unit(const Origin& source, const Headers& generated);

// A source of an operator's op_host.
jit::Build compile_operator_source(const Origin& source);

// What the vendor's build would write as aclrtlaunch_NAME.h.
std::string launch_header(std::string_view entry);

}  // namespace toprope::project
