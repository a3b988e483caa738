// Arithmetic on indices and addresses, and the tests that let scalars stand for all the lanes of one.
#pragma once

#include "tile/functions.h"

namespace toprope::tile {

inline constexpr int kMostLanes = 16;

template <class V>
TOPROPE_INLINE V times(V x, int factor) {
  return mul(x, simd::splat<V>(factor));
}

template <int kSize, class V>
TOPROPE_INLINE V advance(V address, V elements) {
  return add(address, times(elements, kSize));
}

template <class V>
TOPROPE_INLINE auto is_within(V index, uint32_t extent) {
  return lt(reinterpret<uint32_t>(index), simd::splat<simd::Like<uint32_t, V>>(extent));
}

// Whether a loop has this iteration.
TOPROPE_INLINE bool is_within_range(int64_t counter, int64_t end, int64_t step) {
  return step > 0 ? counter < end : step < 0 && counter > end;
}

TOPROPE_INLINE bool is_int32(int64_t x) { return x == static_cast<int>(x); }

// The part of an int64 that is `scale` times an int32, which is first + stride * lane and may wrap between lanes.
struct Widened {
  int first = 0, stride = 0;
  int64_t scale = 0;

  TOPROPE_INLINE int64_t unwrapped(int lane) const { return first + int64_t{stride} * lane; }
  TOPROPE_INLINE bool is_exact(int lanes) const {
    return stride == 1 ? first <= kHighest<int> - (lanes - 1) : is_int32(unwrapped(lanes - 1));
  }
  // How many lanes come before it wraps.
  TOPROPE_INLINE int64_t exact_lanes() const {
    return stride == 0 ? kHighest<int> : ((stride > 0 ? kHighest<int> : kLowest<int>)-int64_t{first}) / stride + 1;
  }
  // What wrapping adds to a lane.
  TOPROPE_INLINE uint64_t error(int lane) const {
    const int64_t exact = cast<int64_t>(first) + int64_t{stride} * lane;
    return static_cast<uint64_t>(scale) * (cast<int64_t>(static_cast<int>(exact)) - exact);
  }
};

// Whether first + lane < bound, or <= if inclusive, without wrapping.
template <class T, bool kInclusive>
TOPROPE_INLINE bool is_below(T first, T bound, int lane) {
  lane -= kInclusive;
  if (lane <= 0) return lane < 0 ? first <= bound : first < bound;
  return first < larger<T>(bound, kLowest<T> + lane) - lane;
}

// Of how many lanes that is true, up to a limit.
template <class T, bool kInclusive>
TOPROPE_INLINE int count_below(T first, T bound, int most = 1 << 30) {
  return first <= bound ? smaller<Unsigned<sizeof(T)>>(sub(bound, first), most) + kInclusive : 0;
}

// A bit for each of the first lanes.
TOPROPE_INLINE uint32_t first_lanes(int count) { return (1U << count_below<int, false>(0, count, kMostLanes)) - 1; }

// A GPU may need this beside its tensor cores, where it can make no call.
template <class T, bool kInclusive>
#if TOPROPE_CUDA
TOPROPE_INLINE
#else
TOPROPE_COLD
#endif
    uint32_t
    wrapping_lanes_below(T first, T bound, Widened part) {
  uint32_t bits = 0;
  TOPROPE_NO_UNROLL
  for (int lane = 0; lane < kMostLanes; ++lane) {
    const auto x = static_cast<T>(part.error(lane) + first + lane);
    bits |= static_cast<uint32_t>(kInclusive ? x <= bound : x < bound) << lane;
  }
  return bits;
}

// A bit for each lane in which first + lane, wrapping, is below the bound.
template <class T, bool kInclusive>
TOPROPE_INLINE uint32_t lanes_below(T first, T bound, Widened part = {}) {
  if (TOPROPE_UNLIKELY((first > kHighest<T> - kMostLanes) | !part.is_exact(kMostLanes)))
    return wrapping_lanes_below<T, kInclusive>(first, bound, part);
  return (1U << count_below<T, kInclusive>(first, bound, kMostLanes)) - 1;
}

TOPROPE_INLINE int64_t saturated(int64_t x) { return larger(smaller(x, 1L << 61), -(1L << 61)); }
TOPROPE_INLINE int64_t magnitude(int64_t x) { return larger(saturated(x), -saturated(x)); }
TOPROPE_INLINE int clamp_place(int64_t place, int extent) { return larger(smaller(place, extent), 0); }

// Whether lines this many bytes apart keep their alignment, with no fear of overflow across a tile.
template <int kAlignment>
TOPROPE_INLINE bool is_pitch(int64_t bytes) {
  return bytes % kAlignment == 0 && is_int32(bytes);
}

// Whether everything from `first` to `first + rise` has one quotient.
template <class T>
TOPROPE_INLINE bool shares_quotient(T first, T divisor, int rise) {
  return first >= 0 && first <= kHighest<T> - rise && divisor > rise && rem(first, divisor) < divisor - rise;
}

}  // namespace toprope::tile
