"""The operators' derivatives, in float32 and in torch's own operators, so that they can be compiled and repeated.

A formula takes the result's gradient and the inputs. It gives a function for each input that has a gradient, so that
only the wanted ones are computed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from toprope.ops.shapes import modulation_shape, table_shape

Tensor = Any
Gradients = dict[int, Callable[[], Tensor]]


@dataclass
class Derivative:
    """The formula sees the tensors at the places in `saved`, and only the shapes of the others."""

    formula: Callable[..., Gradients]
    saved: tuple[int, ...] = ()

    def save(self, ctx: Any, inputs: Sequence[Any]) -> None:
        ctx.inputs = [x.shape if isinstance(x, torch.Tensor) else x for x in inputs]
        ctx.save_for_backward(*(inputs[place] for place in self.saved))

    def backward(self, ctx: Any, g: Tensor) -> tuple[Tensor, ...]:
        inputs = list(ctx.inputs)
        for place, tensor in zip(self.saved, ctx.saved_tensors, strict=True):
            inputs[place] = tensor
        gradients = self.formula(g, *inputs)
        return tuple(gradients[place]() if wanted else None for place, wanted in enumerate(ctx.needs_input_grad))


def _muls_add(g: Tensor, x: torch.Size, y: torch.Size, scale: float) -> Gradients:
    return {0: lambda: g * scale, 1: lambda: g}


def _mul_add(g: Tensor, a: torch.Size, b: Tensor, c: Tensor) -> Gradients:
    return {0: lambda: g, 1: lambda: g * c, 2: lambda: (g.float() * b).sum_to_size(c.shape)}


def _add_scalar(g: Tensor, x: torch.Size, s: Any) -> Gradients:
    def of_first_element() -> Tensor:
        total = g.sum(dtype=torch.float32).reshape(1)
        return torch.cat([total, total.new_zeros(s.numel() - 1)]).reshape(s)

    return {0: lambda: g, 1: of_first_element}


def _normalized(x: Tensor, eps: float) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """x over its root mean square, and the function that takes a gradient back through that."""
    # Rows whose squares may overflow are scaled down, as the kernels do.
    scale = torch.where(torch.linalg.vector_norm(x.detach(), dim=-1, keepdim=True) > 2.0**60, 2.0**-80, 1.0).to(x.dtype)
    factor = ((x * scale).square().mean(-1, keepdim=True) + eps * scale * scale).rsqrt() * scale
    y = x * factor
    return y, lambda g: (g - y * (g * y).mean(-1, keepdim=True)) * factor


def _centred(x: Tensor) -> Tensor:
    return x - x.mean(-1, keepdim=True)


def _times(x: Tensor, weight: Tensor | None) -> Tensor:
    return x if weight is None else x * weight


def _layernorm_scale_shift(
    g: Tensor, x: Tensor, scale: Tensor, shift: torch.Size, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Gradients:
    g, scale_shape = g.float(), modulation_shape(x.shape, scale.shape)
    # The second pass takes out the rounding of the first mean, which may be larger than the row's spread.
    y, back = _normalized(_centred(_centred(x.float())), eps)
    inner = g * (1 + scale.float().reshape(scale_shape))

    def of_scale() -> Tensor:
        affine = _times(y, weight) if bias is None else _times(y, weight) + bias
        return (g * affine).sum_to_size(scale_shape).reshape(scale.shape)

    gradients = {
        0: lambda: _centred(back(_times(inner, weight))),
        1: of_scale,
        2: lambda: g.sum_to_size(modulation_shape(x.shape, shift)).reshape(shift),
    }
    if weight is not None:
        gradients[3] = lambda: (inner * y).sum_to_size(weight.shape)
    if bias is not None:
        gradients[4] = lambda: inner.sum_to_size(bias.shape)
    return gradients


def _rms_norm(g: Tensor, x: Tensor, weight: Tensor, eps: float) -> Gradients:
    y, back = _normalized(x.float(), eps)
    return {0: lambda: back(_times(g.float(), weight)), 1: lambda: (g * y).sum_to_size(weight.shape)}


def _rope(g: Tensor, x: Tensor, cos: Tensor, sin: Tensor, interleaved: bool, head_first: bool) -> Gradients:
    def rotated(rows: Tensor) -> Tensor:
        half = rows.shape[-1] // 2
        axis, pairs = (rows.dim(), (half, 2)) if interleaved else (rows.dim() - 1, (2, half))
        p, q = rows.unflatten(-1, pairs).unbind(axis)
        return torch.stack([-q, p], axis).flatten(-2)

    g = g.float()
    cos_shape, sin_shape = (table_shape(x.shape, table.shape, head_first) for table in (cos, sin))
    return {
        0: lambda: g * cos.reshape(cos_shape) - rotated(g * sin.reshape(sin_shape)),
        1: lambda: (g * x).sum_to_size(cos_shape).reshape(cos.shape),
        2: lambda: (g * rotated(x)).sum_to_size(sin_shape).reshape(sin.shape),
    }


def _index_add(g: Tensor, target: torch.Size, dim: int, index: Tensor, source: torch.Size, alpha: float) -> Gradients:
    return {0: lambda: g, 3: lambda: g.index_select(dim, index) * alpha}


MULS_ADD = Derivative(_muls_add)
MUL_ADD = Derivative(_mul_add, saved=(1, 2))
ADD_SCALAR = Derivative(_add_scalar)
LAYERNORM_SCALE_SHIFT = Derivative(_layernorm_scale_shift, saved=(0, 1, 3, 4))
RMS_NORM = Derivative(_rms_norm, saved=(0, 1))
ROPE = Derivative(_rope, saved=(0, 1, 2))
INDEX_ADD = Derivative(_index_add, saved=(2,))
