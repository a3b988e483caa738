"""Printing, assertions, and the hints that cannot change a result."""

from typing import Any

from toprope.compat.triton.errors import CompileTimeAssertionFailure
from toprope.compat.triton.language.dtypes import int1, int64
from toprope.compat.triton.language.values import cast, is_pointer, tensor, to_tensor
from toprope.frontend import builder

__all__ = [
    "assume", "compile_hint", "debug_barrier", "device_assert", "device_print", "max_constancy", "max_contiguous",
    "multibuffer", "multiple_of", "static_assert", "static_print",
]  # fmt: skip


def static_print(*values: Any, sep: str = " ", end: str = "\n", file: Any = None, flush: bool = False) -> None:
    print(*values, sep=sep, end=end, file=file, flush=flush)


def static_assert(cond: Any, msg: str = "") -> None:
    if isinstance(cond, tensor):
        raise TypeError(f"static_assert needs a compile-time condition, got the run-time value {cond}")
    if not cond:
        raise CompileTimeAssertionFailure(f"static assertion failed{': ' if msg else ''}{msg}")


def device_print(prefix: str, *args: Any, hex: bool = False) -> None:
    if not isinstance(prefix, str):
        raise TypeError(f"the first argument of a print in a kernel must be a string, got {prefix!r}")
    builder().print(prefix, [(cast(x, int64) if is_pointer(x) else to_tensor(x)).handle for x in args], bool(hex))


def device_assert(cond: Any, msg: str = "", mask: Any = None) -> None:
    holds = cast(cond, int1) if mask is None else cast(cond, int1).logical_or(~cast(mask, int1))
    builder().check(holds.handle, str(msg))


def multiple_of(input: Any, values: Any) -> Any:
    return input


max_contiguous = max_constancy = multiple_of


def assume(cond: Any) -> None:
    """The compiler does not rely on it."""


def debug_barrier(sync_mode: Any = None) -> None:
    """Each program's accesses already take effect in order."""


def compile_hint(ptr: Any, hint_name: str, hint_val: Any = None) -> None:
    if hint_name in ("overflow_mode", "bitwise_mask") and hint_val != "trunc":
        raise ValueError(f"the hint {hint_name!r} changes results, and is not implemented by Toprope")


def multibuffer(src: Any, size: int) -> None:
    """There are no copies to overlap."""
