// What the host passes to a compiled tile program.
#pragma once

#include "tile/bounds.h"

namespace toprope::tile {

// Users launch over three axes. The compiler adds three more, over which it spreads the iterations of parallel loops.
inline constexpr int kUserAxes = 3;
inline constexpr int kGridAxes = 6;
inline constexpr int kMostArguments = 160;

struct Argument {
  uint64_t bits;  // a scalar, or an address; a scalar has nothing else
  Span span;
  Span storage;
  Gaps gaps;

  // Memory that the launch has to itself.
  static TOPROPE_INLINE Argument workspace(uint64_t address, uint64_t bytes) {
    return {address, {address, bytes}, {address, bytes}};
  }
  TOPROPE_INLINE ReachBetweenGaps elements() const { return {span, storage, gaps}; }
};

inline constexpr int kArgumentWords = sizeof(Argument) / sizeof(uint64_t);

// A kernel declares the arguments as an array of words. On the CPU it reads the host's own. A GPU is sent only the
// words that it reads, since each adds to the time of a launch.
template <class Arguments = Argument[kMostArguments]>
struct Launch {
  Fault* fault;
  const Fault::Notice* notices;  // on the host
  char* scratch;                 // on a GPU, for each block, the tiles that do not fit shared memory
  uint32_t programs;
  uint32_t grid[kGridAxes];
  uint64_t reciprocals[kGridAxes];  // 2^63 / grid + 1
  Arguments arguments;
};

// Runs programs [first, last) on the CPU, keeping their tiles in `scratch`.
using HostEntry = void(const Launch<>& launch, uint32_t first, uint32_t last, char* scratch);

}  // namespace toprope::tile
