"""Fused operators of diffusion and MoE models, on torch tensors and numpy arrays.

Floats are float32, float16 or bfloat16. Each operator computes in float32 and rounds once, to the dtype of its first
input. `out` may be an input of the result's shape. Once torch is imported, they are `torch.ops.toprope` too.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from toprope import _core
from toprope.compat import imports
from toprope.errors import Error

__all__ = [
    "add_scalar",
    "index_add",
    "index_add_",
    "layernorm_scale_shift",
    "mul_add",
    "muls_add",
    "rms_norm",
    "rope",
]

T = TypeVar("T")

# Torch's dispatcher costs more than a small call does, so these go around it. They give None if it is needed.
_direct = _core.ops
# Whether torch.compile is reading the caller.
_is_traced: Callable[[], bool] = bool


def muls_add(x: T, y: T, scale: float, *, out: T | None = None) -> T:
    """x * scale + y, for tensors of one shape and dtype."""
    result = None if _is_traced() else _direct.muls_add(x, y, scale, out)
    return _dispatch("muls_add", out, x, y, scale) if result is None else result


def mul_add(a: T, b: T, c: T, *, out: T | None = None) -> T:
    """a + b * c, where a and b have one shape and dtype, and c broadcasts to them."""
    result = None if _is_traced() else _direct.mul_add(a, b, c, out)
    return _dispatch("mul_add", out, a, b, c) if result is None else result


def add_scalar(x: T, s: T | float, *, out: T | None = None) -> T:
    """x + s. A tensor stands for its first element, which is read on its own device."""
    result = None if _is_traced() else _direct.add_scalar(x, s, out)
    return _dispatch("add_scalar", out, x, s) if result is None else result


def layernorm_scale_shift(
    x: T, scale: T, shift: T, weight: T | None = None, bias: T | None = None, eps: float = 1e-5, *, out: T | None = None
) -> T:
    """layer_norm(x, weight, bias) * (1 + scale) + shift, along the last axis.

    The other tensors broadcast to x. For an x of [B, S, H], a scale or shift of [B, H] means [B, 1, H].
    """
    result = None if _is_traced() else _direct.layernorm_scale_shift(x, scale, shift, weight, bias, eps, out)
    return _dispatch("layernorm_scale_shift", out, x, scale, shift, weight, bias, eps) if result is None else result


def rms_norm(x: T, weight: T | None = None, eps: float = 1e-6, *, out: T | None = None) -> T:
    """x / sqrt(mean(x * x) + eps) * weight, along the last axis. The weight broadcasts to x."""
    result = None if _is_traced() else _direct.rms_norm(x, weight, eps, out)
    return _dispatch("rms_norm", out, x, weight, eps) if result is None else result


def rope(x: T, cos: T, sin: T, interleaved: bool = False, head_first: bool = False, *, out: T | None = None) -> T:
    """x * cos + rotate(x) * sin, where rotate turns each pair (p, q) of the last axis into (-q, p).

    A pair is two neighbours if `interleaved`, and otherwise half a row apart. The tables broadcast to x. For an x of
    [B, S, N, D], a table of [S, D] means [S, 1, D], unless `head_first` says that x is [B, N, S, D].
    """
    result = None if _is_traced() else _direct.rope(x, cos, sin, interleaved, head_first, out)
    return _dispatch("rope", out, x, cos, sin, interleaved, head_first) if result is None else result


def index_add(target: T, dim: int, index: T, source: T, alpha: float = 1, *, out: T | None = None) -> T:
    """`index_add_` on a copy of the target."""
    result = None if _is_traced() else _direct.index_add(target, dim, index, source, alpha, out)
    return _dispatch("index_add", out, target, dim, index, source, alpha) if result is None else result


def index_add_(target: T, dim: int, index: T, source: T, alpha: float = 1) -> T:
    """Add alpha times slice i of `source` to slice index[i] of `target` along `dim`, and return the target.

    It is deterministic, and also takes integers and float64. An index out of range leaves the target untouched and
    raises KernelError: on a GPU, at the next launch or `toprope.synchronize()`.
    """
    if _is_traced() or _direct.index_add(target, dim, index, source, alpha, target) is None:
        # A DTensor may have to move first, which only the functional form can do.
        if hasattr(target, "placements"):
            return _dispatch("index_add", target, target, dim, index, source, alpha)
        _dispatch("index_add_", None, target, dim, index, source, alpha)
    return target


def _dispatch(name: str, out: Any, *arguments: Any) -> Any:
    import torch

    from toprope.ops import torch_library

    if out is not None:
        arguments = torch_library.safe_from(out, name, arguments)
    result = getattr(torch.ops.toprope, name)(*arguments)
    if out is None:
        return result
    if out.shape != result.shape or out.dtype != result.dtype:
        raise Error(
            f"{name}: `out` must be {list(result.shape)} of {result.dtype}, got {list(out.shape)} of {out.dtype}"
        )
    return out.copy_(result)


def _join_torch() -> None:
    global _is_traced
    import torch

    from toprope.ops import torch_library

    _core.meet_torch(torch)
    _is_traced = torch.compiler.is_dynamo_compiling
    torch_library.register()
    imports.after_import("torch.distributed.tensor", _join_dtensor)


def _join_dtensor() -> None:
    from toprope.ops import sharding

    sharding.register()


imports.after_import("torch", _join_torch)
