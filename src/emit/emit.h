// Prints a tile program as C++ for the CPU or CUDA C++ for a GPU, against the headers of device/tile.
//
// A tile is a function from an index to a value, and costs nothing until a stage (a store, a reduction, ...) sweeps
// over it, so chains fuse by default. schedule.h picks the tiles that are worth holding instead. On the CPU a program
// is one thread; on a GPU it is one block, and a held tile lives in registers if each thread reads back only what it
// wrote.
#pragma once

#include "ir/ir.h"
#include "passes/aliasing.h"

namespace toprope::emit {

struct Target {
  bool cuda = false;
  int lanes = 8;             // of a CPU vector, or the most that a GPU's thread should move at once
  int capability = 0;        // of a GPU: 90 for 9.0
  int64_t shared_bytes = 0;  // the most that a block may have
  bool is_trusted = false;   // whole tiles need no test of their range or alignment
  bool has_gaps = false;     // an argument that is written may have them

  bool has_tensor_cores() const { return capability >= 80; }
};

// What a fault says, and where.
struct Notice {
  Rule rule;
  SourceLine where;
  std::string format;
};

struct Source {
  std::string text;
  std::string entry;
  std::vector<Notice> notices;      // for Launch::notices
  std::vector<int> argument_words;  // on a GPU, how many of each tile::Argument's words the kernel takes
  int threads = 1;
  int64_t shared_bytes = 0;
  // For each CPU thread or GPU block. A block with scratch runs every `gridDim.x`-th program, so fewer may be launched.
  int64_t scratch_bytes = 0;
};

// A result with more shared bytes than the target has cannot run.
// `function` has no Repack, and its Dots have been through stage_dots. Programs are numbered with the user's axes
// varying faster than the first of the compiler's if `interleaved`, and slowest otherwise.
Source emit(const ir::Function& function, const passes::Overlaps& overlaps, const Target& target, bool interleaved);

}  // namespace toprope::emit
