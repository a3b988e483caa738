"""Operators, promotion, conversions and the math library, against numpy and Python's `math`."""

import math

import numpy as np
from ml_dtypes import bfloat16

from support.triton_kernels import assert_results, compute, tl

libdevice = tl.extra.cann.libdevice


def test_integer_operators_follow_c(device, rng):
    x = rng.integers(-100, 100, 37).astype(np.int32)
    y = (rng.integers(1, 9, 37) * rng.choice([-1, 1], 37)).astype(np.int32)
    actual = compute(
        device,
        lambda x, y: {
            "quotient": x // y,
            "remainder": x % y,
            "ratio": x / y,
            "reflected": 1000 // y - x,
            "bits": ~x & y | x ^ 5,
            "shifts": (x << 3) + (x >> 2),
            "unsigned shift": x.to(tl.uint32) >> 28,
            "mixed": x.to(tl.uint32) + y,
            "narrow": x.to(tl.int8) * 7,
            "order": (x < y) | (x == 3),
            "cdiv": tl.cdiv(tl.abs(x), tl.abs(y)),
            "high": tl.umulhi(x, y),
            "power": libdevice.pow(x, tl.abs(y)),
        },
        x,
        y,
    )
    expected = {
        "quotient": np.trunc(x / y).astype(np.int32),
        "remainder": np.fmod(x, y),
        "ratio": np.float32(x) / np.float32(y),
        "reflected": np.trunc(1000 / y).astype(np.int32) - x,
        "bits": ~x & y | x ^ 5,
        "shifts": x * 8 + x // 4,
        "unsigned shift": x.view(np.uint32) >> 28,
        "mixed": (x + y).view(np.uint32),
        "narrow": (x * 7).astype(np.int8),
        "order": (x < y) | (x == 3),
        "cdiv": np.ceil(abs(x) / abs(y)).astype(np.int32),
        "high": (x.view(np.uint32).astype(np.uint64) * y.view(np.uint32) >> np.uint64(32)).astype(np.int32),
        "power": x ** abs(y),
    }
    assert_results(actual, expected)


def test_floats_promote_as_in_triton(device, rng):
    h, b = rng.normal(size=37).astype(np.float16), rng.normal(size=37).astype(bfloat16)
    actual = compute(
        device,
        lambda h, b: {
            "number yields": h * 0.3,
            "tensor does not": h * tl.to_tensor(0.3),
            "division widens": h / 3.0,
            "bf16": b * b + b,
            "bf16 and int": b + tl.arange(0, 37),
            "maximum": tl.maximum(b, b * 2),
            "where": tl.where(h > 0, h, -1.0),
            "int and number": tl.arange(0, 37) * 0.5,
        },
        h,
        b,
    )
    expected = {
        "number yields": h * np.float16(0.3),
        "tensor does not": np.float32(h) * np.float32(0.3),
        "division widens": np.float32(h) / np.float32(3),
        "bf16": b * b + b,
        "bf16 and int": np.float32(b) + np.arange(37, dtype=np.float32),
        "maximum": np.maximum(np.float32(b), np.float32(b) * 2),
        "where": np.where(h > 0, h, np.float16(-1)),
        "int and number": np.arange(37, dtype=np.float32) / 2,
    }
    assert_results(actual, expected)


def test_conversions(device):
    x = np.float32([300.7, -300.7, 1.0009, -1.0009, 70000, 0, 0.5])
    flags = np.array([True, False, True])
    actual = compute(
        device,
        lambda x, flags: {
            "wraps": x.to(tl.int32).to(tl.int8),
            "saturates": x.to(tl.int8, overflow_mode="saturate"),
            "saturates wide": (x * 1e7).to(tl.uint32, overflow_mode="saturate") >> 16,
            "unsigned": tl.cast(x.to(tl.int32), tl.uint8, overflow_mode="saturate"),
            "toward zero": x.to(tl.float16, fp_downcast_rounding="rtz"),
            "bits": x.to(tl.int32, bitcast=True),
            "truth": x.to(tl.int1),
            "loaded bool": flags + flags,
            "inverted bool": ~flags,
        },
        x,
        flags,
    )
    expected = {
        "wraps": np.int8([44, -44, 1, -1, 112, 0, 0]),
        "saturates": np.int8([127, -128, 1, -1, 127, 0, 0]),
        "saturates wide": np.uint32([45883, 0, 152, 0, 65535, 0, 76]),
        "unsigned": np.uint8([255, 0, 1, 0, 255, 0, 0]),
        "toward zero": np.float16([300.5, -300.5, 1, -1, 65504, 0, 0.5]),
        "bits": x.view(np.int32),
        "truth": x != 0,
        "loaded bool": np.int8([2, 0, 2]),
        "inverted bool": ~flags,
    }
    assert_results(actual, expected)


def test_math_library(device, rng):
    names = "exp log log2 log10 log1p expm1 sqrt sin cos tan asin acos atan sinh cosh tanh asinh atanh erf erfc gamma"
    references = {name: getattr(math, name) for name in [*names.split(), "lgamma", "floor", "ceil", "trunc"]}
    references |= {"rsqrt": lambda x: x**-0.5, "exp2": lambda x: 2**x, "reciprocal": lambda x: 1 / x, "rint": round}
    x = rng.uniform(0.05, 0.95, 21).astype(np.float32)
    actual = compute(device, lambda x: {name: getattr(libdevice, name)(x) for name in references}, x)
    assert_results(actual, {name: np.float32([f(float(v)) for v in x]) for name, f in references.items()}, 2e-6)


def test_composite_functions(device):
    x = np.float32([0, -0.0, 1e-40, 0.75, -3, 19, 25, 65504, np.inf, np.nan])
    y = np.float32([1, -1, 0, 0.75, 5, -2, 3, 0, 1, 2])
    actual = compute(
        device,
        lambda x, y: {
            "isnan": libdevice.isnan(x),
            "isinf": libdevice.isinf(x),
            "finite": libdevice.isfinited(x),
            "signbit": libdevice.signbit(x),
            "relu": libdevice.relu(x),
            "ldexp": libdevice.ldexp(x, y.to(tl.int32) * 9),
            "ilogb": libdevice.ilogb(x),
            "next half": libdevice.nextafter(x.to(tl.float16), y.to(tl.float16)).to(tl.int16, bitcast=True) * (x == x),
            "i0": libdevice.cyl_bessel_i0(tl.minimum(x, 80.0)),
            "sigmoid": tl.sigmoid(y),
            "clamp": tl.clamp(x, -1, 1),
            "keeps nan": tl.maximum(x, y, tl.PropagateNan.ALL),
        },
        x,
        y,
    )
    expected = {
        "isnan": np.isnan(x),
        "isinf": np.isinf(x),
        "finite": np.isfinite(x),
        "signbit": np.signbit(x),
        "relu": np.maximum(x, 0),
        "ldexp": np.ldexp(x, np.int32(y) * 9),
        "ilogb": np.int32([-(2**31), -(2**31), -133, -1, 1, 4, 4, 15, 2**31 - 1, -(2**31)]),
        "next half": np.nextafter(np.float16(x), np.float16(y)).view(np.int16) * (x == x),
        "i0": np.float32(np.i0(np.fmin(np.float64(x), 80))),
        "sigmoid": 1 / (1 + np.exp(-y)),
        "clamp": np.fmin(np.fmax(x, -1), 1),
        "keeps nan": np.maximum(x, y),
    }
    assert_results(actual, expected, 1e-6)


def test_random_numbers(device):
    def draw():
        offsets = tl.arange(0, 4096)
        words = tl.philox(0x299F31D0_A4093822, 0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344)
        return {"uniform": tl.rand(7, offsets), "normal": tl.randn(7, offsets), **dict(enumerate(words))}

    actual = compute(device, draw)
    # The known-answer vector that the authors of Philox publish with Random123.
    assert [actual[i] for i in range(4)] == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]
    assert 0 <= actual["uniform"].min() < actual["uniform"].max() < 1
    moments = [actual["uniform"].mean(), actual["uniform"].var(), actual["normal"].mean(), actual["normal"].std()]
    np.testing.assert_allclose(moments, [1 / 2, 1 / 12, 0, 1], atol=0.05)


def test_dtypes_compare_by_identity_too(device):
    def body(x):
        kinds = [(x.dtype, tl.float16), ((x / 2).dtype, tl.float32), (tl.get_int_dtype(8, signed=False), tl.uint8)]
        return {"same": tl.to_tensor(all(actual is expected for actual, expected in kinds))}

    assert compute(device, body, np.ones(2, np.float16))["same"]
