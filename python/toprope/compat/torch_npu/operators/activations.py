"""Activations and gated units."""

import torch

from toprope.compat.torch_npu.operators.registry import Tensor, operator, require, require_one_of, wide


@operator("npu_fast_gelu(Tensor self) -> Tensor", "differentiable")
@operator("fast_gelu(Tensor self) -> Tensor", "differentiable")
def fast_gelu(input: Tensor) -> Tensor:
    x = wide(input)
    return (x * torch.sigmoid(1.702 * x)).to(input.dtype)


@operator("npu_gelu(Tensor self, *, str approximate='none') -> Tensor", "differentiable")
def gelu(input: Tensor, approximate: str) -> Tensor:
    require_one_of("approximate", approximate, ("none", "tanh"))
    return torch.nn.functional.gelu(input, approximate=approximate)


@operator("npu_silu(Tensor self) -> Tensor", "differentiable")
def silu(input: Tensor) -> Tensor:
    return torch.nn.functional.silu(input)


def halves(x: Tensor, dim: int = -1, interleaved: bool = False) -> tuple[Tensor, Tensor]:
    require(x.shape[dim] % 2 == 0, f"dimension {dim} must be even, got shape {list(x.shape)}")
    dim %= x.dim()
    return x.unflatten(dim, (-1, 2)).unbind(dim + 1) if interleaved else x.unflatten(dim, (2, -1)).unbind(dim)


@operator("npu_swiglu(Tensor self, int dim=-1) -> Tensor", "differentiable")
def swiglu(input: Tensor, dim: int) -> Tensor:
    gate, up = halves(wide(input), dim)
    return (silu(gate) * up).to(input.dtype)


def clipped_glu(gate: Tensor, up: Tensor, alpha: float, limit: float, bias: float) -> Tensor:
    gate = gate.clamp(max=limit)
    return gate * torch.sigmoid(alpha * gate) * (up.clamp(-limit, limit) + bias)


@operator(
    "npu_clipped_swiglu(Tensor x, *, Tensor? group_index=None, int dim=-1, float alpha=1.702, float limit=7.0, "
    "float bias=1.0, bool interleaved=True) -> Tensor"
)
def clipped_swiglu(
    x: Tensor, group_index: Tensor, dim: int, alpha: float, limit: float, bias: float, interleaved: bool
) -> Tensor:
    y = clipped_glu(*halves(wide(x), dim, interleaved), alpha, limit, bias).to(x.dtype)
    if group_index is None:
        return y
    rows = y.flatten(dim).reshape(-1, y.shape[dim:].numel())
    is_counted = torch.arange(rows.shape[0], device=x.device) < group_index.sum()
    return torch.where(is_counted[:, None], rows, 0).view(y.shape)
