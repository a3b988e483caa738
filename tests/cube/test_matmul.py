"""The Matmul object, on cube cores and served to vector cores."""

import numpy as np
import pytest

import toprope
from support.ascendc import CXX_TYPES, PRELUDE, load_text
from support.devices import needs_ptxas
from support.matrices import from_nz, quantisation_word, small_integers, to_nz

SOURCE = """
#include "lib/matmul_intf.h"
using namespace matmul;

template <class T, CubeFormat kFormat = CubeFormat::ND, bool kTurns = false, LayoutMode kLayout = LayoutMode::NONE>
using InGm = MatmulType<TPosition::GM, kFormat, T, kTurns, kLayout>;

struct Job {
  TCubeTiling tiling;
  bool turns_a, turns_b, by_blocks, sequential;
  int32_t atomic, a_count, b_count;
  uint64_t scale;
};

#define PARAMETERS GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR c, GM_ADDR extra, Job job

template <class Object>
__aicore__ inline void SetTensors(Object& mm, PARAMETERS) {
  mm.SetTensorA(At<typename Object::SrcAT>(a), job.turns_a);
  mm.SetTensorB(At<typename Object::SrcBT>(b), job.turns_b);
  if (bias != nullptr) mm.SetBias(At<typename Object::BiasT>(bias));
}

template <class Object>
__aicore__ inline void Run(PARAMETERS) {
  Object mm;
  mm.Init(&job.tiling);
  SetTensors(mm, a, b, bias, c, extra, job);
  if (job.scale != 0) mm.SetQuantScalar(job.scale);
  if (extra != nullptr) mm.SetQuantVector(At<uint64_t>(extra));
  const auto result = At<typename Object::DstT>(c);
  if (!job.by_blocks) return mm.IterateAll(result, job.atomic, job.sequential);
  while (mm.Iterate()) mm.GetTensorC(result, job.atomic);
}

#define ENTRY(name, ...) \\
  extern "C" __global__ __cube__ void name(PARAMETERS) { Run<MatmulImpl<__VA_ARGS__>>(a, b, bias, c, extra, job); }
constexpr CubeFormat ND = CubeFormat::ND, NZ = CubeFormat::NZ;
ENTRY(half_to_float, InGm<half, ND, true>, InGm<half, ND, true>, InGm<float>)
ENTRY(bfloat16_t_to_bfloat16_t, InGm<bfloat16_t>, InGm<bfloat16_t, ND, true>, InGm<bfloat16_t>, InGm<float>, CFG_MDL)
ENTRY(float_to_float, InGm<float, ND, true>, InGm<float, ND, true>, InGm<float>)
ENTRY(int8_t_to_int32_t, InGm<int8_t, ND, true>, InGm<int8_t, ND, true>, InGm<int32_t>)
ENTRY(int8_t_to_half, InGm<int8_t>, InGm<int8_t, NZ>, InGm<half>, InGm<int32_t>)
ENTRY(all_nz, InGm<half, NZ, true>, InGm<half, NZ, true>, InGm<float, NZ>)

template <LayoutMode kIn, LayoutMode kOut>
__aicore__ inline void Batches(PARAMETERS) {
  TPipe pipe;
  Matmul<InGm<float, ND, true, kIn>, InGm<float, ND, true, kIn>, InGm<float, ND, false, kOut>> mm;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &job.tiling);
  if (GetBlockIdx() != 0) return;
  SetTensors(mm, a, b, bias, c, extra, job);
  mm.IterateBatch(At<float>(c), job.a_count, job.b_count, false);
}
extern "C" __global__ __aicore__ void normal(PARAMETERS) {
  Batches<LayoutMode::NORMAL, LayoutMode::NORMAL>(a, b, bias, c, extra, job);
}
extern "C" __global__ __aicore__ void bsngd(PARAMETERS) {
  Batches<LayoutMode::BSNGD, LayoutMode::BNGS1S2>(a, b, bias, c, extra, job);
}
extern "C" __global__ __aicore__ void sbngd(PARAMETERS) {
  Batches<LayoutMode::SBNGD, LayoutMode::BSNGD>(a, b, bias, c, extra, job);
}

// Each vector core takes 32 rows of relu(a b) b, with the first product and its use both in the UB.
constexpr MatmulConfig kFixed = GetMMConfig<MatmulConfigMode::CONFIG_NORM>(MatmulShapeParams{32, 64, 64, 16, 32, 64});
extern "C" __global__ __aicore__ void chained(PARAMETERS) {
  TPipe pipe;
  Matmul<InGm<half>, InGm<half>, MatmulType<TPosition::VECIN, ND, half>, InGm<float>, kFixed> first;
  Matmul<MatmulType<TPosition::VECOUT, ND, half>, InGm<half>, InGm<float>, InGm<float>, kFixed> second;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), first, (TCubeTiling*)nullptr, second, (TCubeTiling*)nullptr);
  TBuf<TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, 32 * 64 * sizeof(half));
  const LocalTensor<half> middle = buffer.Get<half>();
  first.SetTensorA(At<half>(a)[GetBlockIdx() * 32 * 64]);
  first.SetTensorB(At<half>(b));
  if (job.by_blocks) {
    first.Iterate<false>();
    for (int block = 0; block < 4; ++block) first.GetTensorC<false>(middle);
  } else {
    first.IterateAll(middle);
  }
  Relu(middle, middle, 32 * 64);
  second.SetTensorA(middle);
  second.SetTensorB(At<half>(b));
  second.IterateAll(At<float>(c)[GetBlockIdx() * 32 * 64]);
}

// One block, summed over slices of the depth.
extern "C" __global__ __cube__ void partial_sums(PARAMETERS) {
  MatmulImpl<InGm<float, ND, true>, InGm<float, ND, true>, InGm<float>> mm;
  if (!job.sequential) mm.Init(&job.tiling);
  for (int k = 0; k < job.tiling.Ka; k += job.tiling.singleCoreK) {
    mm.SetTail(-1, -1, min(job.tiling.singleCoreK, job.tiling.Ka - k));
    mm.SetTensorA(At<float>(a)[k]);
    mm.SetTensorB(At<float>(b)[k * job.tiling.N]);
    mm.Iterate(k != 0);
  }
  mm.GetTensorC(At<float>(c));
}

extern "C" __global__ __aicore__ void shared_by_pair(PARAMETERS) {
  TPipe pipe;
  using Shared = MatmulType<TPosition::GM, ND, float, true, LayoutMode::NONE, true>;
  Matmul<Shared, Shared, InGm<float>> mm;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &job.tiling);
  SetTensors(mm, a, b, bias, c, extra, job);
  mm.template IterateAll(At<float>(c), 1);
}
"""


def _tiling(m, n, k, **fields):
    sizes = {"M": m, "N": n, "Ka": k, "Kb": k, "singleCoreM": m, "singleCoreN": n, "singleCoreK": k}
    return sizes | {"baseM": 32, "baseN": 64, "baseK": 32, "isBias": 1} | fields


def _run(device, entry, a, b, c, tiling, bias=None, extra=None, blocks=1, **job):
    tensors = [None if tensor is None else device.put(tensor) for tensor in (a, b, bias, c, extra)]
    load_text(PRELUDE + SOURCE)[entry][blocks](*tensors, {"tiling": tiling, **job})
    return device.get(tensors[3])


def _product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


@pytest.mark.parametrize(
    ("source", "bias_type", "target"),
    [
        ("half", np.float32, "float"),
        ("bfloat16_t", np.float32, "bfloat16_t"),
        ("float", np.float32, "float"),
        ("int8_t", np.int32, "int32_t"),
    ],
)
def test_any_part_of_any_product(device, source, bias_type, target):
    random = np.random.default_rng(1)
    for turn in range(32):
        # Tensor cores take only rows of whole 16 bytes.
        step = 8 if turn % 3 else 1
        whole = [int(size) * step for size in random.integers(1, 600 // step, 3)]
        m, n, k = (int(random.integers(1, size + 1)) for size in whole)
        a = small_integers(random, CXX_TYPES[source], whole[0], whole[2])
        b = small_integers(random, CXX_TYPES[source], whole[2], whole[1])
        c = small_integers(random, CXX_TYPES[target], whole[0], whole[1])
        bias = small_integers(random, bias_type, n) if random.random() < 0.5 else None
        job = {"turns_a": turn % 2, "turns_b": turn // 2 % 2, "by_blocks": turn % 5 == 4, "atomic": turn // 8}
        tiling = _tiling(*whole, singleCoreM=m, singleCoreN=n, singleCoreK=k, iterateOrder=turn % 2)
        operands = (a.T if job["turns_a"] else a, b.T if job["turns_b"] else b)
        got = _run(device, f"{source}_to_{target}", *operands, c, tiling, bias, **job)
        sums = (_product(a[:m, :k], b[:k, :n]) + (0 if bias is None else bias)).astype(c.dtype)
        c[:m, :n] = [lambda _, new: new, np.add, np.maximum, np.minimum][job["atomic"]](c[:m, :n], sums)
        np.testing.assert_array_equal(got, c, err_msg=f"{tiling} {job}")


@pytest.mark.parametrize("by_blocks", [False, True])
@pytest.mark.parametrize("turns", [False, True])
def test_nz_operands_and_results(device, turns, by_blocks):
    random = np.random.default_rng(2)
    a, b = small_integers(random, np.float16, 300, 200), small_integers(random, np.float16, 200, 150)
    operands = (to_nz(x.T if turns else x, 16) for x in (a, b))
    c = np.zeros(304 * 160, np.float32)
    got = _run(
        device, "all_nz", *operands, c, _tiling(300, 150, 200), turns_a=turns, turns_b=turns, by_blocks=by_blocks
    )
    np.testing.assert_array_equal(from_nz(got, 300, 150, 16), _product(a, b))


@pytest.mark.parametrize("by_blocks", [False, True])
@pytest.mark.parametrize("per_column", [False, True])
def test_dequantisation(device, per_column, by_blocks):
    random = np.random.default_rng(3)
    a, b = small_integers(random, np.int8, 40, 64), small_integers(random, np.int8, 64, 160)
    bias, scales = small_integers(random, np.int32, 160), random.integers(1, 64, 160 if per_column else 1) / 32
    words = np.array([quantisation_word(scale) for scale in scales], np.int64)
    job = {"extra": words} if per_column else {"scale": int(words[0])}
    c = np.zeros((40, 160), np.float16)
    got = _run(device, "int8_t_to_half", a, to_nz(b, 32), c, _tiling(40, 160, 64), bias, by_blocks=by_blocks, **job)
    np.testing.assert_array_equal(got, ((_product(a, b) + bias) * scales).astype(np.float16))


@pytest.mark.parametrize("order", [0, 1])
def test_sequential_blocks_follow_each_other(device, order):
    random = np.random.default_rng(4)
    a, b = small_integers(random, np.float32, 70, 20), small_integers(random, np.float32, 20, 100)
    tiling = _tiling(70, 100, 20, iterateOrder=order)
    got = _run(device, "float_to_float", a, b, np.zeros(7000, np.float32), tiling, sequential=True)
    corners = sorted(((top, left) for top in (0, 32, 64) for left in (0, 64)), key=lambda at: at[1 - order])
    blocks = [_product(a, b)[top : top + 32, left : left + 64].ravel() for top, left in corners]
    np.testing.assert_array_equal(got, np.concatenate(blocks))


def test_a_bias_counts_only_if_the_tiling_has_one(device):
    ones = np.ones((16, 16), np.float32)
    got = _run(device, "float_to_float", ones, ones, 0 * ones, _tiling(16, 16, 16, isBias=0), ones[0])
    np.testing.assert_array_equal(got, 16 * ones)


@pytest.mark.parametrize(("a_count", "b_count"), [(4, 4), (1, 3), (6, 2)])
def test_batches(device, a_count, b_count):
    random = np.random.default_rng(5)
    a, b = small_integers(random, np.float32, a_count, 20, 12), small_integers(random, np.float32, b_count, 12, 24)
    count = max(a_count, b_count)
    bias, c = small_integers(random, np.float32, count, 1, 24), np.zeros((count, 20, 24), np.float32)
    got = _run(device, "normal", a, b, c, _tiling(20, 24, 12), bias, a_count=a_count, b_count=b_count)
    np.testing.assert_array_equal(got, a.repeat(count // a_count, 0) @ b.repeat(count // b_count, 0) + bias)


@pytest.mark.parametrize(("entry", "formula"), [("bsngd", "bsnd,btnd->bnst"), ("sbngd", "sbnd,tbnd->bsnt")])
def test_batches_of_attention_heads(device, entry, formula):
    random = np.random.default_rng(6)
    sizes = {"b": 2, "s": 20, "t": 24, "n": 3, "d": 16}
    q, k = (small_integers(random, np.float32, *(sizes[axis] for axis in axes)) for axes in formula[:9].split(","))
    axes = {"A": {"S": 20, "D": 16}, "B": {"S": 24, "D": 16}, "C": {"S1": 20, "S2": 24}}
    fields = {f"{x}LayoutInfo{axis}": size for x in axes for axis, size in (axes[x] | {"B": 2, "N": 3, "G": 1}).items()}
    expected = np.einsum(formula, q, k)
    got = _run(device, entry, q, k, 0 * expected, _tiling(20, 24, 16, **fields), turns_b=True, a_count=6, b_count=6)
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("by_blocks", [False, True])
def test_vector_cores_keep_operands_and_results_in_their_ub(device, by_blocks):
    random = np.random.default_rng(7)
    a, b = small_integers(random, np.float16, 128, 64), small_integers(random, np.float16, 64, 64)
    got = _run(device, "chained", a, b, np.zeros((128, 64), np.float32), {}, blocks=2, by_blocks=by_blocks)
    np.testing.assert_array_equal(got, _product(np.maximum(_product(a, b), 0), b))


def test_partial_sums(device):
    random = np.random.default_rng(8)
    a, b = small_integers(random, np.float32, 30, 100), small_integers(random, np.float32, 100, 50)
    got = _run(device, "partial_sums", a, b, np.zeros((30, 50), np.float32), _tiling(30, 50, 100, singleCoreK=32))
    np.testing.assert_array_equal(got, a @ b)


def test_a_pair_that_shares_both_operands_gets_one_product(device):
    a = small_integers(np.random.default_rng(9), np.float32, 16, 16)
    np.testing.assert_array_equal(_run(device, "shared_by_pair", a, a, 0 * a, _tiling(16, 16, 16)), a @ a)


def test_past_a_tensors_storage_reads_give_zeros_and_writes_are_dropped(plain_device):
    a, b = np.ones((15, 16), np.float16), np.ones((15, 16), np.float16)
    memory = plain_device.put(np.full((14, 16), 7, np.float32))
    job = {"tiling": _tiling(16, 16, 16)}
    load_text(PRELUDE + SOURCE).half_to_float[1](plain_device.put(a), plain_device.put(b), None, memory, None, job)
    np.testing.assert_array_equal(plain_device.get(memory), np.full((14, 16), 15.0))


@pytest.mark.parametrize(
    ("entry", "tiling", "job", "message"),
    [
        ("float_to_float", _tiling(64, 16, 16), {}, "out of bounds; argument 1 has 1024 bytes"),
        ("float_to_float", _tiling(16, 16, 16, baseM=256, baseK=128), {}, "L0A overflow.*131072 bytes; L0A has 65536"),
        ("float_to_float", _tiling(16, 16, 16, baseM=256, baseN=256), {}, "L0C overflow.*262144 bytes"),
        ("float_to_float", _tiling(16, 16, 16, depthA1=200), {}, "L1 overflow.*819200 bytes"),
        ("float_to_float", _tiling(16, 16, 16, baseM=0), {"by_blocks": True}, "baseM and baseN are 0 and 64"),
        ("normal", _tiling(4, 4, 4), {"a_count": 2, "b_count": 3}, "batchA and batchB are 2 and 3"),
        ("partial_sums", _tiling(16, 16, 16), {"sequential": True}, "the object has no tiling"),
    ],
)
def test_mistakes_are_named(plain_device, entry, tiling, job, message):
    zeros = np.zeros((16, 16), np.float32)
    with pytest.raises(toprope.KernelError, match=message):
        _run(plain_device, entry, zeros, zeros, zeros, tiling, **job)


@needs_ptxas
@pytest.mark.parametrize("ub_is_shared", [True, False])
def test_a_served_matmul_compiles_for_the_gpu(ub_is_shared):
    cubin = load_text(PRELUDE + SOURCE).chained.compile_for_gpu("sm_90a" if ub_is_shared else "sm_80", ub_is_shared)
    assert cubin
