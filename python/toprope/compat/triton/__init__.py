"""`triton`, as Ascend's fork has it. `toprope.activate()` gives it that name, and it works without."""

from typing import Any

from toprope.compat.imports import unimplemented
from toprope.compat.triton import backends, compiler, knobs, language, runtime, testing, tools
from toprope.compat.triton.compiler import CompilationError, compile
from toprope.compat.triton.errors import TritonError
from toprope.compat.triton.language.core import must_use_result
from toprope.compat.triton.runtime import (
    Config,
    InterpreterError,
    JITFunction,
    KernelInterface,
    MockTensor,
    OutOfResources,
    TensorWrapper,
    autotune,
    heuristics,
    reinterpret,
)
from toprope.compat.triton.runtime.jit import constexpr_function, jit

__version__ = "3.5.0"
__all__ = [
    "CompilationError", "Config", "InterpreterError", "JITFunction", "KernelInterface", "MockTensor", "OutOfResources",
    "TensorWrapper", "TritonError", "autotune", "backends", "cdiv", "compile", "compiler", "constexpr_function",
    "heuristics", "jit", "knobs", "language", "must_use_result", "next_power_of_2", "reinterpret", "runtime",
    "set_allocator", "testing", "tools",
]  # fmt: skip
__getattr__: Any = unimplemented("triton")


def cdiv(x: Any, y: Any) -> Any:
    return (x + y - 1) // y


def next_power_of_2(n: Any) -> int:
    return 1 << (int(n) - 1).bit_length() if n > 0 else 0


def set_allocator(allocator: Any) -> None:
    """Tensor descriptors need no memory here."""
