// Lanes on the CPU; see lanes.h.
#pragma once

#include "simd/convert.h"

#define TOPROPE_EACH_LANE(lane, count) for (int lane = 0; (lane) < (count); ++(lane))
#define TOPROPE_LAMBDA __attribute__((always_inline))

namespace toprope::tile {

template <class T>
T decay(T);

// A bit for each lane. The bits above the last lane mean nothing.
struct Mask {
  uint32_t bits;

  TOPROPE_INLINE bool operator[](int lane) const { return (bits >> lane & 1U) != 0; }
  TOPROPE_INLINE Mask operator&(Mask other) const { return {bits & other.bits}; }
  TOPROPE_INLINE Mask operator|(Mask other) const { return {bits | other.bits}; }
  TOPROPE_INLINE Mask operator^(Mask other) const { return {bits ^ other.bits}; }
  TOPROPE_INLINE Mask operator~() const { return {~bits}; }
};

template <class T, int kLanes>
using Lanes = Choose<kSame<T, bool>, Mask, simd::Vec<T, kLanes>>;

template <class V, class T>
TOPROPE_INLINE void set(V& lanes, int lane, T value) {
  if constexpr (kSame<V, Mask>) {
    lanes.bits = (lanes.bits & ~(1U << lane)) | uint32_t{value} << lane;
  } else {
    lanes[lane] = value;
  }
}

template <int kLanes, class T>
TOPROPE_INLINE Lanes<T, kLanes> splat(T value) {
  if constexpr (kSame<T, bool>) {
    return {value ? ~0U : 0U};
  } else {
    return simd::splat<Lanes<T, kLanes>>(value);
  }
}

template <int kLanes, class T>
TOPROPE_INLINE Lanes<T, kLanes> ramp(T first, T stride) {
  static constexpr T kSteps[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return first + simd::load<Lanes<T, kLanes>>(kSteps) * stride;
}

TOPROPE_INLINE int lowest_bit(uint32_t bits) { return __builtin_ctz(bits); }
TOPROPE_INLINE int highest_bit(uint32_t bits) { return 31 - __builtin_clz(bits); }

template <int kLanes>
TOPROPE_INLINE uint32_t bits_of(Mask mask) {
  return mask.bits & ((1U << kLanes) - 1);
}

template <int kLanes>
TOPROPE_INLINE bool all(Mask mask) {
  return bits_of<kLanes>(~mask) == 0;
}

template <class V>
TOPROPE_INLINE V read(const void* source) {
  return simd::load<V>(source);
}

template <class V>
TOPROPE_INLINE void write(void* target, V value) {
  simd::store(target, value);
}

// Asks for a cache line. Any address will do.
TOPROPE_INLINE void fetch(int64_t address) { __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2); }

template <int kBytes>
TOPROPE_INLINE void fetch_bytes(int64_t address) {
  TOPROPE_UNROLL
  for (int done = 0; done < kBytes; done += 64) fetch(address + done);
}

// How far an address is from the last one given.
TOPROPE_INLINE int64_t step_from(int64_t* last, int64_t address) {
  const int64_t step = address - *last;
  *last = address;
  return step;
}

// GCC compares and blends a vector wider than the machine's one lane at a time, so those are split first.
template <class V>
struct Halves {
  static constexpr int kLanes = simd::kLanes<V> / 2;
  simd::Vec<simd::Lane<V>, kLanes> low, high;
};

// Every other element from `source` on. It touches nothing past the last of them.
template <class V, int... kLane>
TOPROPE_INLINE V read_alternate(const void* source) {
  constexpr int kLanes = simd::kLanes<V>;
  if constexpr (sizeof...(kLane) < kLanes) {
    return read_alternate<V, kLane..., sizeof...(kLane)>(source);
  } else {
    const V rest = read<V>(static_cast<const simd::Lane<V>*>(source) + kLanes - 1);
    return __builtin_shufflevector(read<V>(source), rest, (2 * kLane + 2 * kLane / kLanes)...);
  }
}

// From the result of a vector comparison.
template <class V>
TOPROPE_INLINE Mask to_mask(V truths) {
  return {simd::nonzero_lanes(truths)};
}

TOPROPE_INLINE Mask select(Mask mask, Mask a, Mask b) { return (mask & a) | (~mask & b); }

template <class V>
TOPROPE_INLINE V select(Mask mask, V a, V b) {
  if constexpr (sizeof(V) > simd::kVectorBytes) {
    const auto x = bit_cast<Halves<V>>(a), y = bit_cast<Halves<V>>(b);
    return bit_cast<V>(Halves<V>{select(mask, x.low, y.low), select(Mask{mask.bits >> x.kLanes}, x.high, y.high)});
  } else {
#ifdef TOPROPE_AVX512
    if constexpr (simd::kHasMaskedMoves<V>) {
      V result;
      TOPROPE_BY_LANE_SIZE(V, "vpblendm", "b", "w", "d", "q", " %1, %2, %0%{%3%}",
                           : "=v"(result)
                           : "v"(a), "v"(b), "Yk"(mask.bits));
      return result;
    }
#endif
    const auto truths = (mask.bits & 1U << ramp<simd::kLanes<V>>(0U, 1U)) != 0;
    return simd::convert<Signed<sizeof(simd::Lane<V>)>>(truths) ? a : b;
  }
}

#ifdef TOPROPE_AVX512
template <class V>
inline constexpr bool kMovesMasked = simd::kHasMaskedMoves<V>;

// Neither touches the memory of a lane that is masked off.
template <class V>
TOPROPE_INLINE V read_masked(const void* source, Mask mask, V other) {
  TOPROPE_BY_LANE_SIZE(V, "vmovdqu", "8", "16", "32", "64", " %1, %0%{%2%}",
                       : "+v"(other)
                       : "m"(*static_cast<const V*>(source)), "Yk"(mask.bits));
  return other;
}

template <class V>
TOPROPE_INLINE void write_masked(void* target, Mask mask, V value) {
  TOPROPE_BY_LANE_SIZE(V, "vmovdqu", "8", "16", "32", "64", " %1, %0%{%2%}",
                       : "+m"(*static_cast<V*>(target))
                       : "v"(value), "Yk"(mask.bits));
}

// Leaves the elements in between alone.
template <class V>
TOPROPE_INLINE void write_alternate(void* target, V value) {
  write_masked(target, {0x5555}, simd::zip<0>(value, value));
  write_masked(static_cast<char*>(target) + sizeof(V), {0x5555}, simd::zip<simd::kLanes<V> / 2>(value, value));
}
#else
template <class V>
inline constexpr bool kMovesMasked = false;
#endif

// Neighbouring lanes of a tile in memory, some of which may lie outside it. Those read as 0.
template <class V, class T>
TOPROPE_INLINE V read_clipped(const T* first, Mask mask) {
  if constexpr (kMovesMasked<V>) {
    return read_masked(first, mask, V{});
  } else {
    if (all<simd::kLanes<V>>(mask)) return read<V>(first);
    V value{};
    for (uint32_t left = bits_of<simd::kLanes<V>>(mask); left != 0; left &= left - 1) {
      value[__builtin_ctz(left)] = first[__builtin_ctz(left)];
    }
    return value;
  }
}

}  // namespace toprope::tile
