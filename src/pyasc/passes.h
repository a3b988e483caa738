// From a pyasc kernel to Ascend C. Each pass is in the file of its name, and lower() orders them.
#pragma once

#include "pyasc/program.h"
#include "runtime/chip.h"

namespace toprope::pyasc {

struct Options {
  bool inserts_sync;
  bool arguments_overlap;  // two tensor arguments share memory
  Chip chip;
};

// The source of one entry, named like the function. Its #line directives point at the Python source.
std::string lower(Program& program, const Options& options);

// Gives each LocalTensorAuto a TBuf. Where synchronisation is inserted, tensors that are never live together share one,
// and those that a loop copies in or out get two if the UB has the room. No kernel that reads only what it wrote can
// tell this from a buffer for each declaration, kept across iterations.
void allocate_buffers(Program& program, const Options& options);

// Adds the flags and barriers under which the pipes give the result of program order.
void insert_sync(Program& program, const Options& options);

std::string emit(const Program& program);

}  // namespace toprope::pyasc
