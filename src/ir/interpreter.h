// The executable specification of the IR: one element at a time, one program after another, with no cleverness.
#pragma once

#include <array>
#include <span>

#include "ir/origins.h"

namespace toprope::ir {

using Grid = std::array<int64_t, kGridAxes>;

// Pointers must be host addresses. Throws KernelError for an access out of range or a failed check.
void interpret(const Function& function, std::span<const tile::Argument> arguments, const Grid& grid);

// What the access or check says when it fails, as the formats of Faults: for an access, one for each tile::Miss. An
// access fills in the element that it reached and how many the span has.
std::vector<std::string> fault_formats(const Function& function, const Origins& origins, const Op& op);

// The rule that it then breaks.
inline Rule fault_rule(const Op& op) {
  return op.code == Opcode::Check ? static_cast<Rule>(op.bits) : Rule::OutOfBounds;
}

}  // namespace toprope::ir
