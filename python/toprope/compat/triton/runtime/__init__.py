"""`triton.runtime`."""

from toprope.compat.triton.runtime import cache, driver, interpreter, libentry
from toprope.compat.triton.runtime.autotuner import Autotuner, Config, Heuristics, autotune, heuristics
from toprope.compat.triton.runtime.errors import InterpreterError, OutOfResources
from toprope.compat.triton.runtime.jit import JITFunction, KernelInterface, MockTensor, TensorWrapper, reinterpret

__all__ = [
    "Autotuner", "Config", "Heuristics", "InterpreterError", "JITFunction", "KernelInterface", "MockTensor",
    "OutOfResources", "TensorWrapper", "autotune", "cache", "driver", "heuristics", "interpreter", "libentry",
    "reinterpret",
]  # fmt: skip
