// Kernels whose time goes to the scalar unit or to the launch.
#include "kernel_operator.h"

using namespace AscendC;

// y[i] is the sum of table[x[j]] for all j up to i.
extern "C" __global__ __aicore__ void running_lookup(GM_ADDR x, GM_ADDR table, GM_ADDR y, uint32_t count) {
  GlobalTensor<int32_t> indices, values, sums;
  indices.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(x), count);
  values.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(table));
  sums.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(y), count);
  int32_t sum = 0;
  for (uint32_t i = 0; i < count; ++i) {
    sum += values.GetValue(indices.GetValue(i));
    sums.SetValue(i, sum);
  }
}

// The same through raw pointers.
extern "C" __global__ __aicore__ void plain_running_lookup(__gm__ int32_t* x, __gm__ int32_t* table, __gm__ int32_t* y,
                                                           uint32_t count) {
  int32_t sum = 0;
  for (uint32_t i = 0; i < count; ++i) {
    sum += table[x[i]];
    y[i] = sum;
  }
}

extern "C" __global__ __aicore__ void add_block(GM_ADDR x, GM_ADDR y, GM_ADDR z) {
  constexpr uint32_t kCount = 64;
  GlobalTensor<float> left, right, sum;
  left.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x), kCount);
  right.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y), kCount);
  sum.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(z), kCount);
  TPipe pipe;
  TBuf<TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, 2 * kCount * sizeof(float));
  const LocalTensor<float> both = buffer.Get<float>();
  DataCopy(both, left, kCount);
  DataCopy(both[kCount], right, kCount);
  PipeBarrier<PIPE_ALL>();
  Add(both, both, both[kCount], kCount);
  PipeBarrier<PIPE_ALL>();
  DataCopy(sum, both, kCount);
}
