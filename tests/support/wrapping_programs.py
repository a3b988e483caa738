"""Seeded random tile programs whose int32 offsets and masks wrap, to compare compiled code with the interpreter.

Their pointers start in the middle of 4 GiB, so every int32 is a valid offset and a wrong address shows as a wrong
value. Only the pages near each multiple of 2³⁰ are ever touched.
"""

import math
import random

import numpy as np

from support.random_programs import assert_same
from support.tile_programs import Writer

TOP = 2**31 - 1
MARGIN = 1 << 18
WINDOWS = [slice(max(k * 2**30 - MARGIN, 0), k * 2**30 + MARGIN) for k in range(5)]
RESULTS = 1 << 17


def int32(number):
    return (number + 2**31) % 2**32 - 2**31


class WrappingProgram:
    """Takes the large memory, an array for results, the first offset, a bound for masks, and 1."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        pick = self.random.choice
        self.w = w = Writer(np.zeros(1, np.uint8), np.zeros(1, np.int32), 0, 0, 1)
        memory, self.results, self.base, self.bound, self.one = w.params
        self.middle = w.offset(memory, w.constant(2**31, "int64"))
        self.sign = pick([1, 1, 1, -1])
        if seed % 4 == 3:  # a column for each program, which the CPU bundles
            self.shape, self.programs, program_step, step = pick([(), (5,)]), 70, 1, 128
        else:
            self.shape = pick([(24,), (100,), (256,), (1024,), (4, 16), (3, 80), (8, 128)])
            self.programs, step = 3, pick([1, 1, 1, 2, 3])
            program_step = step * math.prod(self.shape)
        self.reach = max(program_step * self.programs, step * math.prod(self.shape))
        offsets = w.op("add", self.base, w.op("mul", w.program_id(0), self.sign * program_step))
        for axis in reversed(range(len(self.shape))):
            stride = w.op("mul", pick([self.one, w.int(1), w.int(1)]), self.sign * step)
            offsets = w.op("add", offsets, w.op("mul", w.coordinate(self.shape, axis), stride))
            step *= self.shape[axis]
        pick([self.once, self.counted_loop, self.carried_offsets])(offsets)
        self.program = w.program()

    def once(self, offsets):
        self.work(offsets, self.w.int(0))

    def loop_step(self):
        """Four steps of 2³⁰ come back to the same elements."""
        return self.w.op("mul", self.one, self.random.choice([self.sign * self.reach, 2**30]))

    def counted_loop(self, offsets):
        w = self.w
        i = w.begin_for(w.int(0), w.int(9), w.int(1))
        self.work(w.op("add", offsets, w.op("mul", i, self.loop_step())), i)
        w.end_for([])

    def carried_offsets(self, offsets):
        w, step = self.w, self.loop_step()
        i = w.begin_for(w.int(0), w.int(9), w.int(1))
        offsets = w.carry(offsets)
        self.work(offsets, i)
        w.end_for([w.op("add", offsets, step)])

    def mask(self, offsets):
        """On the offsets themselves or along one axis, before or after widening."""
        w, pick = self.w, self.random.choice
        places, bound = offsets, self.bound
        if self.shape and pick([True, True, False]):
            start = w.op("add", self.base, w.op("mul", w.program_id(0), 7))
            places = w.op("add", start, w.coordinate(self.shape, pick([0, len(self.shape) - 1])))
        if pick([True, False, False]):
            places, bound = w.op("add", w.cast(places, "int64"), 5), w.cast(bound, "int64")
        return w.op(pick(["lt", "lt", "le", "ge", "gt"]), places, bound)

    def work(self, offsets, turn):
        w, pick = self.w, self.random.choice
        pointers = w.offset(self.middle, offsets)
        mask = self.mask(offsets) if pick([True, True, False]) else None
        x = w.cast(w.load(pointers, mask, w.constant(pick([0, 1]), "uint8")), "int32")
        if pick([True, False, False]):
            wide = w.cast(offsets, pick(["int32", "int64"]))
            x = w.op("add", x, w.cast(w.load(w.offset(self.middle, w.op(pick(["rem", "div"]), wide, 2**30))), "int32"))
        elif pick([True, True, False]):
            w.store(pointers, w.cast(w.op("add", w.op("mul", x, 3), turn), "uint8"), mask)
        if pick([True, False]):
            x = w.map("select", self.mask(offsets), x, w.int(-1))
        if self.shape and pick([True, False]):
            x = w.op("add", x, w.reduce("add", w.reshape(x, (math.prod(self.shape),)), 0))
        place = w.op("add", w.op("mul", turn, math.prod(self.shape)), w.places(self.shape))
        if self.programs > 3:
            place = w.op("add", w.op("mul", place, 128), w.program_id(0))
        else:
            place = w.op("add", place, w.op("mul", w.program_id(0), RESULTS // 4))
        w.store(w.offset(self.results, place), x, pick([None, mask]))

    def scalars(self):
        """A first offset from which the wrap comes within the first tile, a later program or iteration, or never."""
        pick, between = self.random.choice, self.random.randrange
        distance = pick([between(40), between(40), between(self.reach), between(9 * self.reach), 64, 20 * self.reach])
        base = TOP + 1 - distance if pick([self.sign, self.sign, 1]) > 0 else -TOP - 1 + distance
        bound = pick([TOP, base + between(-20, 90), -TOP + between(-1, 60), 0, 50])
        return int32(base), int32(bound), 1


def large_memory(device):
    if device.name == "cpu":
        return np.zeros(WINDOWS[-1].stop, np.uint8)
    import torch

    return torch.zeros(WINDOWS[-1].stop, dtype=torch.uint8, device=device.name)


def compare_where_offsets_wrap(seed, device, launches=12):
    case = WrappingProgram(seed)
    expected, actual = np.zeros(WINDOWS[-1].stop, np.uint8), large_memory(device)
    for window in WINDOWS:
        expected[window] = np.random.default_rng(window.stop).integers(0, 256, window.stop - window.start, np.uint8)
        actual[window] = device.put(expected[window])
    for _ in range(launches):
        scalars, wanted = case.scalars(), np.zeros(RESULTS, np.int32)
        results = device.put(wanted)
        case.program.interpret(case.programs, expected, wanted, *scalars)
        case.program(case.programs, actual, results, *scalars)
        assert_same(device.get(results), wanted, f"seed {seed}, {scalars}")
        for window in WINDOWS:
            assert_same(device.get(actual[window]), expected[window], f"seed {seed}, {scalars}, {window}")
