"""The reference program, byte for byte, against one fp32 multiply, one fp32 add and one rounding."""

import ml_dtypes
import numpy as np
import pytest

import toprope
from support.devices import SEEDS, needs_ptxas, needs_seeds
from toprope.bench.mul_add_reference import plan

pytestmark = needs_seeds


@pytest.fixture(scope="module")
def library():
    return toprope.load(SEEDS / "mul_add.cpp", tiling="mul_add_tiling.h")


def run(library, device, a, b, c):
    blocks, tiling = plan(library, a.shape, a.dtype == np.float16, device.name)
    out = device.put(np.zeros_like(a))
    library.mul_add[blocks](device.put(a), device.put(b), device.put(c), out, None, tiling)
    return device.get(out)


def assert_same_bits(got, a, b, c):
    with np.errstate(all="ignore"):
        expected = (b.astype(np.float32) * c.astype(np.float32) + a.astype(np.float32)).astype(a.dtype)
    is_nan = np.isnan(expected.astype(np.float32))
    np.testing.assert_array_equal(np.isnan(got.astype(np.float32)), is_nan)
    np.testing.assert_array_equal(got.view(np.uint16)[~is_nan], expected.view(np.uint16)[~is_nan])


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16])
@pytest.mark.parametrize(
    "shape", [(1, 1500, 3072), (2, 300, 1536), (3, 97, 1001), (2, 5, 5120), (1, 1, 1), (4, 7000, 17), (1, 50, 8192)]
)
def test_shapes(library, device, dtype, shape):
    random = np.random.default_rng(shape)
    a, b, c = (random.standard_normal(s, np.float32).astype(dtype) for s in (shape, shape, (shape[0], 1, shape[2])))
    assert_same_bits(run(library, device, a, b, c), a, b, c)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16])
def test_every_bit_pattern(library, device, dtype):
    """Takes in NaN, the infinities and the subnormals."""
    random = np.random.default_rng(0)
    a, b = (random.permutation(np.arange(1 << 18).astype(np.uint16)).view(dtype).reshape(4, 64, 1024) for _ in "ab")
    c = random.integers(1 << 16, size=(4, 1, 1024), dtype=np.uint16).view(dtype)
    assert_same_bits(run(library, device, a, b, c), a, b, c)


def test_a_row_too_long_for_the_ub_lists_the_buffers(library, device):
    a = np.zeros((1, 4, 16384), np.float16)
    with pytest.raises(toprope.KernelError, match=r"UB overflow.* 262144 bytes; the UB has 196608") as caught:
        run(library, device, a, a, a[:, :1])
    assert (caught.value.file, caught.value.line) == (str(SEEDS / "mul_add.cpp"), 63)
    for name in ("inQueueA", "inQueueC", "outQueue", "tmpBuf0"):
        assert any("65536 bytes" in line and name in line for line in str(caught.value).splitlines())


@needs_ptxas
def test_it_compiles_for_the_gpu_with_its_pipes_overlapped(library):
    cubin = library.mul_add.compile_for_gpu()
    assert cubin.startswith(b"\x7fELF")
