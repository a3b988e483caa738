"""Random masks and strides, against sets of bytes that are worked out one element at a time."""

import itertools
import random
from pathlib import Path

import numpy as np
import pytest

import toprope

X, Y = np.zeros(8, np.float32), np.zeros(4096, np.float32)


@pytest.fixture(scope="module")
def rules_of():
    with toprope.check():
        library = toprope.load(Path(__file__).parent / "kernels" / "scripted.cpp")

    def run(name, *arguments, blocks=1):
        with toprope.check() as report:
            library[name][blocks](X, Y, *arguments)
        return [finding.rule for finding in report.findings]

    return run


def masked(pick, density):
    """A vector operand of halves."""
    prefix = (1 << pick.randint(1, 128)) - 1
    bits = pick.choice([prefix, sum((pick.random() < density) << bit for bit in range(128)) or 1])
    strides = {"block_stride": pick.choice([1, 1, 2, 3]), "repeat_stride": pick.choice([0, 1, 8, 8, 9, 24])}
    return {
        "offset": 32 * pick.randint(0, 4),
        "repeats": pick.randint(1, 4),
        **strides,
        "mask": divmod(bits, 1 << 64)[::-1],
    }


def elements_of(part):
    """For each selected element of each repeat, where it begins."""
    return {
        (repeat, i): part["offset"]
        + 32 * (repeat * part["repeat_stride"] + i // 16 * part["block_stride"])
        + i % 16 * 2
        for repeat in range(part["repeats"])
        for i in range(128)
        if part["mask"][i // 64] >> i % 64 & 1
    }


def elements_in_rows(part, pitch):
    return {part["offset"] + row * pitch + byte for row in range(part["rows"]) for byte in range(0, part["bytes"], 2)}


@pytest.mark.parametrize(("orders", "rule", "density"), [(False, "race", 0.05), (True, "uninitialized", 0.97)])
def test_a_copy_meets_exactly_the_masked_elements(rules_of, orders, rule, density):
    pick, outcomes = random.Random(1), []
    for _ in range(500):
        filled = masked(pick, density)
        copied = {"offset": 32 * pick.randint(0, 12), "rows": pick.randint(1, 3), "bytes": 2 * pick.randint(1, 20)}
        copied["gap"] = pick.choice([0, 1, 7, 8])
        read = elements_in_rows(copied, 32 * (-(-copied["bytes"] // 32) + copied["gap"]))
        written = set(elements_of(filled).values())
        outcomes.append(bool(read - written if orders else read & written))
        assert rules_of("fill_and_copy", filled, copied, orders) == [rule] * outcomes[-1], (filled, copied)
    assert 50 < sum(outcomes) < 450


def test_garbage_follows_each_element_through_masks_and_strides(rules_of):
    pick, outcomes = random.Random(2), []
    for _ in range(500):
        filled, source, block_stride = masked(pick, 0.8), masked(pick, 0.8), pick.randint(1, 3)
        repeat, i = pick.randrange(source["repeats"]), pick.randrange(128)
        origin = elements_of(source).get((repeat, i))
        outcomes.append(origin is not None and origin not in elements_of(filled).values())
        element = 16 * block_stride * (8 * repeat + i // 16) + i % 16
        assert rules_of("move_and_read", filled, source, block_stride, element) == ["uninitialized"] * outcomes[-1]
    assert 50 < sum(outcomes) < 450


def test_cores_race_exactly_where_their_rows_meet(rules_of):
    pick, outcomes = random.Random(3), []
    for _ in range(500):
        parts = []
        for _ in range(pick.randint(2, 4)):
            size, pitch = 2 * pick.randint(1, 10), pick.choice([100, 100, 100, 200, 74])
            parts.append(
                {"offset": 2 * pick.randint(0, 150), "rows": pick.randint(1, 5), "bytes": size, "gap": pitch - size}
            )
        written = [elements_in_rows(part, part["bytes"] + part["gap"]) for part in parts]
        outcomes.append(any(a & b for a, b in itertools.combinations(written, 2)))
        table = np.array([list(part.values()) for part in parts], np.uint32)
        assert rules_of("write_rows", table, blocks=len(parts)) == ["cross-core-race"] * outcomes[-1], parts
    assert 50 < sum(outcomes) < 450


def test_a_read_just_past_an_argument_does_not_race_with_its_neighbour(tmp_path):
    (tmp_path / "neighbours.cpp").write_text("""#include "kernel_operator.h"
      extern "C" __global__ __aicore__ void rounded_up(GM_ADDR x, GM_ADDR y) {
        AscendC::GlobalTensor<float> in, out;
        in.SetGlobalBuffer((__gm__ float*)x), out.SetGlobalBuffer((__gm__ float*)y);
        AscendC::LocalTensor<float> tile(AscendC::TPosition::VECIN, 0, 16);
        if (AscendC::GetBlockIdx() == 0) AscendC::DataCopy(tile, in, {2, 1, 1, 0});
        if (AscendC::GetBlockIdx() == 1) out.SetValue(0, 1);
      }""")
    memory = np.zeros(32, np.float32)
    for start, rules in ((20, ["out-of-bounds"]), (19, ["cross-core-race", "out-of-bounds"])):
        with toprope.check() as report:
            toprope.load(tmp_path / "neighbours.cpp").rounded_up[2](memory[:20], memory[start:])
        assert [finding.rule for finding in report.findings] == rules, report
