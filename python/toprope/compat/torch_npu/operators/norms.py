"""RMS norms."""

import torch

from toprope.compat.torch_npu.operators.numbers import dtype_of
from toprope.compat.torch_npu.operators.quantization import affine
from toprope.compat.torch_npu.operators.registry import Tensor, operator, require, require_absent, wide


@operator("npu_rms_norm(Tensor self, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor)", "differentiable")
def rms_norm(input: Tensor, gamma: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    """The norm over gamma's dimensions, and the reciprocal root mean square."""
    shapes = f"{list(gamma.shape)} and {list(input.shape)}"
    fits = gamma.dim() and gamma.shape == input.shape[-gamma.dim() :]
    # Leading ones in gamma's shape only broadcast.
    fits = fits or (1 < gamma.dim() <= input.dim() and gamma.numel() == gamma.shape[-1] == input.shape[-1])
    require(fits, f"`gamma` must have the last dimensions of the input, got {shapes}")
    count = gamma.dim() if gamma.shape == input.shape[-gamma.dim() :] else 1
    x = wide(input)
    rstd = torch.rsqrt(x.square().mean(tuple(range(-count, 0)), keepdim=True) + epsilon)
    return (x * rstd * gamma).to(input.dtype), rstd


@operator("npu_gemma_rms_norm(Tensor self, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor)")
def gemma_rms_norm(input: Tensor, gamma: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    return rms_norm(input, 1 + wide(gamma), epsilon)


@operator(
    "npu_add_rms_norm(Tensor x1, Tensor x2, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor, Tensor)",
    "differentiable",
)
def add_rms_norm(x1: Tensor, x2: Tensor, gamma: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    total = x1 + x2
    return (*rms_norm(total, gamma, epsilon), total)


@operator(
    "npu_add_rms_norm_quant(Tensor x1, Tensor x2, Tensor gamma, Tensor scales1, Tensor? zero_points1, "
    "Tensor? beta=None, Tensor? scales2=None, Tensor? zero_points2=None, *, int axis=-1, float epsilon=1e-06, "
    "bool div_mode=True, int? dst_type=None) -> (Tensor, Tensor, Tensor)"
)
def add_rms_norm_quant(
    x1: Tensor,
    x2: Tensor,
    gamma: Tensor,
    scales1: Tensor,
    zero_points1: Tensor,
    beta: Tensor,
    scales2: Tensor,
    zero_points2: Tensor,
    epsilon: float,
    div_mode: bool,
    dst_type: int | None,
) -> tuple[Tensor, Tensor, Tensor]:
    dtype = dtype_of("dst_type", dst_type, [torch.int8], torch.int8)
    total = wide(x1) + x2
    y = rms_norm(total, gamma, epsilon)[0] + (0 if beta is None else beta)
    first = affine(y, scales1, zero_points1, div_mode, dtype)
    if scales2 is None:
        require_absent("without `scales2`", zero_points2=zero_points2)
    second = torch.zeros_like(first) if scales2 is None else affine(y, scales2, zero_points2, div_mode, dtype)
    return first, second, total.to(x1.dtype)
