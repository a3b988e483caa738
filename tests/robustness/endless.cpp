// Each block sets `flag[1]`, goes on until `flag[0]` is not zero, and then adds 1 to `flag[8]`.
#include "kernel_operator.h"

using namespace AscendC;

template <class Turn>
__aicore__ void repeat(GM_ADDR flag, Turn turn) {
  TPipe pipe;
  TBuf<> buffer;
  pipe.InitBuffer(buffer, 32);
  const LocalTensor<int32_t> ones = buffer.Get<int32_t>();
  Duplicate(ones, 1, 8);
  PipeBarrier<PIPE_ALL>();
  GlobalTensor<int32_t> words;
  words.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(flag));
  SetAtomicAdd<int32_t>();
  auto* raw = reinterpret_cast<volatile __gm__ int32_t*>(flag);
  raw[1] = 1;
  while (raw[0] == 0) turn(words[16], ones);
  DataCopy(words[8], ones, 8);
  SetAtomicNone();
}

extern "C" __global__ __aicore__ void spin(GM_ADDR flag) {
  repeat(flag, [](auto /*sums*/, auto /*ones*/) {});
}

extern "C" __global__ __aicore__ void add_atomically(GM_ADDR flag) {
  repeat(flag, [](auto sums, auto ones) { DataCopy(sums, ones, 8); });
}

extern "C" __global__ __aicore__ void meet(GM_ADDR flag) {
  repeat(flag, [](auto /*sums*/, auto /*ones*/) { SyncAll(); });
}

// The same as a GPU can stop it: with no raw pointer.
extern "C" __global__ __aicore__ void read_values(GM_ADDR flag) {
  GlobalTensor<int32_t> words;
  words.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(flag));
  while (words.GetValue(0) == 0) continue;
  AtomicAdd(reinterpret_cast<__gm__ int32_t*>(flag) + 8, 1);
}
