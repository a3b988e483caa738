// The rules that look at one instruction alone: bounds, alignment, and what the chip has.
#pragma once

#include <span>

#include "check/ascendc/pipes.h"
#include "check/ascendc/reporter.h"
#include "schema/schema.h"

namespace toprope::check {

// An instruction as the rules see it.
struct Step {
  Call call;
  Pipe pipe;
  Detail detail;
  std::span<const Access> accesses;

  const schema::Row& row() const { return schema::describe(call.op); }
};

Pipe pipe_of(Call call, std::span<const Access> accesses);

// Of one element of the type.
uint32_t size_of(ascendc::Types type);

// False if the access leaves its buffer or its argument, which is then reported. A read of global memory that ends
// within a block of the argument's end is reported too, but counts as inside.
bool check_bounds(const Reporter& reporter, const Step& step, const Access& access);

void check_alignment(const Reporter& reporter, const Step& step, const Access& access);

// The types and the constraints of its row in the schema.
void check_operation(const Reporter& reporter, const Step& step, uint32_t ub_top);

}  // namespace toprope::check
