"""The cube's own instructions: layouts on the way in, Mmad, and Fixpipe on the way out."""

import ml_dtypes
import numpy as np
import pytest

import toprope
from support.ascendc import CXX_TYPES, PRELUDE, load_text
from support.devices import needs_ptxas
from support.matrices import from_nz, quantisation_word, small_integers, to_nz

SOURCE = """
template <HardEvent kEvent>
__aicore__ inline void Order() { SetFlag<kEvent>(0); WaitFlag<kEvent>(0); }

struct Job {
  int32_t m, n, k, passes;
  bool b_is_transposed, has_bias, relu, atomic, nz, split;
  int32_t mode;
  uint64_t scale;
};

template <class T, class Sum, class Bias, class Out>
__aicore__ inline void Multiply(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR scales, GM_ADDR c, const Job& job) {
  constexpr int32_t c0 = 32 / sizeof(T), fractal = 16 * c0, side = c0 > 16 ? c0 : 16;
  const int32_t m = job.m, n = job.n, k = job.k;
  const int32_t m1 = (m + 15) / 16, n1 = (n + 15) / 16, k1 = (k + c0 - 1) / c0;
  LocalTensor<T> a1(TPosition::A1, 0, 0), b1(TPosition::B1, 128 << 10, 0);
  LocalTensor<T> a2(TPosition::A2, 0, 0), b2(TPosition::B2, 0, 0);
  LocalTensor<Bias> bias1(TPosition::C1, 256 << 10, 0);
  LocalTensor<uint64_t> scales1(TPosition::C1, 300 << 10, 0);
  LocalTensor<Sum> bias2(TPosition::C2, 64, 0), sums(TPosition::CO1, 1024, 0);

  DataCopy(a1, At<T>(a), Nd2NzParams{1, m, k, 0, k, m == 1 ? 1 : 16 * m1, 1, 0});
  if (job.b_is_transposed) {
    DataCopy(b1, At<T>(b), Nd2NzParams{1, n, k, 0, k, 16 * n1, 1, 0});
  } else {
    // In squares, a band of rows at a time.
    DataCopy(b1, At<T>(b), Nd2NzParams{k / side, side, n, side * n, n, side, 1, side * n});
  }
  if (job.has_bias) DataCopy(bias1, At<Bias>(bias), 256);
  if (scales != nullptr) DataCopy(scales1, At<uint64_t>(scales), 256);
  Order<HardEvent::MTE2_MTE1>();

  for (int32_t i = 0; i < m1; ++i) {
    const int32_t count = m == 1 ? (k1 + 15) / 16 : k1;
    LoadData(a2[i * k1 * fractal], a1, LoadData2DParams{i, count, m1, 0, 0, false, 0});
  }
  if (job.b_is_transposed) {
    LoadData(b2, b1, LoadData2DParams{0, k1 * n1, 1, 0, 0, false, 0});
  }
  for (int32_t i = 0; i < k / side && !job.b_is_transposed; ++i) {
    const int32_t across = n / side;
    if (sizeof(T) == 2 && i % 2 == 0) {
      LoadData(b2[i * side * n], b1, LoadData2DParams{i * across, across, 1, 0, 0, true, 0});
    } else {
      LoadDataWithTranspose(b2[i * side * n], b1, {i * across, across, 1, sizeof(T) == 1, sizeof(T) == 4 ? n1 - 1 : 0});
    }
  }
  if (job.has_bias) DataCopy(bias2, bias1, DataCopyParams{1, (n * sizeof(Bias) + 63) / 64, 0, 0});
  Order<HardEvent::MTE1_M>();

  MmadParams shape{m, n, k, 0, false, !job.has_bias};
  job.has_bias ? Mmad(sums, a2, b2, bias2, shape) : Mmad(sums, a2, b2, shape);
  shape.cmatrixInitVal = false;
  for (int32_t pass = 1; pass < job.passes; ++pass) Mmad(sums, a2, b2, shape);
  Order<HardEvent::M_FIX>();

  FixpipeParamsV220 out(n, m, 16 * m1, n, job.relu, static_cast<QuantMode_t>(job.mode), job.scale, 1, 0, 0, 0);
  if (job.atomic) SetAtomicAdd<Out>();
  if (job.nz) {
    out.isChannelSplit = job.split;
    out.dstStride = 16 * m1 * (sizeof(Out) == 4 && !job.split ? 2 : 1);
    Fixpipe<Out, Sum, CFG_NZ>(At<Out>(c), sums, out);
  } else if (scales != nullptr) {
    Fixpipe(At<Out>(c), sums, scales1, out);
  } else {
    Fixpipe(At<Out>(c), sums, out);
  }
  SetAtomicNone();
}

#define ENTRY(T, Sum, Bias, Out)                                                                        \\
  extern "C" __global__ __aicore__ void T##_to_##Out(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR scales, \\
                                                     GM_ADDR c, Job job) {                               \\
    Multiply<T, Sum, Bias, Out>(a, b, bias, scales, c, job);                                             \\
  }
ENTRY(half, float, half, float)
ENTRY(half, float, float, half)
ENTRY(bfloat16_t, float, float, bfloat16_t)
ENTRY(float, float, float, float)
ENTRY(int8_t, int32_t, int32_t, int32_t)
ENTRY(int8_t, int32_t, int32_t, half)
ENTRY(int8_t, int32_t, int32_t, int8_t)

// Two products go through L1 on their way out, and the second's operands come straight from global memory.
extern "C" __global__ __cube__ void side_roads(GM_ADDR fractals, GM_ADDR out, int32_t mistake) {
  LocalTensor<half> l1(TPosition::A1, 0, 0), a2(TPosition::A2, 0, 0), b2(TPosition::B2, 0, 0);
  LocalTensor<float> sums(TPosition::CO1, 0, 0);
  InitConstValue(a2, {2, 1, 1, 3});
  Order<HardEvent::MTE1_M>();
  LoadData(a2[256], At<half>(fractals), LoadData2DParams{1, 1, 1, 0, 0, false, 0});
  LoadData(b2, At<half>(fractals), LoadData2DParams{0, 1, 1, 0, 0, false, 0});
  Order<HardEvent::MTE2_M>();
  MmadParams shape{16, 16, 16, 3, false, true};
  if (mistake == 1) Mmad(sums, l1, b2, shape);
  if (mistake == 2) Mmad(sums, a2, b2, MmadParams{1024, 64, 16, 0, false, true});
  if (mistake == 3) Fixpipe(At<half>(out), sums, FixpipeParamsV220(16, 16, 16, 16, false));
  if (mistake == 4) Fixpipe(At<float>(out), sums, FixpipeParamsV220(16, 64, 64, 16, false));
  for (int32_t i = 0; i < 3; ++i) Mmad(sums[256 * i], a2[256 * i], b2, shape);
  SetFixpipeNz2ndFlag(3, 1, 256);
  DataCopyCO12DstParams all(16, 16, 16, 16, F322F16, 0, false, true);
  all.unitFlag = 3;
  DataCopy(l1, sums, all);
  Order<HardEvent::FIX_MTE3>();
  DataCopy(At<half>(out), l1, 768);
}

// The same steps as raw intrinsics, on pointers that are made from offsets. A vector core then sums each row.
extern "C" __global__ __aicore__ void raw(GM_ADDR operands, GM_ADDR product, GM_ADDR sums) {
#ifdef __DAV_C220_CUBE__
  auto* l1 = reinterpret_cast<__cbuf__ half*>(uintptr_t{4096});
  auto* a = reinterpret_cast<__ca__ half*>(uintptr_t{0});
  auto* b = reinterpret_cast<__cb__ half*>(uintptr_t{512});
  auto* c = reinterpret_cast<__cc__ float*>(uintptr_t{1024});
  copy_gm_to_cbuf_multi_nd2nz_b16(l1, (__gm__ half*)operands, 0, 2, 16, 16, 256, 16, 16, 1, 256);
  Order<HardEvent::MTE2_MTE1>();
  load_cbuf_to_ca(a, l1, 0, 1, 1, 0, 0, false, inc);
  load_cbuf_to_cb_transpose(b, l1, 1, 1, 1, 0, inc, 0);
  Order<HardEvent::MTE1_M>();
  mad(c, a, b, 16, 16, 16, 3, false, false, true);
  set_nd_para(1);
  copy_matrix_cc_to_gm((__gm__ float*)product, c, 0, 16, 16, 16, 16, 3, NoQuant, 0, false, true);
  ffts_cross_core_sync(PIPE_FIX, 1 | 2 << 4 | 5 << 8);
#else
  auto* rows = reinterpret_cast<__ubuf__ float*>(uintptr_t{256});
  wait_flag_dev(5);
  copy_gm_to_ubuf(rows, (__gm__ float*)product + get_subblockid() * 128, 0, 1, 16, 0, 0);
  pipe_barrier(PIPE_ALL);
  rows[0] += 100;
  set_vector_mask(0, 0xffff);
  vcadd(rows + 128, rows, 8, 1, 1, 2, false);
  vcmax(rows + 136, rows, 8, 1, 1, 2, ONLY_VALUE);
  vbrcb((__ubuf__ uint32_t*)rows, (__ubuf__ uint32_t*)rows + 128, 1, 8, 2);
  pipe_barrier(PIPE_ALL);
  copy_ubuf_to_gm((__gm__ float*)sums + get_subblockid() * 128, rows, 0, 1, 16, 0, 0);
#endif
}

// Rows to panels and back, through the UB.
extern "C" __global__ __aicore__ void round_trip(GM_ADDR in, GM_ADDR panels, GM_ADDR out, int32_t count, int32_t lines,
                                                 int32_t places, int32_t pitch, int32_t line_stride) {
  LocalTensor<half> ub(TPosition::VECIN, 0, 0);
  const int32_t tall = 32 * line_stride, size = tall * 64;
  Duplicate(ub, 9, count * size);
  Order<HardEvent::V_MTE2>();
  DataCopy(ub, At<half>(in), Nd2NzParams{count, lines, places, lines * pitch, pitch, tall, line_stride, size});
  Order<HardEvent::MTE2_MTE3>();
  DataCopy(At<half>(panels), ub, count * size);
  if (line_stride == 1) DataCopy(At<half>(out), ub, Nz2NdParamsFull{count, lines, places, size / 256, tall, 64, 2048});
}
"""

F322F16, F322BF16, DEQF16, VDEQF16, REQ8, VREQ8 = 1, 2, 3, 4, 7, 8


def _multiply(device, source, target, a, b, c, bias=None, scales=None, **job):
    job = {"m": len(a), "k": a.shape[1], "n": b.shape[1], "passes": 1, "has_bias": bias is not None} | job
    tensors = [a, b.T if job.get("b_is_transposed") else b, bias, scales, c]
    tensors = [None if tensor is None else device.put(tensor) for tensor in tensors]
    load_text(PRELUDE + SOURCE)[f"{source}_to_{target}"][1](*tensors, job)
    return device.get(tensors[-1])


@pytest.mark.parametrize(
    ("source", "bias_type", "target", "mode"),
    [
        ("half", np.float16, "float", 0),
        ("half", np.float32, "half", F322F16),
        ("bfloat16_t", np.float32, "bfloat16_t", F322BF16),
        ("float", np.float32, "float", 0),
        ("int8_t", np.int32, "int32_t", 0),
    ],
)
def test_products_of_any_size(device, source, bias_type, target, mode):
    random = np.random.default_rng(1)
    for turn in range(24):
        m, n, k = (int(size) for size in random.integers(1, [150, 150, 90]))
        m = 1 if turn == 0 else m
        is_transposed = turn % 2 == 0
        if not is_transposed:
            n, k = -(-n // 32) * 32, -(-k // 32) * 32
        a, b = small_integers(random, CXX_TYPES[source], m, k), small_integers(random, CXX_TYPES[source], k, n)
        bias = small_integers(random, bias_type, 256) if turn % 3 == 0 else None
        passes, relu, atomic = int(random.integers(1, 4)), turn % 4 == 1, turn % 5 == 2
        c = small_integers(random, CXX_TYPES[target], m, n)
        job = {"b_is_transposed": is_transposed, "passes": passes, "relu": relu, "atomic": atomic, "mode": mode}
        sums = passes * (a.astype(np.float64) @ b.astype(np.float64)) + (0 if bias is None else bias[:n])
        expected = (np.maximum(sums, 0) if relu else sums).astype(c.dtype)
        got = _multiply(device, source, target, a, b, c, bias, **job)
        np.testing.assert_array_equal(got, expected + c if atomic else expected, err_msg=f"{m, n, k, job}")


@pytest.mark.parametrize(
    ("source", "target", "width", "job"),
    [
        ("half", "float", 16, {}),
        ("half", "float", 8, {"split": True}),
        ("half", "half", 16, {"mode": F322F16}),
        ("int8_t", "int8_t", 32, {"mode": REQ8, "scale": quantisation_word(1.0)}),
    ],
)
def test_results_in_nz(device, source, target, width, job):
    random = np.random.default_rng(2)
    a, b = (random.integers(-1, 2, shape).astype(CXX_TYPES[source]) for shape in ((48, 32), (32, 64)))
    got = _multiply(device, source, target, a, b, np.zeros(48 * 64, CXX_TYPES[target]), nz=True, **job)
    np.testing.assert_array_equal(from_nz(got, 48, 64, width), a.astype(np.float64) @ b)


@pytest.mark.parametrize(("target", "mode"), [("half", DEQF16), ("half", VDEQF16), ("int8_t", REQ8), ("int8_t", VREQ8)])
def test_quantised_results(device, target, mode):
    random = np.random.default_rng(3)
    a, b = small_integers(random, np.int8, 20, 64), small_integers(random, np.int8, 64, 32)
    is_vector = mode in (VDEQF16, VREQ8)
    scales = random.integers(1, 64, 256 if is_vector else 1) / 16
    offsets = random.integers(-20, 20, len(scales))
    words = np.array([quantisation_word(*pair) for pair in zip(scales, offsets, strict=True)], np.int64)
    c = np.zeros((20, 32), CXX_TYPES[target])
    got = _multiply(
        device, "int8_t", target, a, b, c, None, words if is_vector else None, mode=mode, scale=int(words[0])
    )
    scaled = (a.astype(np.float64) @ b) * scales[:32]
    expected = scaled if target == "half" else np.clip(np.rint(scaled) + offsets[:32], -128, 127)
    np.testing.assert_array_equal(got, expected.astype(c.dtype))


def test_sums_are_kept_in_float(device):
    random = np.random.default_rng(4)
    a, b = (random.standard_normal(shape).astype(ml_dtypes.bfloat16) for shape in ((32, 512), (512, 32)))
    got = _multiply(device, "bfloat16_t", "bfloat16_t", a, b, np.zeros_like(a[:, :32]), mode=F322BF16)
    expected = a.astype(np.float64) @ b.astype(np.float64)
    np.testing.assert_allclose(got.astype(np.float64), expected, rtol=2**-8, atol=1e-4)


def test_constants_direct_loads_unit_flags_and_results_in_l1(device):
    b_transposed, a = fractals = small_integers(np.random.default_rng(5), np.float16, 2, 16, 16)
    out = device.put(np.zeros((3, 16, 16), np.float16))
    load_text(PRELUDE + SOURCE).side_roads[1](device.put(fractals), out, 0)
    threes = np.full_like(a, 3)
    np.testing.assert_array_equal(device.get(out), np.stack([threes, a, threes]) @ b_transposed.T)


def test_raw_intrinsics(device):
    a, b = operands = small_integers(np.random.default_rng(7), np.float16, 2, 16, 16)
    product, out = (device.put(np.zeros((2, 2, 8, 8), np.float32)) for _ in range(2))
    load_text(PRELUDE + SOURCE).raw[1](device.put(operands), product, out)
    rows = (a.astype(np.float32) @ b).reshape(2, 8, 16)
    rows[:, 0, 0] += 100
    expected = np.stack([rows.sum(2), rows.max(2)], 1)
    np.testing.assert_array_equal(device.get(out), expected[..., None].repeat(8, 3))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (1, "Mmad.*left operand must be in A2"),
        (2, "Mmad.*bytes 0 to 262144 are out of bounds.*131072"),
        (3, "Fixpipe.*quantPre does not convert"),
        (4, "Fixpipe.*bytes 0 to 4096 are out of bounds; argument 2 has 1536"),
    ],
)
def test_mistakes_are_named(plain_device, mistake, message):
    out = plain_device.put(np.zeros(768, np.float16))
    with pytest.raises(toprope.KernelError, match=message):
        load_text(PRELUDE + SOURCE).side_roads[1](plain_device.put(np.zeros(512, np.float16)), out, mistake)
        plain_device.get(out)


@pytest.mark.parametrize(
    ("count", "lines", "places", "pitch", "line_stride"), [(1, 32, 64, 64, 1), (3, 7, 37, 41, 1), (2, 5, 48, 50, 2)]
)
def test_rows_to_panels_and_back(device, count, lines, places, pitch, line_stride):
    source = small_integers(np.random.default_rng(6), np.float16, count, lines, pitch)
    expected = np.full((count, 32 * line_stride, 64), 9, np.float16)
    panels, out = device.put(np.zeros_like(expected)), device.put(np.zeros((count, 32, 64), np.float16))
    load_text(PRELUDE + SOURCE).round_trip[1](device.put(source), panels, out, count, lines, places, pitch, line_stride)
    expected[:, : lines * line_stride : line_stride, : -(-places // 16) * 16] = 0
    expected[:, : lines * line_stride : line_stride, :places] = source[:, :, :places]
    np.testing.assert_array_equal(device.get(panels).ravel(), np.concatenate([to_nz(x, 16) for x in expected]))
    if line_stride == 1:
        padding = ((0, 0), (0, 32 - lines), (0, 64 - places))
        np.testing.assert_array_equal(device.get(out), np.pad(source[:, :, :places], padding))


@needs_ptxas
def test_a_cube_kernel_compiles_for_the_gpu():
    cubin = load_text(PRELUDE + SOURCE).half_to_float.compile_for_gpu()
    assert cubin
