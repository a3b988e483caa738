// The permute family: elements move within the UB, unchanged.
#pragma once

#include "ascendc/families/formulas.h"
#include "ascendc/families/sieve.h"
#include TOPROPE_BY_ENGINE("cpu/families/permute.h", "cuda/families/permute.h")

namespace toprope::ascendc {

// Each element comes from `base` plus its offset in bytes. Which bytes those are is known only when it runs.
template <class T>
TOPROPE_OUTLINE void gather(Call call, Strided result, Local base, Local offsets, Sweep sweep) {
  if (sweep.is_empty()) return;
  const Repeats target = repeats_of<T>(Use::Write, result, {sweep.mask, sweep.count, kPerRepeat<T>});
  const Repeats table = repeats_of<uint32_t>(Use::Read, gapless<uint32_t>(offsets, kPerRepeat<T>), target.sweep);
  const auto work = [call, target, base, offsets](Team team) {
    const Repeats own{target, Use::Write, {target.sweep.mask, target.sweep.count, kPerRepeat<T>}, sizeof(T)};
    if (engine::gather_inside<T>(own, base, offsets)) return;
    in_rounds(
        team, own.sweep.count, own.has_distinct_repeats() ? kLongestRound : smaller(kLongestRound, kPerRepeat<T>),
        [&](uint32_t index) TOPROPE_ALWAYS {
          if (own.sweep.selected(index, 1) == 0) return T{};
          const uint32_t offset = engine::load_one<uint32_t>(engine::ub(offsets.offset + 4 * index));
          const uint32_t from = base.offset + offset;
          if (TOPROPE_LIKELY(from <= kUbBytes - sizeof(T))) return engine::load_one<T>(engine::ub(from));
          report(engine::launch().fault, Rule::OutOfBounds, call.site(), "Gather",
                 "offset {} of element {} leads to byte {}, out of bounds; the UB has {} bytes", offset, index, from,
                 kUbBytes);
          return T{};
        },
        [&](uint32_t index, T value) TOPROPE_ALWAYS {
          if (own.sweep.selected(index, 1) != 0) engine::store_one(engine::ub(own.element(index)), value);
        });
  };
  TOPROPE_WATCH(indexed_from(base));
  execute(call, work, target, table, LocalRows{Use::Read, {0, base.space, base.buffer}, kUbBytes});
}

// Each element fills a block.
template <class T>
TOPROPE_OUTLINE void spread_over_blocks(Call call, Strided result, Local elements, uint32_t repeats) {
  if (repeats == 0) return;
  const Repeats target = repeats_of<T>(Use::Write, result, {{}, repeats * kPerRepeat<T>, kPerRepeat<T>});
  const auto work = [result, elements, repeats, is_parallel = target.has_distinct_repeats()](Team team) {
    using Bits = Unsigned<sizeof(T)>;
    in_rounds(
        team, 8 * repeats, is_parallel ? kLongestRound : 8,
        [&](uint32_t block) { return engine::load_one<Bits>(engine::ub(elements.offset + block * sizeof(T))); },
        [&](uint32_t block, Bits value) {
          struct {
            Bits copies[kBlockBytes / sizeof(T)];
          } filled;
          for (Bits& copy : filled.copies) copy = value;
          engine::store_one(engine::ub(result.offset(block / 8, block % 8 * kBlockBytes)), filled);
        });
  };
  execute(call, work, target, LocalRows{Use::Read, elements, 8 * repeats * sizeof(T)});
}

// Packs the kept elements together; returns how many they are.
template <class T>
TOPROPE_OUTLINE uint32_t compact(Call call, Local result, Strided source, Sieve sieve) {
  if (sieve.repeats == 0 || sieve.per_repeat == 0) return 0;
  const LocalRows bits{Use::Read, sieve.pattern == 0 ? sieve.bits : source.at,
                       sieve.pattern == 0 ? ceil_div(sieve.per_repeat, 8) : 1, sieve.repeats,
                       sieve.pattern == 0 ? sieve.bits_stride : 0};
  const uint64_t last_byte = uint64_t{sieve.per_repeat} * sizeof(T) - 1;
  const LocalRows elements{Use::Read, source.at,
                           last_byte / kBlockBytes * kBlockBytes * source.block_stride + last_byte % kBlockBytes + 1,
                           sieve.repeats, source.repeat_stride * kBlockBytes};
  require_inside(call, bits);
  require_inside(call, elements);
  const uint32_t kept = engine::count_kept(sieve);
  const auto work = engine::compacting<T>(result, source, sieve, kept);
  if (kept != 0) execute(call, work, LocalRows{Use::Write, result, uint64_t{kept} * sizeof(T)}, elements, bits);
  return kept;
}

}  // namespace toprope::ascendc
