"""Every element-wise row of the schema against numpy, in each form, with random masks, strides and tails."""

import re
import zlib

import numpy as np
import pytest
from toprope._core import schema

from support.ascendc import CXX_TYPES, Statements, assert_same_image, positions, random_image, random_mask
from support.devices import ROOT


def fused(a, b, c):
    return (a.astype(np.float64) * b + c).astype(np.float32)


def shifted(shift):
    return lambda a, b: shift(a.astype(np.int64), min(int(b), 32))


# Name: form, the types to try, the reference on widened operands, and its tolerance in ulps.
ROWS = {
    "Abs": ("Unary", "half", np.abs, 0),
    "Exp": ("Unary", "half float", np.exp, 3),
    "Ln": ("Unary", "float", np.log, 4),
    "Sqrt": ("Unary", "float", np.sqrt, 0),
    "Rsqrt": ("Unary", "half", lambda a: 1 / np.sqrt(a), 0),
    "Reciprocal": ("Unary", "float", np.reciprocal, 0),
    "Relu": ("Unary", "int32_t", lambda a: np.maximum(a, 0), 0),
    "Not": ("Unary", "uint16_t", np.invert, 0),
    "Add": ("Binary", "half float int16_t", np.add, 0),
    "Sub": ("Binary", "int32_t", np.subtract, 0),
    "Mul": ("Binary", "half", np.multiply, 0),
    "Div": ("Binary", "float", np.divide, 0),
    "Max": ("Binary", "float", np.maximum, 0),
    "Min": ("Binary", "int16_t", np.minimum, 0),
    "And": ("Binary", "int16_t", np.bitwise_and, 0),
    "Or": ("Binary", "uint16_t", np.bitwise_or, 0),
    "AddRelu": ("Binary", "half", lambda a, b: np.maximum(a + b, 0), 0),
    "SubRelu": ("Binary", "float", lambda a, b: np.maximum(a - b, 0), 0),
    "Adds": ("Scalar", "half", np.add, 0),
    "Muls": ("Scalar", "float int32_t", np.multiply, 0),
    "Maxs": ("Scalar", "int16_t", np.maximum, 0),
    "Mins": ("Scalar", "float", np.minimum, 0),
    "LeakyRelu": ("Scalar", "half", lambda a, b: np.where(a < 0, a * b, a), 0),
    "ShiftLeft": ("Scalar", "int16_t", shifted(np.left_shift), 0),
    "ShiftRight": ("Scalar", "int32_t uint16_t", shifted(np.right_shift), 0),
    "MulAddDst": ("Update", "float", lambda a, b, d: a * b + d, 0),
    "FusedMulAdd": ("Update", "float", lambda a, b, d: fused(a, d, b), 0),
    "FusedMulAddRelu": ("Update", "half", lambda a, b, d: np.maximum(fused(a, d, b), 0), 0),
    "Axpy": ("UpdateScalar", "float", lambda a, b, d: a * b + d, 0),
}
CASES = [(name, cxx) for name, row in ROWS.items() for cxx in row[1].split()]
COUNT, MASK, BITS, COUNTER = range(4)


def statement(name, cxx):
    """p is the form, three addresses, the count or mask, the repeats, and then block and repeat strides."""
    has_scalar = "Scalar" in ROWS[name][0]
    is_binary = ROWS[name][0] in ("Binary", "Update")
    operands = f"AT({cxx}, p[1]), AT({cxx}, p[2])" + (", s" if has_scalar else f", AT({cxx}, p[3])" * is_binary)
    strides = "{p[6], p[7], p[8], p[9], p[10], p[11]}" if is_binary else "{p[6], p[7], p[9], p[10]}"
    return f"""
      if (p[0] == {COUNT}) {name}({operands}, p[4]);
      if (p[0] == {COUNTER}) SetMaskCount();
      if (p[0] == {BITS}) {name}({operands}, mask, p[5], {strides});
      if (p[0] == {MASK} || p[0] == {COUNTER}) {name}({operands}, p[4], p[5], {strides})"""


SLOW_RUN = """auto x = AT(float, 0), y = AT(float, 16384), z = AT(float, 32768); const int n = p[0];
  Exp(y, y, n); Mul(y, y, x, n); Mul(x, y, x, n); Add(x, x, z, n)"""
STATEMENTS = Statements({case: statement(*case) for case in CASES} | {"slow run": SLOW_RUN})


def test_the_table_has_no_untested_basic_row():
    tested = "".join(path.read_text() for path in (ROOT / "tests").rglob("*.py"))
    names = [row.name for row in schema.rows() if row.definition == "Formula"]
    assert len(names) >= len(ROWS)
    assert [name for name in names if not re.search(rf"\b{name}\b", tested)] == []


def evaluate(name, values, places, selected, scalar):
    """Repeat by repeat, as the chip does."""
    form, _, reference, _ = ROWS[name]
    wide = np.float32 if values.dtype.kind == "f" else values.dtype
    for repeat, chosen in enumerate(selected):
        target, a, b = (values[place[repeat, chosen]].astype(wide) for place in places)
        if "Scalar" in form:
            b = np.array(scalar).astype(values.dtype).astype(wide)
        operands = [a] if form == "Unary" else [a, b, target] if "Update" in form else [a, b]
        with np.errstate(all="ignore"):
            values[places[0][repeat, chosen]] = reference(*operands).astype(values.dtype)


@pytest.mark.parametrize(("name", "cxx"), CASES)
def test_against_numpy(device, name, cxx):
    dtype = CXX_TYPES[cxx]
    per_repeat = 256 // np.dtype(dtype).itemsize
    random = np.random.default_rng(zlib.crc32(f"{name}{cxx}".encode()))
    for trial in range(16):
        image = random_image(random, dtype)
        form = (COUNT, MASK, MASK, COUNTER)[trial % 4]
        addresses = [32 * random.integers(8) + 20480 * i for i in range(3)]
        blocks, steps = [1, 1, 1], [8, 8, 8]
        if form != COUNT and trial >= 4:
            blocks = [random.integers(1, 3), *random.integers(0, 3, 2)]
            steps = [8 * blocks[0] + random.integers(3), *random.integers(0, 18, 2)]
        if trial % 3 == 2:
            addresses[1], blocks[1], steps[1] = addresses[0], blocks[0], steps[0]
        repeats = random.integers(1, 30)
        count, words, selected = random_mask(random, per_repeat)
        selected = np.tile(selected, (repeats, 1))
        if form in (COUNT, COUNTER):
            count = random.integers((repeats - 1) * per_repeat, repeats * per_repeat) + 1
            selected = (np.arange(repeats * per_repeat) < count).reshape(repeats, -1)
        scalar = float(random.integers(0, 34) if np.issubdtype(dtype, np.integer) else np.float32(random.normal()))
        p = [form if count else BITS, *addresses, count, repeats, *blocks, *steps]
        got = STATEMENTS.run(device, (name, cxx), image, p, words, scalar)
        places = [positions(dtype, addresses[i], repeats, per_repeat, blocks[i], steps[i]) for i in range(3)]
        evaluate(name, image.view(dtype), places, selected, scalar)
        assert_same_image(got, image, dtype, ROWS[name][3])


@pytest.mark.parametrize("count", [3, 64, 1001])
def test_a_run_with_a_slow_formula_still_rounds_every_step(device, count):
    image = random_image(np.random.default_rng(4), np.float32)
    x, y, z = (image[byte:].view(np.float32)[:count] for byte in (0, 16384, 32768))
    y[:] = 0
    got = STATEMENTS.run(device, "slow run", image, [count])
    y[:], x[:] = x, x * x + z
    assert_same_image(got, image, np.float32)


def test_a_repeat_stride_of_zero_accumulates(device):
    image = random_image(np.random.default_rng(1), np.float32)
    got = STATEMENTS.run(device, ("Add", "float"), image, [MASK, 0, 256, 0, 64, 100, 1, 1, 1, 0, 8, 0])
    values = image.view(np.float32)
    for repeat in range(1, 101):
        values[:64] += values[64 * repeat : 64 * repeat + 64]
    assert_same_image(got, image, np.float32)


def test_an_operand_off_a_block_boundary_still_gives_the_result(plain_device):
    image = random_image(np.random.default_rng(2), np.float32)
    got = STATEMENTS.run(plain_device, ("Add", "float"), image, [COUNT, 4, 20008, 40020, 1001])
    values = image.view(np.float32)
    values[1:1002] = values[5002:6003] + values[10005:11006]
    assert_same_image(got, image, np.float32)


def test_nan_wins_a_maximum(device):
    image = random_image(np.random.default_rng(3), np.float32)
    values = image.view(np.float32)
    values[64:68], values[128:132] = [np.nan, 1, -0.0, np.inf], [1, np.nan, 0.0, 2]
    got = STATEMENTS.run(device, ("Max", "float"), image, [COUNT, 0, 256, 512, 4])
    values[:4] = [np.nan, np.nan, 0.0, np.inf]
    assert_same_image(got, image, np.float32)
