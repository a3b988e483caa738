// Second spellings, most of them new in CANN 9. Each keeps the parameters of the name that it stands for.
#pragma once

#include "ascendc/api/copy.h"
#include "ascendc/api/helpers.h"
#include "ascendc/api/last_results.h"
#include "ascendc/api/reduce.h"
#include "ascendc/api/select.h"

namespace AscendC {

template <class T, class U>
TOPROPE_INLINE void Compares(TOPROPE_TENSOR(U, dst), TOPROPE_TENSOR(T, src), impl::Loosely<toprope::Exactly<T>> scalar,
                             CMPMODE mode, uint32_t count, TOPROPE_SITE) {
  CompareScalar(dst, src, scalar, mode, count, site);
}

template <class T, class U, bool kSetsMask = true>
TOPROPE_INLINE void Compares(TOPROPE_TENSOR(U, dst), TOPROPE_TENSOR(T, src), impl::Loosely<toprope::Exactly<T>> scalar,
                             CMPMODE mode, impl::MaskArgument mask, impl::RepeatCount repeats,
                             const UnaryRepeatParams& strides, TOPROPE_SITE) {
  CompareScalar<T, U, kSetsMask>(dst, src, scalar, mode, mask, repeats, strides, site);
}

TOPROPE_INLINE void DisableDmaAtomic() { SetAtomicNone(); }

template <class From, class To, RoundMode kMode>
TOPROPE_INLINE To Cast(From value) {
  return ScalarCast<From, To, kMode>(value);
}

template <class T>
TOPROPE_INLINE T GetReduceRepeatSumSpr(TOPROPE_SITE) {
  return GetAccVal<T>(site);
}

template <class T>
TOPROPE_INLINE void GetReduceRepeatMaxMinSpr(T& value, T& index, TOPROPE_SITE) {
  GetReduceMaxMinCount(value, index, site);
}

template <int kBit>
TOPROPE_INLINE int64_t GetSFFValue(uint64_t bits) {
  return ScalarGetSFFValue<kBit>(bits);
}

template <int kBit>
TOPROPE_INLINE int64_t GetBitCount(uint64_t bits) {
  return ScalarGetCountOfValue<kBit>(bits);
}

TOPROPE_INLINE int64_t CountLeadingZero(uint64_t bits) { return ScalarCountLeadingZero(bits); }

// WholeReduceSum with its parameters in another order, and one that means nothing.
template <class T, bool kSetsMask = true>
TOPROPE_INLINE void RepeatReduceSum(TOPROPE_TENSOR(T, dst), TOPROPE_TENSOR(T, src), impl::RepeatCount repeats,
                                    int32_t mask, int32_t /*dst_block_stride*/, uint16_t src_block_stride,
                                    uint16_t dst_repeat_stride, uint16_t src_repeat_stride, TOPROPE_SITE) {
  WholeReduceSum<T, kSetsMask>(dst, src, mask, repeats, dst_repeat_stride, src_block_stride, src_repeat_stride, site);
}

#define TOPROPE_REDUCE_HEAD template <ReduceType kKind, class T, class = T, bool kSetsMask = true>
#define TOPROPE_REDUCE_STRIDES uint16_t dst_repeat, uint16_t src_block, uint16_t src_repeat

TOPROPE_REDUCE_HEAD
TOPROPE_INLINE void ReduceRepeat(TOPROPE_TENSOR(T, dst), TOPROPE_TENSOR(T, src), impl::MaskArgument mask,
                                 impl::RepeatCount repeats, TOPROPE_REDUCE_STRIDES,
                                 ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, TOPROPE_SITE) {
  if constexpr (kKind == ReduceType::SUM) {
    WholeReduceSum<T, kSetsMask>(dst, src, mask, repeats, dst_repeat, src_block, src_repeat, site);
  } else if constexpr (kKind == ReduceType::MAX) {
    WholeReduceMax<T, kSetsMask>(dst, src, mask, repeats, dst_repeat, src_block, src_repeat, order, site);
  } else {
    WholeReduceMin<T, kSetsMask>(dst, src, mask, repeats, dst_repeat, src_block, src_repeat, order, site);
  }
}

TOPROPE_REDUCE_HEAD
TOPROPE_INLINE void ReduceDataBlock(TOPROPE_TENSOR(T, dst), TOPROPE_TENSOR(T, src), impl::RepeatCount repeats,
                                    impl::MaskArgument mask, TOPROPE_REDUCE_STRIDES, TOPROPE_SITE) {
  if constexpr (kKind == ReduceType::SUM) {
    BlockReduceSum<T, kSetsMask>(dst, src, repeats, mask, dst_repeat, src_block, src_repeat, site);
  } else if constexpr (kKind == ReduceType::MAX) {
    BlockReduceMax<T, kSetsMask>(dst, src, repeats, mask, dst_repeat, src_block, src_repeat, site);
  } else {
    BlockReduceMin<T, kSetsMask>(dst, src, repeats, mask, dst_repeat, src_block, src_repeat, site);
  }
}

TOPROPE_REDUCE_HEAD
TOPROPE_INLINE void ReducePairElem(TOPROPE_TENSOR(T, dst), TOPROPE_TENSOR(T, src), impl::RepeatCount repeats,
                                   impl::MaskArgument mask, TOPROPE_REDUCE_STRIDES, TOPROPE_SITE) {
  static_assert(kKind == ReduceType::SUM, "ReducePairElem only sums");
  PairReduceSum<T, kSetsMask>(dst, src, repeats, mask, dst_repeat, src_block, src_repeat, site);
}

}  // namespace AscendC
