"""Runs many PyPTO expressions in one kernel, on torch tensors."""

import os
import random

import torch

import toprope
from toprope.compat import pypto

DYNAMIC = pypto.DYNAMIC
UNTOUCHED = 77


def fuzz_seeds(default):
    """For a longer run, or to repeat one case: TOPROPE_FUZZ_SEEDS=100:200."""
    return range(*map(int, os.environ.get("TOPROPE_FUZZ_SEEDS", default).split(":")))


def on(device, *tensors):
    return [tensor.to(device.name, copy=True) for tensor in tensors]


def run(device, kernel, *arguments):
    """Call a kernel on copies of CPU tensors. Gives what it returns if anything, and otherwise the copies."""
    moved = [on(device, x)[0] if isinstance(x, torch.Tensor) else x for x in arguments]
    returned = kernel(*moved)
    toprope.synchronize()
    if returned is None:
        return [x.cpu() for x in moved if isinstance(x, torch.Tensor)]
    return [x.cpu() for x in returned] if isinstance(returned, tuple) else returned.cpu()


def run_builder(device, body, *tensors, dynamic_axis=None):
    """Record `body` on PyPTO tensors over copies of CPU tensors, run it, and give the copies."""
    moved = on(device, *tensors)
    arguments = [pypto.from_torch(x, f"x{i}", dynamic_axis) for i, x in enumerate(moved)]
    with pypto.function("test", *arguments):
        body(*arguments)
    pypto.runtime._device_run_once_data_from_host(*arguments)
    pypto.runtime._device_fini()
    return [x.cpu() for x in moved]


def _clipped(x, shape, offsets, extents):
    return pypto.view(x, shape, offsets)


def _sliced(x, shape, offsets, extents):
    return x[offsets[0] : offsets[0] + shape[0], offsets[1] : offsets[1] + shape[1]]


def _bounded(x, shape, offsets, extents):
    return pypto.view(x, shape, offsets, valid_shape=extents)


def _of_a_value(x, shape, offsets, extents):
    """Its padding holds other elements, where that of a load is 0."""
    return pypto.view(pypto.view(x, [2 * size for size in shape], [0, 0]), shape, offsets, valid_shape=extents)


class OnViews:
    """Cases that each take views of [rows, columns] inputs, and give a tile of rank 2 at most as large as `room`.

    The inputs' dimensions are dynamic, and the views' offsets and extents are random and read from a tensor: whole,
    ragged, overhanging and empty. The front end and the way to take a view change with each kernel and each seed. A
    case is a pair of functions: on PyPTO views, and on the torch slices that are their valid parts. Nothing but a
    result's valid box may be written.
    """

    def __init__(self, cases, view=(8, 16), room=(16, 32), tolerance=1e-5):
        self.cases, self.view, self.room, self.tolerance = cases, view, room, tolerance

    def check(self, device, *inputs):
        """One or two inputs of one shape, which is between once and twice the view's."""
        items = list(self.cases.items())
        for seed in fuzz_seeds("0:1"):
            # The compilers' time grows faster than a kernel does.
            for start in range(0, len(items), 12):
                rng = random.Random(f"{seed} {items[start][0]}")
                self._check(device, dict(items[start : start + 12]), inputs, rng)

    def _windows(self, rng, shape, is_bounded):
        """Offsets and valid extents. The first is whole."""

        def along(size, most):
            start = rng.choice([0, rng.randint(0, size - most), rng.randint(0, size + 2)])
            extent = max(0, min(size - start, most))
            return start, rng.choice([extent, rng.randint(0, extent)]) if is_bounded else extent

        drawn = [zip(*map(along, shape, self.view), strict=True) for _ in range(24)]
        return [(0, 0, *self.view), (*shape, 0, 0)] + [offsets + extents for offsets, extents in drawn]

    def _check(self, device, cases, inputs, rng):
        take, is_jit = rng.choice([_clipped, _sliced, _bounded, _bounded, _of_a_value, _of_a_value]), rng.random() < 0.5
        windows = self._windows(rng, inputs[0].shape, take in (_bounded, _of_a_value))
        functions, count, view, room = [ours for ours, _ in cases.values()], len(inputs), self.view, self.room
        Matrix = pypto.Tensor([DYNAMIC, DYNAMIC])

        def body(out: Matrix, table: Matrix, x: Matrix, y: Matrix):
            for i in pypto.loop(table.shape[0]):
                row, column, rows, columns = [table[i, k] for k in range(4)]
                views = [take(source, view, [row, column], [rows, columns]) for source in (x, y)[:count]]
                for number, function in enumerate(functions):
                    result = pypto.cast(function(*views), pypto.DT_FP32)
                    pypto.assemble(result, [i * room[0], number * room[1]], out)

        out = torch.full((len(windows) * room[0], len(cases) * room[1]), float(UNTOUCHED))
        tensors = out, torch.tensor(windows).int(), inputs[0], inputs[-1]
        if is_jit:
            out = run(device, pypto.jit(body), *tensors)[0]
        else:
            out = run_builder(device, body, *tensors, dynamic_axis=[0, 1])[0]
        out = out.view(len(windows), room[0], len(cases), room[1])
        wrong = {}
        for number, (name, (_, reference)) in enumerate(cases.items()):
            for i, (row, column, rows, columns) in enumerate(windows):
                result = reference(*(x[row : row + rows, column : column + columns] for x in inputs))
                expected = torch.full(room, float(UNTOUCHED))
                expected[: result.shape[0], : result.shape[1]] = result
                if not torch.allclose(out[i, :, number], expected, self.tolerance, self.tolerance, True):
                    wrong.setdefault(name, []).append(windows[i])
        assert not wrong, f"wrong on these views (jit: {is_jit}, {take.__name__}): {wrong}"
