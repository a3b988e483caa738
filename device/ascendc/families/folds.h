// The ways to combine elements, and what both engines share of reducing them.
#pragma once

#include "ascendc/families/rounds.h"

namespace toprope::ascendc {

struct Sum {
  static constexpr bool kAdds = true;
  template <class T>
  static constexpr T kIdentity = kIsInteger<T> ? T{} : -T{};
  template <class V>
  TOPROPE_INLINE V operator()(V a, V b) const {
    return a + b;
  }
};

template <bool kLargest>
struct Extreme {
  static constexpr bool kAdds = false;
  template <class T>
  static constexpr T kIdentity = [] {
    if constexpr (kIsInteger<T>) {
      return kLargest ? kLowest<T> : kHighest<T>;
    } else {
      return kLargest ? -kInfinity : kInfinity;
    }
  }();
  template <class V>
  TOPROPE_INLINE V operator()(V a, V b) const {
    return kLargest ? simd::max_nan(a, b) : simd::min_nan(a, b);
  }
};

using Largest = Extreme<true>;
using Smallest = Extreme<false>;

template <class Combine, class T>
struct Reduction {
  using W = Wide<T>;
  static constexpr W kIdentity = Combine::template kIdentity<W>;
  static constexpr uint32_t kElements = kPerRepeat<T>;

  template <int kCount>
  static TOPROPE_INLINE Pack<W, kCount> add(Pack<W, kCount> total, Pack<T, kCount> more, uint32_t selected) {
    return apply<W, kCount>(AddSelected{selected}, 0, total, more);
  }

  // Combines the selected elements of every `step`-th group of kCount, from `first` up to `end`.
  template <int kCount = kBlockLanes<T>>
  static TOPROPE_INLINE W fold(const Repeats& source, uint32_t first, uint32_t end, uint32_t step = 1) {
    const Sweep sweep{source.sweep.mask, source.sweep.count, kElements};
    auto total = apply<W, kCount>(Start{}, 0);
    for (uint32_t index = first; index < end; index += step * kCount) {
      const uint32_t bits = sweep.selected(index, kCount);
      if (bits == 0) continue;
      const char* place = engine::ub(source.offset(index / kElements, index % kElements * sizeof(T)));
      total = add<kCount>(total, engine::load_anywhere<T, kCount>(place), bits);
    }
    return engine::fold_lanes(Combine{}, total);
  }

  // The first of every `step`-th index from `first` on whose element is the value, or `end`.
  static TOPROPE_INLINE uint32_t find(const Repeats& source, W value, uint32_t first, uint32_t end, uint32_t step = 1) {
    for (uint32_t index = first; index < end; index += step) {
      if (source.sweep.selected(index, 1) == 0) continue;
      const W element = engine::load_one<T>(engine::ub(source.element(index)));
      if (element == value || element != element) return index;
    }
    return end;
  }

  struct Start {
    template <int kCount>
    TOPROPE_INLINE Lanes<W, kCount> of(uint32_t /*lane*/) const {
      return simd::splat<Lanes<W, kCount>>(kIdentity);
    }
  };

 private:
  struct AddSelected {
    uint32_t bits;
    template <int kCount, class V>
    TOPROPE_INLINE V of(uint32_t lane, V total, Lanes<T, kCount> more) const {
      return engine::lanes_of<V>(bits >> lane) ? Combine{}(total, V(simd::widen<T>(more))) : total;
    }
  };
};

// Where a part's value and index go among the bytes of its result; -1 for one that is not wanted.
struct ResultLayout {
  int8_t value_at;
  int8_t index_at;
  uint8_t index_bytes;
  uint8_t bytes;

  template <class T>
  TOPROPE_INLINE void store(char* place, Wide<T> value, uint32_t index) const {
    if (value_at >= 0) engine::store_one<T>(place + value_at, value);
    if (index_bytes == 2) engine::store_one<uint16_t>(place + index_at, index);
    if (index_bytes >= 4) engine::store_one<uint32_t>(place + index_at, index);
  }
};

}  // namespace toprope::ascendc
