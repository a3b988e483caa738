"""Rotary position embeddings."""

import torch

from toprope.compat.torch_npu.operators.activations import halves
from toprope.compat.torch_npu.operators.registry import Tensor, operator, require_one_of, wide


@operator(
    "npu_rotary_mul(Tensor self, Tensor r1, Tensor r2, str rotary_mode='half', Tensor? rotate=None) -> Tensor",
    "differentiable",
)
def rotary_mul(input: Tensor, r1: Tensor, r2: Tensor, rotary_mode: str = "half", rotate: Tensor = None) -> Tensor:
    """input * r1 + rotate(input) * r2, where r1 holds the cosines and r2 the sines."""
    require_one_of("rotary_mode", rotary_mode, ("half", "interleave"))
    x, interleaved = wide(input), rotary_mode == "interleave"
    if rotate is None:
        first, second = halves(x, -1, interleaved)
        rotated = torch.stack((-second, first), -1 if interleaved else -2).flatten(-2)
    else:
        rotated = x @ rotate.to(x.dtype)
    return (x * r1 + rotated * r2).to(input.dtype)


@operator("npu_interleave_rope(Tensor x, Tensor cos, Tensor sin) -> Tensor")
def interleave_rope(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """The pairs lie side by side in x, and half a row apart in the result."""
    return rotary_mul(torch.cat(halves(x, interleaved=True), -1), cos, sin)


@operator(
    "npu_apply_rotary_pos_emb(Tensor query, Tensor key, Tensor cos, Tensor sin, str layout='BSND', "
    "str rotary_mode='half') -> (Tensor, Tensor)",
    "composite",
)
def apply_rotary_pos_emb(
    query: Tensor, key: Tensor, cos: Tensor, sin: Tensor, layout: str, rotary_mode: str
) -> tuple[Tensor, Tensor]:
    """In place, although the vendor's schema does not say so. The angles broadcast over the heads in each layout."""
    require_one_of("layout", layout, ("BSND", "BSH", "SBND", "BNSD", "TND"))
    return query.copy_(rotary_mul(query, cos, sin, rotary_mode)), key.copy_(rotary_mul(key, cos, sin, rotary_mode))
