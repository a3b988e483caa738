// Kernels whose results depend on program order. Most lack the flags that the chip would need.
#include "kernel_operator.h"

using namespace AscendC;

namespace {

template <class T>
__aicore__ inline GlobalTensor<T> Global(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

__aicore__ inline LocalTensor<float> Floats(uint32_t first, uint32_t count) {
  return {TPosition::VECCALC, first * 4, count};
}

}  // namespace

// Runs a list of steps of four numbers: a kind, two offsets and a count.
extern "C" __global__ __aicore__ void steps(GM_ADDR memory, GM_ADDR list, int32_t length) {
  const auto gm = Global<float>(memory)[GetBlockIdx() * 8192];
  const auto numbers = Global<int32_t>(list);
  const auto ub = Floats(0, 8192);
  Duplicate(ub, 0, 8192);
  for (int32_t i = 0; i < 4 * length; i += 4) {
    const int32_t a = numbers.GetValue(i + 1), b = numbers.GetValue(i + 2), count = numbers.GetValue(i + 3);
    switch (numbers.GetValue(i)) {
      case 0: DataCopy(ub[a], gm[b], count); break;
      case 1: DataCopy(gm[4096 + a / 2], ub[b], count); break;
      case 2: Adds(ub[a], ub[b], 1, count); break;
      case 3: ub.SetValue(a, ub.GetValue(b) + 2); break;
      case 4: gm.SetValue(4096 + a / 2, ub.GetValue(b)); break;
      case 6: DataCopy(ub[a], gm[b + 1], count); break;
      case 7:
        SetAtomicMax<float>();
        DataCopy(gm[4096 + a / 2], ub[b], count);
        SetAtomicNone();
        break;
      default: ub.SetValue(a, gm.GetValue(b));
    }
  }
  DataCopy(gm, ub, 4096);
}

extern "C" __global__ __aicore__ void raw_increment(__gm__ int32_t* counts) {
  __gm__ int32_t* own = counts + 64 * GetBlockIdx();
  const auto gm = Global<int32_t>(reinterpret_cast<GM_ADDR>(own));
  const auto ub = Floats(0, 64).ReinterpretCast<int32_t>();
  for (int32_t turn = 0; turn < 10; ++turn) {
    *own += 1;
    DataCopy(ub, gm, 64);
    Adds(ub, ub, 100, 64);
    reinterpret_cast<__ubuf__ int32_t*>(ub.GetPhyAddr())[1] += 1;
    ub(2) += 2;
    DataCopy(gm, ub, 64);
  }
}

// x = x * y + z, with the UB offsets of y and of the product chosen by the caller.
extern "C" __global__ __aicore__ void multiply_then_add(GM_ADDR memory, uint32_t count, uint32_t y_at,
                                                        uint32_t product_at) {
  const auto gm = Global<float>(memory);
  const auto all = Floats(0, 4096);
  const auto x = all, y = all[y_at], z = all[2048], product = all[product_at];
  DataCopy(all, gm, 4096);
  Mul(product, x, y, count);
  PipeBarrier<PIPE_V>();
  Add(x, product, z, count);
  Muls(z, z, x.GetValue(0), count);
  Axpy(z, y, 2, count);
  if (count == 1) Adds(x, x, 1, count);
  Adds(product, product, 1, count);
  DataCopy(gm, all, 4096);
}

// Squares `count` values in place, and leaves their sum at `sum_at` and again in the last place.
template <class T>
__aicore__ inline void SumOfSquares(GM_ADDR memory, uint32_t count, uint32_t sum_at, uint32_t start) {
  const auto gm = Global<T>(memory);
  const auto all = Floats(0, 4096).ReinterpretCast<T>();
  const auto x = all[start];
  DataCopy(all, gm, 4096);
  Mul(x, x, x, count);
  ReduceSum(all[sum_at], x, all, count);
  all.SetValue(4095, all.GetValue(sum_at));
  DataCopy(gm, all, 4096);
}

extern "C" __global__ __aicore__ void sum_of_squares(GM_ADDR memory, bool is_half, uint32_t count, uint32_t sum_at,
                                                     uint32_t start) {
  is_half ? SumOfSquares<half>(memory, count, sum_at, start) : SumOfSquares<float>(memory, count, sum_at, start);
}

extern "C" __global__ __aicore__ void triple_and_narrow(GM_ADDR input, GM_ADDR output, uint32_t count, bool truncates) {
  const auto x = Floats(0, 4096);
  const auto y = Floats(4096, 2048).ReinterpretCast<bfloat16_t>();
  DataCopy(x, Global<float>(input), 4096);
  DataCopy(y, Global<bfloat16_t>(output), 4096);
  Muls(x, x, 3, count);
  Cast(y, x, truncates ? RoundMode::CAST_TRUNC : RoundMode::CAST_RINT, count);
  DataCopy(Global<bfloat16_t>(output), y, 4096);
}
