// The compiler's intrinsics on the bits of a scalar.
#pragma once

#include "ascendc/api/helpers.h"

// A position outside the word changes nothing.
TOPROPE_INLINE constexpr uint64_t sbitset1(uint64_t bits, int64_t position) {
  return static_cast<uint64_t>(position) < 64 ? bits | uint64_t{1} << position : bits;
}
TOPROPE_INLINE constexpr uint64_t sbitset0(uint64_t bits, int64_t position) { return ~sbitset1(~bits, position); }

TOPROPE_INLINE int64_t sff0(uint64_t bits) { return AscendC::ScalarGetSFFValue<0>(bits); }
TOPROPE_INLINE int64_t sff1(uint64_t bits) { return AscendC::ScalarGetSFFValue<1>(bits); }
TOPROPE_INLINE int64_t bcnt0(uint64_t bits) { return AscendC::ScalarGetCountOfValue<0>(bits); }
TOPROPE_INLINE int64_t bcnt1(uint64_t bits) { return AscendC::ScalarGetCountOfValue<1>(bits); }
TOPROPE_INLINE int64_t clz(uint64_t bits) { return AscendC::ScalarCountLeadingZero(bits); }
TOPROPE_INLINE int64_t sflbits(int64_t value) { return AscendC::CountBitsCntSameAsSignBit(value); }
