// Calls that only steer the chip's timing or its profiler, and so do nothing here.
#pragma once

#include "ascendc/api/flags.h"

namespace AscendC {

template <int kCycles = 1>
TOPROPE_INLINE void Nop() {}

TOPROPE_INLINE void MetricsProfStart() {}
TOPROPE_INLINE void MetricsProfStop() {}
TOPROPE_INLINE void PrintTimeStamp(uint32_t /*label*/) {}

// These let one launch overlap the next, which never happens here.
template <pipe_t kOnVectorCores = PIPE_MTE3, pipe_t kOnCubeCores = PIPE_FIX>
TOPROPE_INLINE void SetNextTaskStart() {}
TOPROPE_INLINE void WaitPreTaskEnd() {}

// The order of the cube's own steps.
TOPROPE_INLINE void SetMMRowMajor() {}
TOPROPE_INLINE void SetMMColumnMajor() {}

}  // namespace AscendC

#define TRACE_START(label) static_cast<void>(0)
#define TRACE_STOP(label) static_cast<void>(0)
