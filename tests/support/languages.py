"""One kernel in each Python language: it stores the integers that `values(n)` gives, where n is a run-time 3."""

import dataclasses
from collections.abc import Callable

import numpy as np
import pytest

from support.pyasc import whole
from toprope.compat import asc, pypto, triton

tl = triton.language
Integers = pypto.Tensor([pypto.DYNAMIC], pypto.DT_INT32)


def _in_triton(values):
    @triton.jit
    def kernel(out, constants: tl.constexpr):
        numbers = values(tl.program_id(0) + 3, *constants)
        for i in tl.static_range(len(numbers)):
            tl.store(out + i, numbers[i])

    return kernel, lambda out, *constants: kernel[1,](out, constants)


def _in_pyasc(values):
    @asc.jit
    def kernel(out, constants: asc.ConstExpr):
        numbers = values(asc.get_block_idx() + 3, *constants)
        for i in asc.static_range(len(numbers)):
            whole(out).set_value(i, numbers[i])

    return kernel, lambda out, *constants: kernel[1](out, constants)


def _in_pypto(values):
    @pypto.jit
    def kernel(out: Integers, *constants):
        for i, number in enumerate(values(out.shape[0] - 5, *constants)):
            out[i] = number

    return kernel, kernel


@dataclasses.dataclass
class Language:
    kernel_of: Callable
    device_function: Callable
    loop: Callable

    def __call__(self, values):
        """The kernel, and `launch(out, *constants)`. The constants go to `values` after n."""
        return self.kernel_of(self.device_function(values))


_LANGUAGES = {
    "triton": Language(_in_triton, triton.jit, tl.range),
    "pyasc": Language(_in_pyasc, asc.jit, asc.range),
    "pypto": Language(_in_pypto, lambda function: function, pypto.loop),
}
LANGUAGES = pytest.mark.parametrize("language", _LANGUAGES.values(), ids=_LANGUAGES)


def results(launch, count):
    out = np.zeros(8, np.int32)
    launch(out)
    return out[:count].tolist()
