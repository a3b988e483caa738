"""Cast in every rounding mode, against exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest

from support.ascendc import (
    CXX_TYPES,
    IMAGE_BYTES,
    Statements,
    assert_same_image,
    positions,
    random_image,
    random_mask,
)
from support.devices import needs_ptxas

MODES = ["NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"]
PAIRS = [
    ("float", "half"),
    ("float", "bfloat16_t"),
    ("float", "float"),
    ("float", "int16_t"),
    ("float", "int32_t"),
    ("float", "int64_t"),
    ("half", "float"),
    ("half", "int8_t"),
    ("half", "uint8_t"),
    ("half", "int32_t"),
    ("bfloat16_t", "float"),
    ("bfloat16_t", "int32_t"),
    ("int8_t", "half"),
    ("uint8_t", "half"),
    ("int16_t", "half"),
    ("int16_t", "float"),
    ("int32_t", "float"),
    ("int32_t", "int16_t"),
    ("int32_t", "int64_t"),
    ("int64_t", "int32_t"),
    ("int64_t", "float"),
]
# The bits of the significand, the smallest normal's exponent, and the largest exponent.
FORMATS = {"half": (11, -14, 15), "bfloat16_t": (8, -126, 127), "float": (24, -126, 127)}

STATEMENTS = Statements(
    {
        **{(a, b): f"Cast(AT({b}, p[0]), AT({a}, p[1]), RoundMode(p[2]), p[3])" for a, b in PAIRS},
        "widen": "Cast(AT(float, 0), AT(half, 32768), RoundMode::CAST_NONE, mask, p[0], {p[1], p[2], p[3], p[4]})",
        "scaled": "SetDeqScale(half(s)); Cast(AT(half, 0), AT(int32_t, 32768), RoundMode::CAST_NONE, 100)",
    }
)


def whole(x, mode):
    low = math.floor(x)
    if low == x or mode == "FLOOR":
        return low
    if mode in ("NONE", "RINT"):
        return round(x)
    if mode == "ROUND":
        return low + (x - low > 0.5 or (x - low == 0.5 and x > 0))
    return low + {"CEIL": True, "TRUNC": x < 0, "ODD": low % 2 == 0}[mode]


def exactly(x, source, target, mode):
    if target not in FORMATS:
        limits = np.iinfo(CXX_TYPES[target])
        return 0 if x != x else min(max(x if math.isinf(x) else whole(Fraction(x), mode), limits.min), limits.max)
    if x == 0 or not math.isfinite(x):
        return x
    if source == target:
        return x if mode == "NONE" else math.copysign(whole(Fraction(x), mode), x)
    bits, lowest, highest = FORMATS[target]
    exponent = abs(x).bit_length() - 1 if isinstance(x, int) else math.frexp(x)[1] - 1
    step = Fraction(2) ** (max(exponent, lowest) - bits + 1)
    result = abs(float(whole(Fraction(x) / step, mode) * step))
    largest = (2 - 2.0 ** (1 - bits)) * 2.0**highest
    if result > largest:
        result = math.inf if mode in ("NONE", "RINT", "ROUND", "CEIL" if x > 0 else "FLOOR") else largest
    return math.copysign(result, x)


def awkward(random, dtype):
    """Random bits, and numbers with few set bits, which are often ties."""
    size = np.dtype(dtype).itemsize
    noise = random.integers(256, size=100 * size, dtype=np.uint8).view(dtype)
    if np.issubdtype(dtype, np.integer):
        ties = (random.integers(-(1 << 25), 1 << 25, 200) >> random.choice([0, 13], 200)) << random.integers(0, 7, 200)
        return np.concatenate(
            [noise, ties.astype(dtype), np.array([0, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)]
        )
    ties = (random.integers(-4096, 4096, 200) >> random.choice([0, 3], 200)) * 2.0 ** random.choice(
        [-26, -8, -1, 5], 200
    )
    edges = [
        0.0,
        -0.0,
        np.inf,
        -np.inf,
        np.nan,
        65504,
        65519,
        65520,
        -65520,
        2.0**31,
        -(2.0**31),
        2.0**63,
        3.4e38,
        1e-45,
    ]
    with np.errstate(over="ignore"):
        return np.concatenate([noise, np.array([*ties, *edges]).astype(dtype)])


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_every_mode(plain_device, source, target):
    values = awkward(np.random.default_rng(0), CXX_TYPES[source])
    with np.errstate(invalid="ignore"):
        numbers = values.astype(np.float64).tolist() if source in FORMATS else values.tolist()
    for number, mode in enumerate(MODES):
        if mode == "ODD" and (source, target) != ("float", "half"):
            continue
        image = np.zeros(IMAGE_BYTES, np.uint8)
        image[32768:].view(values.dtype)[: len(values)] = values
        got = STATEMENTS.run(plain_device, (source, target), image, [0, 32768, number, len(values)])
        image.view(CXX_TYPES[target])[: len(values)] = [exactly(x, source, target, mode) for x in numbers]
        assert_same_image(got[:32768], image[:32768], CXX_TYPES[target])


def test_the_wider_type_sizes_a_repeat(device):
    random = np.random.default_rng(1)
    for _ in range(8):
        image = random_image(random, np.float16)
        while (mask := random_mask(random, 64))[0]:
            pass
        repeats, blocks, steps = random.integers(1, 40), random.integers(1, 3, 2), [16, random.integers(9)]
        got = STATEMENTS.run(device, "widen", image, [repeats, *blocks, *steps], mask[1])
        to = positions(np.float32, 0, repeats, 64, blocks[0], steps[0])[:, mask[2]]
        image.view(np.float32)[to] = image.view(np.float16)[
            positions(np.float16, 32768, repeats, 64, blocks[1], steps[1])
        ][:, mask[2]]
        np.testing.assert_array_equal(got, image)


@pytest.mark.parametrize(
    ("source", "target", "start", "count"),
    [("half", "float", 16384, 8192), ("float", "half", 0, 8000), ("half", "float", 0, 64)],
)
def test_in_place(device, source, target, start, count):
    image = random_image(np.random.default_rng(2), CXX_TYPES[source])
    got = STATEMENTS.run(device, (source, target), image, [0, start, 0, count])
    image.view(CXX_TYPES[target])[:count] = image[start:].view(CXX_TYPES[source])[:count].copy()
    np.testing.assert_array_equal(got, image)


def test_int32_to_half_is_scaled(device):
    image = np.zeros(IMAGE_BYTES, np.uint8)
    image[32768:].view(np.int32)[:100] = np.arange(100) * 1001 - 50000
    got = STATEMENTS.run(device, "scaled", image, s=0.25)
    np.testing.assert_array_equal(got.view(np.float16)[:100], ((np.arange(100) * 1001 - 50000) / 4).astype(np.float16))


@needs_ptxas
def test_all_of_it_compiles_for_the_gpu_with_its_pipes_overlapped():
    assert STATEMENTS.library.run.compile_for_gpu().startswith(b"\x7fELF")
