"""One call of each kind compiles for a GPU."""

from support.ascendc import load_text
from support.devices import needs_ptxas

SOURCE = """
#include <cassert>
using namespace AscendC;

__global__ __aicore__ void kinds(GM_ADDR memory, uint32_t n) {
  assert(n > 0, "n is %u\\n", n);
  const LocalTensor<float> a(TPosition::VECCALC, 0, 4096), b(TPosition::VECCALC, 16384, 4096);
  const auto indices = b[2048].ReinterpretCast<uint32_t>();
  const uint32_t shape[] = {n, 64}, column[] = {n, 1};
  GlobalTensor<int32_t> words;
  words.SetGlobalBuffer((__gm__ int32_t*)memory);
  InitGlobalMemory(words, n, 0);
  IBSet(words, {}, block_idx, AtomicAdd((__gm__ int32_t*)memory, 1));
  Gelu(a, a, n);
  SoftMax(b, a, SoftMaxTiling{n, 64});
  Broadcast<float, 2, 1>(a, b, shape, column);
  Sort<float, true>(b, a, indices, a[2048], n);
  TopK(b, indices.ReinterpretCast<int32_t>(), a, {}, {}, n, {}, {1, 64, 64});
  Transpose(a.ReinterpretCast<half>(), b.ReinterpretCast<half>());
  DumpTensor(a, 0, n);
}
"""


@needs_ptxas
def test_each_kind_compiles():
    cubin = load_text(SOURCE).kinds.compile_for_gpu()
    assert cubin.startswith(b"\x7fELF")
