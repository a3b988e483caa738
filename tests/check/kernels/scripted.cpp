// Kernels whose instructions come as data, so that one compile serves every mutant and every random shape.
#include "fixture.h"

// The rows of a script; tests/support/scripts.py has the same list.
enum Code : int32_t {
  kBuffer,
  kQueue,
  kAlloc,
  kEnQue,
  kDeQue,
  kFree,
  kSet,
  kWait,
  kBarrier,
  kSyncAll,
  kLoad,
  kStore,
  kAccumulate,
  kFill,
  kAdd,
  kMul,
  kScale,
  kSum,
  kGet,
  kPut,
};

template <class T>
__aicore__ inline T row_of(GM_ADDR table, int64_t index) {
  GET_TILING_DATA_WITH_STRUCT(T, row, table + index * sizeof(T));
  return row;
}

struct Row {
  int32_t core, code, a, b, c, d;
};

extern "C" __global__ __aicore__ void scripted(GM_ADDR input, GM_ADDR output, GM_ADDR script, int32_t rows) {
  TENSORS;
  TQue<TPosition::VECIN, 2> in[2];
  TQue<TPosition::VECOUT, 2> out[2];
  TQueBind<TPosition::VECIN, TPosition::VECOUT, 2> through[2];
  TBuf<> plain;
  LocalTensor<float> tensors[16];
  float scalar = 0;
  // An operand is a tensor's number times 1024, plus an offset in elements.
  const auto at = [&](int32_t operand) { return tensors[operand / 1024][operand % 1024]; };
  const auto global = [&](int32_t operand) { return (operand / 1024 == 0 ? x : y)[operand % 1024]; };
  for (int32_t i = 0; i < rows; ++i) {
    const auto [core, code, a, b, c, d] = row_of<Row>(script, i);
    const auto on_queue = [&, a = a](auto use) { a < 2 ? use(in[a]) : a < 4 ? use(out[a - 2]) : use(through[a - 4]); };
    if (core != GetBlockIdx()) continue;
    switch (code) {
      case kBuffer: pipe.InitBuffer(plain, 4 * b), tensors[a] = plain.Get<float>(); break;
      case kQueue: on_queue([&, b = b, c = c](auto& queue) { pipe.InitBuffer(queue, c, 4 * b); }); break;
      case kAlloc: on_queue([&, b = b](auto& queue) { tensors[b] = queue.template AllocTensor<float>(); }); break;
      case kEnQue: on_queue([&, b = b](auto& queue) { queue.EnQue(tensors[b]); }); break;
      case kDeQue: on_queue([&, b = b](auto& queue) { tensors[b] = queue.template DeQue<float>(); }); break;
      case kFree: on_queue([&, b = b](auto& queue) { queue.FreeTensor(tensors[b]); }); break;
      case kSet: set_flag(static_cast<pipe_t>(a), static_cast<pipe_t>(b), c); break;
      case kWait: wait_flag(static_cast<pipe_t>(a), static_cast<pipe_t>(b), c); break;
      case kBarrier: pipe_barrier(static_cast<pipe_t>(a)); break;
      case kSyncAll: SyncAll(); break;
      case kLoad: DataCopy(at(a), global(b), d); break;
      case kStore: DataCopy(global(a), at(b), d); break;
      case kAccumulate: SetAtomicAdd<float>(), DataCopy(global(a), at(b), d), SetAtomicNone(); break;
      case kFill: Duplicate(at(a), b, d); break;
      case kAdd: Add(at(a), at(b), at(c), d); break;
      case kMul: Mul(at(a), at(b), at(c), d); break;
      case kScale: Muls(at(a), at(b), scalar, d); break;
      case kSum: WholeReduceSum(at(a), at(b), d, 1, 1, 1, 8); break;
      case kGet: scalar = at(a).GetValue(0); break;
      case kPut: at(a).SetValue(0, scalar); break;
      default: break;
    }
  }
}

struct Masked {
  uint32_t offset, repeats, block_stride, repeat_stride;
  uint64_t mask[2];
};

struct Strided {
  uint32_t offset, rows, bytes, gap;
};

#define HALVES                       \
  TENSORS;                           \
  TBuf<> buffer;                     \
  pipe.InitBuffer(buffer, 16 << 10); \
  const LocalTensor<half> a = buffer.Get<half>()

__aicore__ inline void fill(const LocalTensor<half>& a, const Masked& part) {
  Duplicate(a[part.offset / 2], 1, part.mask, part.repeats, part.block_stride, part.repeat_stride);
}

// The vector pipe fills some bytes, and a copy takes others out, with a flag between them or none.
extern "C" __global__ __aicore__ void fill_and_copy(GM_ADDR input, GM_ADDR output, Masked filled, Strided copied,
                                                    bool orders) {
  HALVES;
  if (!orders) Duplicate(a, 0, 8 << 10), DRAIN;
  fill(a, filled);
  if (orders) SYNC(V_MTE3);
  DataCopyPad(y.ReinterpretCast<half>(), a[copied.offset / 2],
              DataCopyExtParams{copied.rows, copied.bytes, copied.gap, 0, 0});
}

// Garbage goes through a masked, strided Abs; then one element of its result goes to the scalar unit.
extern "C" __global__ __aicore__ void move_and_read(GM_ADDR input, GM_ADDR output, Masked filled, Masked from,
                                                    uint32_t block_stride, uint32_t element) {
  HALVES;
  Duplicate(a[4096], 0, 4096);
  fill(a, filled);
  Abs(a[4096], a[from.offset / 2], from.mask, from.repeats,
      {block_stride, from.block_stride, 8 * block_stride, from.repeat_stride});
  y.SetValue(0, a[4096].GetValue(element));
}

// Each core writes rows of its own choosing.
extern "C" __global__ __aicore__ void write_rows(GM_ADDR input, GM_ADDR output, GM_ADDR parts) {
  HALVES;
  const Strided part = row_of<Strided>(parts, GetBlockIdx());
  Duplicate(a, 0, 8 << 10), DRAIN;
  DataCopyPad(y.ReinterpretCast<half>()[part.offset / 2], a, DataCopyExtParams{part.rows, part.bytes, 0, part.gap, 0});
}
