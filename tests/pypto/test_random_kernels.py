"""Kernels with run-time loops, conditions, offsets and extents give what a plain Python model gives."""

import runpy

import numpy as np
import pytest
import torch

from support import pypto_model
from support.pypto_kernels import DYNAMIC, fuzz_seeds, on
from support.random_pypto import SCALARS, SITES, SPAN, write_kernel
from toprope.compat import pypto

NAMES = {
    "FP32": pypto.DT_FP32,
    "Scalars": pypto.Tensor([SCALARS], pypto.DT_INT32),
    "Matrix": pypto.Tensor([DYNAMIC, DYNAMIC], pypto.DT_FP32),
    "Marks": pypto.Tensor([SITES, SPAN], pypto.DT_INT32),
}
LAUNCHES = 24  # of each kernel, which is compiled once


def arguments(rng, scale):
    shapes = [rng.integers(least * scale, 28 * scale, 2) for least in (0, 0, 12)]
    matrices = [rng.integers(-9, 10, shape).astype(np.float32) for shape in shapes]
    return [rng.integers(-3, 9, SCALARS, np.int32), *matrices, np.full((SITES, SPAN), -77, np.int32)]


def recorded(kernel):
    declared = [pypto.tensor(x.declared_shape, x.dtype) for x in kernel.__annotations__.values()]
    with pypto.function("kernel", *declared):
        kernel(*declared)
    return pypto.runtime._device_run_once_data_from_host


@pytest.mark.parametrize("seed", fuzz_seeds("0:6"))
def test_results(device, tmp_path, seed):
    is_jit, scale = seed % 2 == 0, 40 if seed % 7 == 6 else 1
    text = write_kernel(seed, is_jit, scale)
    (tmp_path / "kernel.py").write_text(text)
    kernel, model = (
        runpy.run_path(tmp_path / "kernel.py", NAMES | {"pypto": module})["kernel"] for module in (pypto, pypto_model)
    )
    launch = pypto.jit(kernel) if is_jit else recorded(kernel)
    pypto_model.is_jit.set(is_jit)
    rng = np.random.default_rng(seed)
    for number in range(LAUNCHES):
        arrays = arguments(rng, scale)
        tensors = on(device, *map(torch.from_numpy, arrays))
        if seed % 11 == 10:  # `y` is `x`.
            arrays[2], tensors[2] = arrays[1], tensors[1]
        launch(*tensors)
        model(*map(pypto_model.Tensor, arrays))
        for name, tensor, array in zip(kernel.__annotations__, tensors, arrays, strict=True):
            np.testing.assert_array_equal(device.get(tensor), array, f"`{name}` after launch {number} of{text}")
