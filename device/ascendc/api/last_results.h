// The registers in which the chip leaves a reduction's result. Here they are read from where the result was stored.
#pragma once

#include "ascendc/api/reduce.h"

namespace toprope::ascendc {

template <class T>
TOPROPE_INLINE T read_result(Call call, uint32_t offset) {
  require_element<T>(call, {offset});
  return engine::read<T>(Local{offset});
}

template <class T>
struct Found {
  T value;
  uint32_t index;
};

template <class T>
TOPROPE_OUTLINE Found<T> last_extreme(Call call) {
  const LastReduction last = core().last_extreme;
  if (!core().state.has_extreme || last.value_at < 0) {
    fail(Rule::ChipLimit, call,
         "a ReduceMax, ReduceMin, WholeReduceMax or WholeReduceMin that stores values must come first");
  }
  const auto result = [&](uint32_t number) { return last.result + number * last.result_stride; };
  Found<T> best{read_result<T>(call, result(0) + last.value_at), 0};
  for (uint32_t number = 1; number < last.results && best.value == best.value; ++number) {
    const T value = read_result<T>(call, result(number) + last.value_at);
    if (value != value || (last.is_largest ? value > best.value : value < best.value)) best = {value, number};
  }
  const uint32_t first = best.index * kPerRepeat<T>;
  if (last.index_at >= 0) {
    return {best.value, first + read_result<Unsigned<sizeof(T)>>(call, result(best.index) + last.index_at)};
  }
  // No index was stored, so the source is searched.
  const Repeats source{{{last.source}, last.block_stride, last.repeat_stride},
                       Use::Read,
                       {last.mask, last.count, kPerRepeat<T>},
                       sizeof(T)};
  for (best.index = first; best.index + 1 < last.count; ++best.index) {
    if (source.sweep.selected(best.index, 1) == 0) continue;
    const T value = read_result<T>(call, source.element(best.index));
    if (value == best.value || value != value) break;
  }
  return best;
}

}  // namespace toprope::ascendc

namespace AscendC {

// The result of the last ReduceSum.
template <class T>
TOPROPE_INLINE T GetAccVal(TOPROPE_SITE) {
  const uint32_t offset = impl::core().state.last_sum;
  if (offset == ~0U) impl::fail(toprope::Rule::ChipLimit, TOPROPE_CALL(GetAccVal, T), "a ReduceSum must come first");
  return impl::read_result<T>(TOPROPE_CALL(GetAccVal, T), offset);
}

// The extreme of all repeats of the last search for one. The index is an integer's bits.
template <class T>
TOPROPE_INLINE void GetReduceMaxMinCount(T& value, T& index, TOPROPE_SITE) {
  const impl::Found<T> found = impl::last_extreme<T>(TOPROPE_CALL(GetReduceMaxMinCount, T));
  value = found.value;
  index = toprope::bit_cast<T>(static_cast<toprope::Unsigned<sizeof(T)>>(found.index));
}

template <class T>
TOPROPE_INLINE void GetReduceMaxMinCount(T& value, TOPROPE_SITE) {
  value = impl::last_extreme<T>(TOPROPE_CALL(GetReduceMaxMinCount, T)).value;
}

}  // namespace AscendC
