// Cast between half and int4b_t. Two of those share a byte, the first in its low half.
#pragma once

#include "ascendc/api/cast.h"

namespace toprope::ascendc {

// Both work on pairs: a byte, and two halves in a word.
struct HalvesToNibbles {
  RoundMode mode;

  template <int kCount>
  TOPROPE_INLINE Lanes<uint8_t, kCount> of(uint32_t /*index*/, Lanes<uint32_t, kCount> pairs) const {
    using Whole = Lanes<int32_t, kCount>;
    const auto nibble = [&](Lanes<uint32_t, kCount> word) TOPROPE_ALWAYS -> Whole {
      const auto value = simd::widen<Half>(bit_cast<Lanes<Half, kCount>>(simd::convert<uint16_t>(word)));
      const Whole whole = saturate_whole<int32_t>(to_whole(value, mode));
      return simd::min_nan(simd::max_nan(whole, simd::splat<Whole>(-8)), simd::splat<Whole>(7)) & 15;
    };
    return simd::convert<uint8_t>(nibble(pairs) | nibble(pairs >> 16) << 4);
  }
};

struct NibblesToHalves {
  RoundMode mode;

  template <int kCount>
  TOPROPE_INLINE Lanes<uint32_t, kCount> of(uint32_t /*index*/, Lanes<uint8_t, kCount> pairs) const {
    const auto half = [](Lanes<int32_t, kCount> bits) TOPROPE_ALWAYS {
      const Lanes<Half, kCount> value = simd::narrow<Half>(simd::convert<float>(((bits & 15) ^ 8) - 8));
      return simd::convert<uint32_t>(bit_cast<Lanes<uint16_t, kCount>>(value));
    };
    const auto bytes = simd::convert<int32_t>(pairs);
    return half(bytes) | half(bytes >> 4) << 16;
  }
};

template <class To, class From>
TOPROPE_INLINE void cast_pairs(Call call, RoundMode mode, Sweep sweep, Strided target, Strided source) {
  static_assert(kOneOf<Half, To, From>, "int4b_t converts only to and from half");
  Sweep pairs{{0, 0}, sweep.count / 2, sweep.per_repeat / 2};
  bool is_paired = sweep.count % 2 == 0;
  if ((sweep.mask.low & sweep.mask.high) == ~0UL) {
    pairs.mask = {};
  } else {
    for (uint32_t pair = 0; pair < 64; ++pair) {
      const uint64_t bits = (pair < 32 ? sweep.mask.low : sweep.mask.high) >> 2 * pair % 64 & 3;
      is_paired &= bits % 3 == 0;
      pairs.mask.low |= (bits & 1) << pair;
    }
  }
  if (!is_paired) fail(Rule::ChipLimit, call, "int4b_t elements go in pairs; the count or the mask splits one");
  using Pairwise =
      Choose<kSame<From, Half>, Map<HalvesToNibbles, uint8_t, uint32_t>, Map<NibblesToHalves, uint32_t, uint8_t>>;
  Pairwise::run(call, {mode}, pairs, {target, source});
}

}  // namespace toprope::ascendc

namespace AscendC {

template <class D, class T, bool kSetsMask = true>
requires toprope::kOneOf<int4b_t, D, T> TOPROPE_INLINE void Cast(TOPROPE_TENSOR(D, dst), TOPROPE_TENSOR(T, src),
                                                                 RoundMode mode, int32_t count, TOPROPE_SITE) {
  constexpr uint32_t kTargetBlocks = toprope::kSame<D, half> ? 8 : 2;
  impl::cast_pairs<D, T>(TOPROPE_CALL(Cast, T), mode, impl::sweep_of<half>(count), {dst.at, 1, kTargetBlocks},
                         {src.at, 1, 10 - kTargetBlocks});
}

template <class D, class T, bool kSetsMask = true>
requires toprope::kOneOf<int4b_t, D, T> TOPROPE_INLINE void Cast(TOPROPE_TENSOR(D, dst), TOPROPE_TENSOR(T, src),
                                                                 RoundMode mode, impl::MaskArgument mask,
                                                                 impl::RepeatCount repeats,
                                                                 const UnaryRepeatParams& strides, TOPROPE_SITE) {
  impl::cast_pairs<D, T>(TOPROPE_CALL(Cast, T), mode, impl::sweep_of<kSetsMask, half>(mask, repeats),
                         impl::dst_of(strides, dst.at), impl::src_of(strides, src.at));
}

}  // namespace AscendC
