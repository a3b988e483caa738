// The library's tiling structs, which the host fills (host/tiling/library.h) and kernels read. They hold only shapes:
// no function here splits its work or needs a work tensor. Every field is a uint32_t.
#pragma once

#include "ascendc/position.h"

// clang-format off
#define TOPROPE_LIBRARY_TILINGS(BEGIN, FIELD, END)                                                \
  BEGIN(PadTiling)       FIELD(srcHeight) FIELD(srcWidth) FIELD(srcOriWidth) FIELD(reserved) END() \
  BEGIN(UnPadTiling)     FIELD(srcHeight) FIELD(srcWidth)                                   END() \
  BEGIN(SoftMaxTiling)   FIELD(srcM) FIELD(srcK) FIELD(splitM) FIELD(splitK)                END() \
  BEGIN(TopkTiling)      FIELD(tmpLocalSize) FIELD(allDataSize)                             END() \
  BEGIN(RmsNormTiling)   FIELD(bLength) FIELD(sLength) FIELD(hLength) FIELD(originalHLength) END() \
  BEGIN(LayerNormTiling) FIELD(bLength) FIELD(sLength) FIELD(hLength) FIELD(originalHLength) END()
// clang-format on
