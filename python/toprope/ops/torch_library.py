"""The operators as `torch.ops.toprope`."""

from collections.abc import Callable
from typing import Any

import torch

from toprope import _core
from toprope.errors import Error
from toprope.ops import gradients

_library = torch.library.Library("toprope", "DEF")
_kernels = _core.op_kernels

# Each name's parameters, kernel and derivative. The dispatcher leaves out last arguments that have their defaults.
_OPERATORS: dict[str, tuple[str, Callable[..., Any], gradients.Derivative]] = {
    "muls_add": (
        "Tensor x, Tensor y, float scale",
        lambda x, y, scale: _kernels.muls_add(x, y, scale, None),
        gradients.MULS_ADD,
    ),
    "mul_add": ("Tensor a, Tensor b, Tensor c", lambda a, b, c: _kernels.mul_add(a, b, c, None), gradients.MUL_ADD),
    "add_scalar": ("Tensor x, Tensor s", lambda x, s: _kernels.add_scalar(x, s, None), gradients.ADD_SCALAR),
    "add_scalar.Scalar": ("Tensor x, Scalar s", lambda x, s: _kernels.add_scalar(x, s, None), gradients.ADD_SCALAR),
    "layernorm_scale_shift": (
        "Tensor x, Tensor scale, Tensor shift, Tensor? weight=None, Tensor? bias=None, float eps=1e-5",
        lambda x, scale, shift, weight=None, bias=None, eps=1e-5: _kernels.layernorm_scale_shift(
            x, scale, shift, weight, bias, eps, None
        ),
        gradients.LAYERNORM_SCALE_SHIFT,
    ),
    "rms_norm": (
        "Tensor x, Tensor? weight=None, float eps=1e-6",
        lambda x, weight=None, eps=1e-6: _kernels.rms_norm(x, weight, eps, None),
        gradients.RMS_NORM,
    ),
    "rope": (
        "Tensor x, Tensor cos, Tensor sin, bool interleaved=False, bool head_first=False",
        lambda x, cos, sin, interleaved=False, head_first=False: _kernels.rope(
            x, cos, sin, interleaved, head_first, None
        ),
        gradients.ROPE,
    ),
    "index_add": (
        "Tensor target, int dim, Tensor index, Tensor source, Scalar alpha=1",
        lambda target, dim, index, source, alpha=1: _kernels.index_add(target, dim, index, source, alpha, None),
        gradients.INDEX_ADD,
    ),
}


def _define(name: str, signature: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> None:
    _library.define(name + signature, tags=torch.Tag.pt2_compliant_tag)
    for backend in ("CPU", "CUDA", "PrivateUse1"):
        _library.impl(name, kernel, backend)
    torch.library.register_fake(f"toprope::{name}", fake, lib=_library)


def _refuse_tangents(name: str, arguments: tuple[Any, ...]) -> None:
    """Torch would take a custom operator's tangent to be zero."""
    forward = torch.autograd.forward_ad
    if forward._current_level >= 0 and any(
        isinstance(x, torch.Tensor) and forward.unpack_dual(x).tangent is not None for x in arguments
    ):
        raise Error(f"{name} has no forward-mode derivative")


def _recording(name: str, derivative: gradients.Derivative) -> Callable[..., Any]:
    """The operator's Autograd kernel. The one that `register_autograd` makes never looks for tangents."""
    packet, _, overload = name.partition(".")
    operator = getattr(getattr(torch.ops.toprope, packet), overload or "default")
    defaults = [parameter.default_value for parameter in operator._schema.arguments]

    def run(*arguments: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return operator(*arguments)

    def forward(ctx: Any, *arguments: Any) -> Any:
        derivative.save(ctx, arguments)
        return run(*arguments)

    steps = {"forward": staticmethod(forward), "backward": staticmethod(derivative.backward)}
    function: Any = type(packet, (torch.autograd.Function,), steps)

    def kernel(*arguments: Any) -> Any:
        _refuse_tangents(packet, arguments)
        if torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments):
            return function.apply(*arguments, *defaults[len(arguments) :])
        return run(*arguments)

    return kernel


def safe_from(out: Any, name: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments, with a copy of each that the backward pass needs and a write to `out` would spoil."""
    if not (torch.is_grad_enabled() and any(isinstance(x, torch.Tensor) and x.requires_grad for x in arguments)):
        return arguments

    def is_at_risk(x: Any) -> bool:
        # A compiler cannot ask, and drops the copies that it does not need.
        return isinstance(x, torch.Tensor) and (torch.compiler.is_compiling() or torch._C._is_alias_of(x, out))

    saved = _OPERATORS[name][2].saved
    return tuple(x.clone() if place in saved and is_at_risk(x) else x for place, x in enumerate(arguments))


def _add_in_place(target: Any, dim: int, index: Any, source: Any, alpha: float = 1) -> None:
    _kernels.index_add(target, dim, index, source, alpha, target)


def _add_in_place_recorded(target: Any, dim: int, index: Any, source: Any, alpha: float = 1) -> None:
    """Torch takes no derivative for a custom operator that mutates, so autograd records the functional one."""
    _refuse_tangents("index_add_", (target, source))
    if torch.is_grad_enabled() and (target.requires_grad or source.requires_grad):
        target.copy_(torch.ops.toprope.index_add(target, dim, index, source, alpha))
    else:
        with torch._C._AutoDispatchBelowAutograd():
            torch.ops.toprope.index_add_(target, dim, index, source, alpha)


def register() -> None:
    for name, (parameters, kernel, derivative) in _OPERATORS.items():
        _define(name, f"({parameters}) -> Tensor", kernel, lambda first, *_: torch.empty_like(first))
        _library.impl(name, _recording(name, derivative), "Autograd")
    # torch.compile can only follow a mutation whose operator returns no alias.
    signature = "(Tensor(a!) target, int dim, Tensor index, Tensor source, Scalar alpha=1) -> ()"
    _define("index_add_", signature, _add_in_place, lambda *_: None)
    _library.impl("index_add_", _add_in_place_recorded, "Autograd")
