// AddReluCast, SubReluCast and MulCast. Each computes in fp32, and converts once as Cast does with CAST_NONE.
#pragma once

#include "ascendc/api/cast.h"

namespace toprope::ascendc {

template <class Formula, class To, class From>
struct ThenCast {
  template <int kCount>
  TOPROPE_INLINE Lanes<To, kCount> of(uint32_t /*index*/, Lanes<From, kCount> a, Lanes<From, kCount> b) const {
    return Conversion<To, float>{RoundMode::CAST_NONE}.convert(
        Formula::of(simd::convert<float>(simd::widen<From>(a)), simd::convert<float>(simd::widen<From>(b))));
  }
};

}  // namespace toprope::ascendc

#define TOPROPE_DEFINE_NARROWING(name, first)                                                                       \
  TOPROPE_DEFINE_MAP(                                                                                               \
      name, BinaryRepeatParams, (class D, class T),                                                                 \
      (TOPROPE_TENSOR(D, dst), TOPROPE_TENSOR(T, src0), TOPROPE_TENSOR(T, src1)), (ThenCast<formula::first, D, T>), \
      (D, T, T), (), (dst.at, src0.at, src1.at),                                                                    \
      (impl::dst_of(strides, dst.at), impl::src0_of(strides, src0.at), impl::src1_of(strides, src1.at)))
TOPROPE_DEFINE_NARROWING(AddReluCast, AddRelu)
TOPROPE_DEFINE_NARROWING(SubReluCast, SubRelu)
TOPROPE_DEFINE_NARROWING(MulCast, Mul)
#undef TOPROPE_DEFINE_NARROWING
