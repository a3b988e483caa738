// Several elements at a time, as one SIMD register.
#pragma once

#include "simd/math.h"

namespace toprope::ascendc::engine {

// What a formula is given.
template <class T, int kCount>
using Lanes = simd::Vec<T, kCount>;

// What is loaded and stored.
template <class T, int kCount>
using Pack = Lanes<T, kCount>;

// How many elements to take at a time, given the widest type that is stored and the widest that is computed in.
TOPROPE_INLINE constexpr int pack_lanes(size_t /*stored_bytes*/, size_t computed_bytes) {
  return simd::kVectorBytes / computed_bytes;
}

inline constexpr uint32_t kPackAlignment = 1;

// One element, at any address.
template <class T>
TOPROPE_INLINE T load_one(const char* source) {
  return simd::load<T>(source);
}

template <class T>
TOPROPE_INLINE void store_one(char* target, T value) {
  simd::store(target, value);
}

// A pack whose address is a multiple of its size or of kPackAlignment.
template <class T, int kCount>
TOPROPE_INLINE Pack<T, kCount> load(const char* source) {
  return simd::load<Pack<T, kCount>>(source);
}

template <class T, int kCount>
TOPROPE_INLINE Pack<T, kCount> load_anywhere(const char* source) {
  return load<T, kCount>(source);
}

// Stores as many lanes as are `left`, or all.
template <class P>
TOPROPE_INLINE void store(char* target, P pack, uint32_t left) {
  if (TOPROPE_LIKELY(left >= simd::kLanes<P>)) return simd::store(target, pack);
  simd::store_part(target, pack, left * sizeof(simd::Lane<P>));
}

// The same where the bytes after them are this core's own. A whole store can be read back at once, and a part cannot.
template <class P>
TOPROPE_INLINE void store_in_ub(char* target, P pack, uint32_t left) {
  if (TOPROPE_LIKELY(left >= simd::kLanes<P>)) return simd::store(target, pack);
  using Numbers = simd::Like<Signed<sizeof(simd::Lane<P>)>, P>;
  simd::store(target, simd::iota<Numbers>() < simd::splat<Numbers>(left) ? pack : simd::load<P>(target));
}

// All ones in the lanes whose bit is set.
template <class V>
TOPROPE_INLINE auto lanes_of(uint32_t bits) {
  using Word = Choose<(simd::kLanes<V> > 8 * sizeof(simd::Lane<V>)), uint32_t, Unsigned<sizeof(simd::Lane<V>)>>;
  using Words = simd::Like<Word, V>;
  const auto chosen = (simd::splat<Words>(bits) & simd::splat<Words>(1) << simd::iota<Words>()) != 0;
  return __builtin_convertvector(chosen, simd::Like<Signed<sizeof(simd::Lane<V>)>, V>);
}

// Stores the lanes whose bit is set, at any address.
template <class P>
TOPROPE_INLINE void store_some(char* target, P pack, uint32_t bits) {
  const bool all = bits == (1UL << simd::kLanes<P>)-1;
  simd::store(target, all ? pack : lanes_of<P>(bits) ? pack : simd::load<P>(target));
}

// function.of<lanes>(index of the first lane, lanes...)
template <class Out, int kCount, class Function, class... Packs>
TOPROPE_INLINE Pack<Out, kCount> apply(const Function& function, uint32_t index, Packs... packs) {
  return function.template of<kCount>(index, packs...);
}

using simd::fold_lanes;

}  // namespace toprope::ascendc::engine
