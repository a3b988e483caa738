// The CPU's loops for the permute family.
#pragma once

#include "ascendc/families/sieve.h"
#include "cpu/repeats.h"

namespace toprope::ascendc::engine {

// The work of gather() for elements with no gap. It does nothing and returns false if there are none, if an offset is
// out of bounds, or if the result could overwrite what is still to be read.
template <class T>
TOPROPE_INLINE bool gather_inside(const Repeats& own, Local base, Local offsets) {
  const Local result = own.at;
  const uint32_t count = own.is_dense() ? own.sweep.gapless_count() : 0;
  using Offsets = Pack<uint32_t, kDenseLanes<uint32_t>>;
  constexpr uint32_t kCount = kDenseLanes<uint32_t>;
  const char* const table = ub(offsets.offset);
  const char* const origin = ub(0);
  const uint32_t bytes = count * sizeof(T);
  Offsets trouble{};
  for (uint32_t i = 0; i < count; i += kCount) {
    const Offsets from = load<uint32_t, kCount>(table + 4 * i) + base.offset;
    const auto is_bad = (from > kUbBytes - uint32_t{sizeof(T)}) |
                        (from - (result.offset - uint32_t{sizeof(T)} + 1) < bytes + uint32_t{sizeof(T)} - 1);
    trouble |= bit_cast<Offsets>(is_bad & (simd::iota<Offsets>() < count - i));
  }
  const bool spares_table = (result.offset == offsets.offset && sizeof(T) <= 4) ||
                            !overlap(LocalRows{Use::Write, result, bytes}, LocalRows{Use::Read, offsets, 4UL * count});
  if (count == 0 || !spares_table || simd::nonzero_lanes(trouble) != 0) return false;
  char* const target = ub(result.offset);
  for (uint64_t i = 0; i < count; ++i) {
    const uint32_t from = base.offset + load_one<uint32_t>(table + 4 * i);
    store_one(target + i * sizeof(T), load_one<T>(origin + from));
  }
  return true;
}

// Calls visit(repeat, first element, bits) for every 32 elements.
template <class Visit>
TOPROPE_INLINE void each_word(const Sieve sieve, const Visit& visit) {
  for (uint32_t repeat = 0; repeat < sieve.repeats; ++repeat) {
    for (uint32_t within = 0; within < sieve.words_in_repeat(); ++within) {
      visit(repeat, 32 * within, sieve.word(repeat, within, [](Local at) { return read<uint32_t>(at); }));
    }
  }
}

TOPROPE_INLINE uint32_t count_kept(const Sieve& sieve) {
  uint32_t kept = 0;
  each_word(sieve,
            [&](uint32_t /*repeat*/, uint32_t /*first*/, uint32_t word) TOPROPE_ALWAYS { kept += popcount(word); });
  return kept;
}

// Packs together those of 32 elements, from `first` on in a repeat, whose bit is set. It stops after `room` of them,
// and returns how many it stored.
template <class T>
TOPROPE_INLINE uint32_t keep_some(char* target, uint32_t room, const Strided& source, uint32_t repeat, uint32_t first,
                                  uint32_t word) {
  uint32_t kept = 0;
#ifdef TOPROPE_AVX512
  if constexpr (sizeof(T) == 2 || sizeof(T) == 4) {
    using Bits = Unsigned<sizeof(T)>;
    for (uint32_t pack = first / 16; word != 0; ++pack, word >>= 16) {
      const uint32_t bits = word & 0xffff, count = smaller<uint32_t>(popcount(bits), room - kept);
      const auto lanes = simd::convert<uint32_t>(StridedPacks<Bits, 16>(source).load(repeat, pack, bits));
      store(target + kept * sizeof(T), simd::convert<Bits>(simd::compress(lanes, bits)), count);
      kept += count;
    }
  }
#endif
  for (; word != 0 && kept < room; word &= word - 1, ++kept) {
    const uint32_t element = first + __builtin_ctz(word);
    store_one(target + kept * sizeof(T), load_one<T>(ub(source.offset(repeat, element * sizeof(T)))));
  }
  return kept;
}

template <class T>
TOPROPE_INLINE auto compacting(const Local& result, const Strided& source, const Sieve& sieve, uint32_t kept) {
  return [&, kept](Team /*team*/) TOPROPE_ALWAYS {
    char* const target = ub(result.offset);
    uint32_t done = 0;
    each_word(sieve, [&, source, kept](uint32_t repeat, uint32_t first, uint32_t word) TOPROPE_ALWAYS {
      // The result may be overwriting its own bits.
      done += keep_some<T>(target + done * sizeof(T), kept - done, source, repeat, first, word);
    });
  };
}

// side(repeat, row) is where each of sixteen rows of kWidth elements begins.
template <class T, uint32_t kWidth, class Side>
TOPROPE_INLINE void transpose_sixteen(Team /*team*/, const Side& target, const Side& source, uint32_t repeats) {
  for (uint32_t repeat = 0; repeat < repeats; ++repeat) {
    Pack<T, kWidth> rows[16];
    TOPROPE_UNROLL
    for (uint32_t i = 0; i < 16; ++i) rows[i] = load<T, kWidth>(source(repeat, i));
    simd::transpose(rows);
    TOPROPE_UNROLL
    for (uint32_t i = 0; i < 16; ++i) simd::store(target(repeat, i), rows[i]);
  }
}

}  // namespace toprope::ascendc::engine
