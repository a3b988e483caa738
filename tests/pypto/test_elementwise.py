"""Element-wise operations and casts against torch, on whole, ragged, overhanging and empty views."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from support.pypto_kernels import OnViews, run_builder
from toprope.compat import pypto

SHAPE = (11, 21)


def named_alike(names, operands):
    def call(module, name):
        return lambda *inputs: getattr(module, name)(*(inputs[i] for i in operands))

    return {name: (call(pypto, name), call(torch, name)) for name in names.split()}


def spelled_alike(**formulas):
    return {name: (formula, formula) for name, formula in formulas.items()}


def test_functions_of_floats(device):
    anywhere = "abs neg exp exp2 expm1 sin cos tan sinh cosh tanh asinh atan erf erfc sigmoid relu sign signbit"
    cases = named_alike(f"{anywhere} ceil floor trunc round reciprocal", [0])
    cases |= named_alike("sqrt rsqrt log log2 log10 log1p acosh asin acos atanh isnan isfinite", [1])
    cases |= named_alike("add sub mul div maximum minimum pow fmod remainder atan2 hypot copysign", [0, 1])
    cases |= named_alike("eq ne lt le gt ge logical_and logical_or logical_xor", [0, 1])
    cases |= spelled_alike(
        reflected=lambda x, y: (2 - x) * 3 + 1.5 / (y + 4) - x**2,
        comparisons=lambda x, y: (x > 0.5) & ~(y <= x) | (x == y),
    )
    cases |= {
        "cbrt": (lambda x, y: pypto.cbrt(x), lambda x, y: torch.from_numpy(np.cbrt(x.numpy()))),
        "//": (lambda x, y: x // 0.25, lambda x, y: (x / 0.25).floor()),
        "decimals": (lambda x, y: pypto.round(x, 1), lambda x, y: x.round(decimals=1)),
        "base": (lambda x, y: pypto.log(y, pypto.LogBaseType.LOG_2), lambda x, y: y.log2()),
        "alpha": (lambda x, y: pypto.sub(x, y, alpha=0.5), lambda x, y: x - 0.5 * y),
        "lrelu": (lambda x, y: pypto.lrelu(x, 0.2), lambda x, y: F.leaky_relu(x, 0.2)),
        "prelu": (
            lambda x, y: pypto.prelu(x, pypto.arange(16.0)),
            lambda x, y: x.where(x > 0, x * torch.arange(x.shape[1])),
        ),
        "clip": (lambda x, y: pypto.clip(x, -0.5, y), lambda x, y: x.clamp(min=-0.5).minimum(y)),
        "where": (lambda x, y: pypto.where(x > y, x, 2.0), lambda x, y: x.where(x > y, 2.0)),
        "exp_dif": (pypto.expand_exp_dif, lambda x, y: (x - y).exp()),
        "axpy_": (lambda x, y: pypto.axpy_(pypto.clone(x), y, 3.0), lambda x, y: x + 3 * y),
        "fill_": (lambda x, y: pypto.clone(x).fill_(2.0), lambda x, y: torch.full_like(x, 2)),
        "logical_not": (lambda x, y: pypto.logical_not(x > 0), lambda x, y: x <= 0),
    }
    x, y = torch.randn(SHAPE), torch.rand(SHAPE) * 2
    y[0, :4] = torch.tensor([float("nan"), float("inf"), 0, x[0, 3]])
    OnViews(cases, tolerance=2e-5).check(device, x, y)


def test_functions_of_integers(device):
    cases = named_alike("add sub mul div gcd remainder fmod maximum minimum bitwise_and bitwise_or bitwise_xor", [0, 1])
    cases |= named_alike("abs neg sign relu bitwise_not", [0])
    cases |= {
        "floor_div": (pypto.floor_div, lambda x, y: x // y),
        "ceil_div": (pypto.ceil_div, lambda x, y: -(-x // y)),
        "left": (lambda x, y: pypto.bitwise_left_shift(x, y & 7), lambda x, y: x << (y & 7)),
        "right": (lambda x, y: pypto.bitwise_right_shift(x, 3), lambda x, y: x >> 3),
        "pow": (lambda x, y: pypto.pow(y, x & 3), lambda x, y: y ** (x & 3)),
        "pad": (
            lambda x, y: pypto.pad(x, [0, 1], value=pypto.Element(pypto.DT_INT16, 3)),
            lambda x, y: F.pad(x, (0, 1), value=3),
        ),
        "narrowed": (lambda x, y: x + (65536 + 5), lambda x, y: x + 5),
    }
    x, y = torch.randint(-900, 900, SHAPE).short(), torch.randint(-20, 20, SHAPE).short()
    OnViews(cases).check(device, x, y.masked_fill(y == 0, 7))


def neighbour(x, dtype, mode):
    """Rounds by looking at both neighbours in a sorted list of every finite value."""
    values = torch.arange(-32768, 32768).short().view(dtype).double()
    values = values[values.isfinite()].unique()
    exact = x.double().contiguous()
    low, high = values[torch.searchsorted(values, exact, right=True) - 1], values[torch.searchsorted(values, exact)]
    is_high = {
        "FLOOR": exact != exact,
        "CEIL": exact == exact,
        "TRUNC": exact < 0,
        "ROUND": (high - exact < exact - low) | ((high - exact == exact - low) & (exact > 0)),
        "ODD": high.to(dtype).view(torch.int16) % 2 == 1,
    }
    return high.where(is_high[mode], low)


def test_casts(device):
    def cast(dtype, mode="NONE", saturation="OFF"):
        return lambda x: pypto.cast(x, dtype, pypto.CastMode[f"CAST_{mode}"], pypto.SaturationMode[saturation])

    cases = {
        "default": (cast(pypto.DT_INT32), torch.trunc),
        "rint": (cast(pypto.DT_INT32, "RINT"), torch.round),
        "away": (cast(pypto.DT_INT32, "ROUND"), lambda x: (x.abs() + 0.5).floor() * x.sign()),
        "floor": (cast(pypto.DT_INT16, "FLOOR"), torch.floor),
        "wraps": (cast(pypto.DT_INT8), lambda x: x.int().to(torch.int8)),
        "saturates": (cast(pypto.DT_INT8, "NONE", "ON"), lambda x: x.clamp(-128, 127).trunc()),
        "half": (cast(pypto.DT_FP16), torch.Tensor.half),
        "bfloat16": (cast(pypto.DT_BF16, "RINT"), torch.Tensor.bfloat16),
        "fp8": (cast(pypto.DT_FP8E4M3, "NONE", "ON"), lambda x: x.clamp(-448, 448).to(torch.float8_e4m3fn).float()),
        "odd": (cast(pypto.DT_FP16, "ODD"), lambda x: neighbour(x, torch.float16, "ODD")),
        "bytes": (
            lambda x: pypto.view(x, dtype=pypto.DT_INT16),
            lambda x: x.contiguous().view(-1).view(torch.int16).view(len(x), 2 * x.shape[1]),
        ),
        "and back": (lambda x: pypto.view(pypto.view(x, dtype=pypto.DT_UINT8), dtype=pypto.DT_FP32), lambda x: x),
        "quantize": (
            lambda x: pypto.quantize(x, pypto.arange(8.0) * 0.25, pypto.DT_INT8, -1),
            lambda x: (x * torch.arange(len(x))[:, None] * 0.25).round().clamp(-128, 127),
        ),
        "dequantize": (
            lambda x: pypto.dequantize(
                pypto.cast(x, pypto.DT_INT16), pypto.arange(16.0), pypto.DT_FP32, -2, pypto.ones(16)
            ),
            lambda x: (x.trunc() - 1) * torch.arange(x.shape[1]),
        ),
    }
    for mode in ("FLOOR", "CEIL", "TRUNC", "ROUND"):
        cases[mode] = (cast(pypto.DT_BF16, mode), lambda x, mode=mode: neighbour(x, torch.bfloat16, mode))
    x = torch.randn(SHAPE) * 200
    x[0, :6] = torch.tensor([0.5, -2.5, 257, -257, 300, 1.00390625])
    OnViews(cases, tolerance=0).check(device, x)


@pytest.mark.parametrize(("dtype", "chained"), [(torch.bfloat16, True), (torch.float16, False)])
def test_only_bfloat16_chains_round_once(device, dtype, chained):
    def body(x, y, out):
        out[:] = (x * y + x) / y

    x, y = torch.randn(256).to(dtype), (torch.rand(256) + 1).to(dtype)
    expected = ((x.float() * y + x) / y).to(dtype) if chained else (x * y + x) / y
    assert torch.equal(run_builder(device, body, x, y, torch.empty_like(x))[2], expected)


def test_random_numbers(device):
    def body(first, uniform, normal):
        first[:] = pypto.uniform([4], [0], [0, 0], [1], pypto.DT_FP32)
        uniform[:] = pypto.uniform([64, 64], [1234], [0, 1], [1], pypto.DT_FP32)
        normal[:] = pypto.normal([64, 64], [1234], [0, 1], [1], pypto.DT_FP32)

    first, uniform, normal = run_builder(device, body, torch.empty(4), torch.empty(64, 64), torch.empty(64, 64))
    # Random123's known answer for Philox4x32-10 with a zero key and counter.
    words = torch.tensor([0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])
    assert torch.equal(first, (words % 2**23) / 2**23)
    assert abs(uniform.mean() - 0.5) < 0.02 and abs(normal.mean()) < 0.05 and abs(normal.std() - 1) < 0.05
