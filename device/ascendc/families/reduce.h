// The reduce family. Floats are combined in fp32 and rounded once; the order of a sum is unspecified.
#pragma once

#include "ascendc/families/folds.h"
#include TOPROPE_BY_ENGINE("cpu/families/reduce.h", "cuda/families/reduce.h")

namespace toprope::ascendc {

// For GetReduceMaxMinCount.
template <class Combine>
TOPROPE_INLINE void note_extreme(const Repeats& source, Local result, uint32_t stride, uint32_t results,
                                 int8_t value_at, int8_t index_at) {
  core().state.has_extreme = true;
  core().last_extreme = {source.sweep.mask,
                         source.sweep.count,
                         source.at.offset,
                         source.block_stride,
                         source.repeat_stride,
                         result.offset,
                         stride,
                         results,
                         value_at,
                         index_at,
                         kSame<Combine, Largest>};
}

// One result for all the elements, followed by the index of the first that equals it if that is wanted.
template <class Combine, class T>
TOPROPE_OUTLINE void reduce_all(Call call, Local result, Strided operand, Sweep sweep, bool with_index) {
  if (sweep.is_empty()) return;
  const Repeats source = repeats_of<T>(Use::Read, operand, {sweep.mask, sweep.count, kPerRepeat<T>});
  using Folder = engine::Folder<Combine, T>;
  const bool is_gapless = source.is_dense() && source.at.offset % engine::kPackAlignment == 0;
  const uint32_t gapless = is_gapless ? source.sweep.gapless_count() / Folder::kStep * Folder::kStep : 0;
  const auto work = [source, result, with_index, gapless](Team team) {
    Wide<T> value = Folder::fold(team, engine::ub(source.at.offset), gapless);
    if (gapless < source.sweep.count) {
      const uint32_t first = gapless + team.rank() * kBlockLanes<T>;
      value = Combine{}(value, Reduction<Combine, T>::fold(source, first, source.sweep.count, Team::kSize));
    }
    value = team.combine(Combine{}, value);
    const uint32_t index = !Combine::kAdds && with_index ? Folder::find(team, source, value) : 0;
    if (team.rank() != 0) return;
    engine::store_one<T>(engine::ub(result.offset), value);
    if (with_index) engine::store_one<Unsigned<sizeof(T)>>(engine::ub(result.offset + sizeof(T)), index);
  };
  if (Combine::kAdds) core().state.last_sum = result.offset;
  if (!Combine::kAdds) note_extreme<Combine>(source, result, 0, 1, 0, with_index ? sizeof(T) : -1);
  execute(call, work, LocalRows{Use::Write, result, (with_index ? 2 : 1) * sizeof(T)}, source);
}

// One result for every kPart elements. A repeat's results lie together, `stride` results after the last repeat's.
template <class Combine, class T, uint32_t kPart>
TOPROPE_OUTLINE void reduce_parts(Call call, Local result, uint32_t stride, Strided operand, Sweep sweep,
                                  ResultLayout layout = {0, -1, 0, sizeof(T)}) {
  constexpr uint32_t kParts = kPerRepeat<T> / kPart;
  if (sweep.is_empty()) return;
  const Repeats source = repeats_of<T>(Use::Read, operand, {sweep.mask, sweep.count, kPerRepeat<T>});
  const auto work = [source, result, stride, layout](Team team) {
    if (engine::Folder<Combine, T>::template fold_parts<kPart>(source, result, stride, layout)) return;
    using Folding = Reduction<Combine, T>;
    struct Found {
      Wide<T> value;
      uint32_t index;
    };
    in_rounds(
        team, ceil_div(source.sweep.count, kPart), stride >= kParts ? kLongestRound : kParts,
        [&](uint32_t part) TOPROPE_ALWAYS {
          const uint32_t first = part * kPart;
          const auto value = Folding::template fold<smaller<int>(kPart, kBlockLanes<T>)>(source, first, first + kPart);
          const bool wants_index = !Combine::kAdds && kParts == 1 && layout.index_at >= 0;
          return Found{value, wants_index ? Folding::find(source, value, first, first + kPart) - first : 0};
        },
        [&](uint32_t part, Found found) TOPROPE_ALWAYS {
          if (kParts > 1 && source.sweep.selected(part * kPart, smaller(kPart, 32)) == 0) return;
          char* place = engine::ub(result.offset + (part / kParts * stride + part % kParts) * layout.bytes);
          layout.store<T>(place, found.value, found.index);
        });
  };
  if (!Combine::kAdds && kParts == 1) {
    note_extreme<Combine>(source, result, stride * layout.bytes, stride == 0 ? 1 : sweep.repeats(), layout.value_at,
                          layout.index_at);
  }
  const uint32_t in_repeat = ceil_div(smaller(sweep.reach(), sweep.count), kPart);
  execute(call, work,
          LocalRows{Use::Write, result, in_repeat * layout.bytes, sweep.repeats(), uint64_t{stride} * layout.bytes},
          source);
}

}  // namespace toprope::ascendc
