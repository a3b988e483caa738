"""Ascend C in the IR: emitted again, it does what its source does."""

import re

import numpy as np
import pytest

import toprope
from support.ascendc import PRELUDE, load_text
from support.devices import ROOT, SEEDS, needs_seeds
from support.random_cxx import HELPERS, random_entry
from toprope.bench.mul_add_reference import plan


def through_ir(kernel):
    return load_text(kernel.through_ir())[kernel.name]


@pytest.mark.parametrize("seed", range(3))
def test_random_scalar_programs(seed):
    random = np.random.default_rng(seed)
    names = [f"random{number}" for number in range(3)]
    library = load_text(HELPERS + "".join(random_entry(random, name) for name in names))
    for name in names:
        imported = through_ir(library[name])
        for a, b in random.integers(-50, 50, (20, 2)):
            expected, got = np.zeros((2, 24), np.int64)
            library[name][1](expected, a, b)
            imported[1](got, a, b)
            assert got.tolist() == expected.tolist() and expected[19] != 0


def test_instructions_become_typed_operations_in_counted_loops(device, rng):
    kernel = toprope.load(ROOT / "examples/ascendc/swiglu.cpp").swiglu
    text = kernel.to_ir()
    assert re.search(r"LocalTensor<float16> = call DeQue", text) and re.search(r"call Exp.*# line \d+", text)
    assert " for[" in text.split("call DataCopy")[0]
    gate, up = rng.standard_normal((2, 70016)).astype(np.float16)
    y = device.put(np.zeros_like(gate))
    through_ir(kernel)[3](device.put(gate), device.put(up), y, len(gate))
    wide = gate.astype(np.float64)
    np.testing.assert_allclose(device.get(y), wide / (1 + np.exp(-wide)) * up, rtol=2e-3, atol=1e-4)


@needs_seeds
def test_the_reference_program(rng):
    library, shape = toprope.load(SEEDS / "mul_add.cpp", tiling="mul_add_tiling.h"), (2, 131, 203)
    a, b = rng.integers(-9, 9, (2, *shape)).astype(np.float16)
    c, y = rng.integers(-9, 9, (2, 1, 203)).astype(np.float16), np.zeros_like(a)
    blocks, tiling = plan(library, shape, True, "cpu")
    through_ir(library.mul_add)[blocks](a, b, c, y, None, tiling)
    np.testing.assert_array_equal(y, a + b * c)


OBSTACLES = {
    "int32_t few[4] = {}; few[n] = 1;": "an array with a run-time index",
    "*(__ubuf__ int32_t*)n = 1;": "a cast from",
    "int32_t a = 0, b = 0; (n > 1 ? a : b) = 1;": "a write to a variable that is chosen at run time",
    "TQue<TPosition::A1, 1> left;": "the cube's memories",
}


@pytest.mark.parametrize("statement", OBSTACLES)
def test_what_the_ir_cannot_hold_is_named_with_its_line(statement):
    entries = [f"__global__ __aicore__ void k{i}(int64_t n) {{ {text} }}" for i, text in enumerate(OBSTACLES)]
    number = list(OBSTACLES).index(statement)
    line = PRELUDE.count("\n") + 1 + number
    with pytest.raises(toprope.CompileError, match=rf":{line}: the IR cannot hold {OBSTACLES[statement]}"):
        load_text(PRELUDE + "\n".join(entries))[f"k{number}"].to_ir()
