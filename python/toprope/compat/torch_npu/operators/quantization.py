"""From floats to int8, int4 and fp8."""

from typing import Any

import torch

from toprope.compat.torch_npu.operators import numbers
from toprope.compat.torch_npu.operators.activations import clipped_glu, halves, silu
from toprope.compat.torch_npu.operators.numbers import INT4, dtype_of, narrowed, quantized_rows
from toprope.compat.torch_npu.operators.registry import (
    Tensor,
    has_values,
    operator,
    require,
    require_absent,
    require_one_of,
    require_within,
    wide,
)

_STORED_AS = {torch.qint8: torch.int8, torch.quint8: torch.uint8, torch.qint32: torch.int32}


def affine(x: Tensor, scale: Tensor, offset: Tensor, divides: bool, dtype: Any) -> Tensor:
    y = wide(x) / scale if divides else wide(x) * scale
    return narrowed(y if offset is None else y + offset, dtype)


@operator(
    "npu_quantize(Tensor self, Tensor scales, Tensor? zero_points, int dtype, int axis=1, bool div_mode=True) -> Tensor"
)
def quantize(input: Tensor, scales: Tensor, zero_points: Tensor, dtype: int, axis: int, div_mode: bool) -> Tensor:
    kinds = [*_STORED_AS, *_STORED_AS.values()] if div_mode else [torch.qint8, torch.int8, INT4]
    kind = dtype_of("dtype", dtype, kinds)
    if not div_mode and axis != -2:
        axis = -1  # This mode takes any other axis for the last.

    def along_axis(x: Tensor) -> Tensor:
        return x if x is None or x.dim() != 1 else x.view(-1, *[1] * (input.dim() - 1 - axis % input.dim()))

    return affine(input, along_axis(scales), along_axis(zero_points), div_mode, _STORED_AS.get(kind, kind))


def _group_of_each_row(ends: Tensor, rows: int) -> Tensor:
    """A row past the last group gives the number of groups."""
    return torch.searchsorted(ends.long(), torch.arange(rows, device=ends.device), right=True)


@operator(
    "npu_dynamic_quant(Tensor input, *, Tensor? smooth_scales=None, Tensor? group_index=None, int? dst_type=None, "
    'str quant_mode="pertoken", float dst_type_max=0.0) -> (Tensor, Tensor)'
)
def dynamic_quant(input: Tensor, smooth_scales: Tensor, group_index: Tensor, dst_type: int | None) -> Any:
    dtype = dtype_of("dst_type", dst_type, [torch.int8, INT4], torch.int8)
    require(input.dim() > 1, f"the input must have 2 dimensions or more, got shape {list(input.shape)}")
    if smooth_scales is None:
        require_absent("without `smooth_scales`", group_index=group_index)
        return quantized_rows(input, dtype)
    wanted = [*([] if group_index is None else group_index.shape), input.shape[-1]]
    require([*smooth_scales.shape] == wanted, f"`smooth_scales` must have shape {wanted}, got {[*smooth_scales.shape]}")
    if group_index is not None:
        rows = input.shape[:-1].numel()
        if has_values(group_index):
            ends = group_index.tolist()
            require(ends == sorted(ends) and ends[-1] == rows, f"`group_index` must rise to {rows}, got {ends}")
        smooth_scales = smooth_scales[_group_of_each_row(group_index, rows)].view(input.shape)
    return quantized_rows(wide(input) * smooth_scales, dtype)


@operator(
    'npu_dynamic_mx_quant(Tensor input, *, int axis=-1, str round_mode="rint", int dst_type=296, int block_size=32, '
    "int? scale_alg=0, float dst_type_max=0.0, float max_low_bound=0.0) -> (Tensor, Tensor)"
)
def dynamic_mx_quant(input: Tensor, axis: int, dst_type: int) -> tuple[Tensor, Tensor]:
    """Each 32 elements share a power of two. The result has its exponent plus 127, in bytes that come in pairs."""
    dtype = dtype_of("dst_type", dst_type, [torch.float8_e4m3fn, torch.float8_e5m2])
    require_one_of("axis", axis, (-1, input.dim() - 1))
    width, most = input.shape[-1], torch.finfo(dtype).max
    blocks = torch.nn.functional.pad(input.float(), (0, -width % 64)).unflatten(-1, (-1, 32))
    largest = blocks.abs().amax(-1, keepdim=True)
    exponent = ((largest.view(torch.int32) >> 23) - (int(most).bit_length() - 1)).clamp(min=0)
    y = (blocks * ((254 - exponent) << 23).view(torch.float32)).clamp(-most, most)
    y, exponent = torch.where(largest.isfinite(), y, torch.nan), torch.where(largest.isfinite(), exponent, 255)
    return y.flatten(-2)[..., :width].to(dtype), exponent.to(torch.uint8).squeeze(-1).unflatten(-1, (-1, 2))


@operator(
    "npu_dequant_swiglu_quant(Tensor x, *, Tensor? weight_scale=None, Tensor? activation_scale=None, "
    "Tensor? bias=None, Tensor? quant_scale=None, Tensor? quant_offset=None, Tensor? group_index=None, "
    "bool activate_left=False, int quant_mode=0, int? dst_type=None, int? round_mode=None, int? activate_dim=None, "
    "int swiglu_mode=0, float clamp_limit=7.0, float glu_alpha=1.702, float glu_bias=1.0) -> (Tensor, Tensor)"
)
def dequant_swiglu_quant(
    x: Tensor,
    weight_scale: Tensor,
    activation_scale: Tensor,
    bias: Tensor,
    quant_scale: Tensor,
    group_index: Tensor,
    activate_left: bool,
    quant_mode: int,
    dst_type: int | None,
    swiglu_mode: int,
    clamp_limit: float,
    glu_alpha: float,
    glu_bias: float,
) -> tuple[Tensor, Tensor]:
    dtype_of("dst_type", dst_type, [torch.int8], torch.int8)
    require_one_of("quant_mode", quant_mode, [1])
    require_one_of("swiglu_mode", swiglu_mode, (0, 1, 2))
    if x.is_floating_point():
        require_absent("for floats", weight_scale=weight_scale, activation_scale=activation_scale, bias=bias)
    if bias is not None:
        require_one_of("bias.dtype", bias.dtype, [torch.int32])
        require_absent("with `bias`", group_index=group_index)
    y = (x if bias is None else x + bias).flatten(0, -2).float()
    counts = y.new_full([1], y.shape[0], dtype=torch.int64) if group_index is None else group_index
    groups = _group_of_each_row(counts.cumsum(0), y.shape[0])

    def by_group(scale: Tensor) -> Tensor:
        return 1 if scale is None else scale.reshape(counts.shape[0], -1)[groups.clamp(max=counts.shape[0] - 1)]

    y = y * by_group(weight_scale) * (1 if activation_scale is None else activation_scale.reshape(-1, 1))
    gate, up = halves(y, interleaved=swiglu_mode == 1)
    if swiglu_mode != 1 and not activate_left:
        gate, up = up, gate
    y = clipped_glu(gate, up, glu_alpha, clamp_limit, glu_bias) if swiglu_mode else silu(gate) * up
    y = torch.where(groups[:, None] < counts.shape[0], y * by_group(quant_scale), 0)
    return quantized_rows(y.view(*x.shape[:-1], y.shape[-1]))


@operator("npu_trans_quant_param(Tensor scale, Tensor? offset=None, int? round_mode=0) -> Tensor")
def trans_quant_param(scale: Tensor, offset: Tensor, round_mode: int | None) -> Tensor:
    require_one_of("round_mode", round_mode, (0, 1, None))
    return numbers.packed_scale(scale, offset, bool(round_mode))


@operator("npu_convert_weight_to_int4pack(Tensor weight, int inner_k_tiles=0) -> Tensor")
def convert_weight_to_int4pack(weight: Tensor) -> Tensor:
    require_one_of("weight.dtype", weight.dtype, [torch.int32])
    require_within("weight", weight, -8, 8)
    return numbers.pack_int4(weight)
