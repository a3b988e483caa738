"""Block sizes for `triton.autotune(configs=[])`, where Ascend's tuner makes up the configurations."""

from typing import Any

from toprope.compat.triton.runtime.jit import JITFunction
from toprope.errors import Error


def default_tiling(kernel: Any, grid: Any, named: dict[str, Any]) -> dict[str, int]:
    """One size for every constexpr that the call leaves out, so that each block is exactly one of its sub-blocks."""
    inner, supplied = kernel.fn, set(named)
    while not isinstance(inner, JITFunction):
        supplied.update(getattr(inner, "values", ()))
        inner = inner.fn
    missing = [param.name for param in inner.params if param.is_constexpr and not param.has_default]
    missing = [name for name in missing if name not in supplied]
    if missing and not callable(grid):
        raise Error(
            f"{inner.fn.__name__}: to choose {', '.join(missing)}, Toprope needs a grid that is a function of them; "
            "give one, or list the configurations"
        )
    return dict.fromkeys(missing, 64 if len(missing) <= 3 else 8)
