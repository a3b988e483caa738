// Several elements at a time, as one wide access to memory. Formulas see them one by one.
#pragma once

#include "simd/math.h"

namespace toprope::ascendc::engine {

template <class T, int kCount>
using Lanes = T;

template <class T, int kCount>
struct alignas(smaller<size_t>(kCount * sizeof(T), 16)) Pack {
  T lanes[kCount];
};

TOPROPE_INLINE constexpr int pack_lanes(size_t stored_bytes, size_t /*computed_bytes*/) { return 16 / stored_bytes; }

inline constexpr uint32_t kPackAlignment = 16;

TOPROPE_INLINE bool is_aligned(const void* address, uint32_t bytes) {
  return (static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address)) & (bytes - 1)) == 0;
}

// A misaligned access would kill the CUDA context, so such an element goes byte by byte.
template <class T>
TOPROPE_INLINE T load_one(const char* source) {
  if (TOPROPE_LIKELY(is_aligned(source, alignof(T)))) return *reinterpret_cast<const T*>(source);
  Pack<char, sizeof(T)> bytes;
  TOPROPE_UNROLL
  for (uint32_t i = 0; i < sizeof(T); ++i) bytes.lanes[i] = source[i];
  return bit_cast<T>(bytes);
}

template <class T>
TOPROPE_INLINE void store_one(char* target, T value) {
  if (TOPROPE_LIKELY(is_aligned(target, alignof(T)))) {
    *reinterpret_cast<T*>(target) = value;
    return;
  }
  const auto bytes = bit_cast<Pack<char, sizeof(T)>>(value);
  TOPROPE_UNROLL
  for (uint32_t i = 0; i < sizeof(T); ++i) target[i] = bytes.lanes[i];
}

// Whole words keep the compiler from splitting a pack of narrow elements into narrow accesses.
template <size_t kBytes>
using Words = Choose<(kBytes < 4), Pack<char, kBytes>, Choose<kBytes == 16, uint4, Pack<uint32_t, (kBytes + 3) / 4>>>;

template <class T, int kCount>
TOPROPE_INLINE Pack<T, kCount> load(const char* source) {
  return bit_cast<Pack<T, kCount>>(*reinterpret_cast<const Words<kCount * sizeof(T)>*>(source));
}

template <class T, int kCount>
TOPROPE_INLINE Pack<T, kCount> load_anywhere(const char* source) {
  return bit_cast<Pack<T, kCount>>(load_one<Words<kCount * sizeof(T)>>(source));
}

template <class T, int kCount>
TOPROPE_INLINE void store(char* target, Pack<T, kCount> pack, uint32_t left) {
  if (TOPROPE_LIKELY(left >= kCount)) {
    *reinterpret_cast<Words<sizeof pack>*>(target) = bit_cast<Words<sizeof pack>>(pack);
    return;
  }
  TOPROPE_UNROLL
  for (uint32_t i = 0; i < kCount - 1; ++i) {
    if (i < left) reinterpret_cast<T*>(target)[i] = pack.lanes[i];
  }
}

template <class T, int kCount>
TOPROPE_INLINE void store_in_ub(char* target, Pack<T, kCount> pack, uint32_t left) {
  store(target, pack, left);
}

template <class V>
TOPROPE_INLINE bool lanes_of(uint32_t bits) {
  return (bits & 1) != 0;
}

template <class T, int kCount>
TOPROPE_INLINE void store_some(char* target, Pack<T, kCount> pack, uint32_t bits) {
  if (bits == (1UL << kCount) - 1 && is_aligned(target, alignof(Pack<T, kCount>))) return store(target, pack, kCount);
  TOPROPE_UNROLL
  for (uint32_t i = 0; i < kCount; ++i) {
    if ((bits >> i & 1) != 0) store_one(target + i * sizeof(T), pack.lanes[i]);
  }
}

// A function may offer a quicker one for its usual case.
template <class Function>
concept HasUsual = requires(Function function) {
  function.usual();
};

template <class Out, int kCount, class Function, class... Packs>
TOPROPE_INLINE Pack<Out, kCount> apply(const Function& function, uint32_t index, Packs... packs) {
  if constexpr (HasUsual<Function>) {
    if (TOPROPE_LIKELY(function.is_usual())) return apply<Out, kCount>(function.usual(), index, packs...);
  }
  Pack<Out, kCount> result;
  TOPROPE_UNROLL
  for (int i = 0; i < kCount; ++i) result.lanes[i] = function.template of<1>(index + i, packs.lanes[i]...);
  return result;
}

template <class Combine, class T, int kCount>
TOPROPE_INLINE T fold_lanes(Combine combine, Pack<T, kCount> pack) {
  if constexpr (kCount == 1) {
    return pack.lanes[0];
  } else {
    Pack<T, kCount / 2> half;
    TOPROPE_UNROLL
    for (int i = 0; i < kCount / 2; ++i) half.lanes[i] = combine(pack.lanes[i], pack.lanes[i + kCount / 2]);
    return fold_lanes(combine, half);
  }
}

}  // namespace toprope::ascendc::engine
