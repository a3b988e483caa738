"""Matrix products of quantised or transposed operands."""

from typing import Any

import torch

from toprope.compat.torch_npu.operators import numbers
from toprope.compat.torch_npu.operators.numbers import dtype_of, narrowed, scaled
from toprope.compat.torch_npu.operators.registry import Tensor, operator, require, require_absent, require_one_of, wide

QUANTIZED_RESULTS = (torch.int8, torch.float16, torch.bfloat16, torch.int32)


def dequantized_product(x: Tensor, weight: Tensor, scale: Tensor, row_scale: Tensor, bias: Tensor) -> Tensor:
    """An integer bias is added before the scales, and a float one after. With no scale the result is in int32."""
    y = numbers.integer_matmul(x, weight)
    if bias is not None and not bias.is_floating_point():
        y, bias = y + bias, None
    if scale is None:
        require_absent("in an int32 result", **{"a float bias": bias, "a scale for each token": row_scale})
        return y
    y = scaled(y, scale) if row_scale is None else scaled(y, scale) * row_scale[:, None]
    return y if bias is None else y + bias


@operator(
    "npu_quant_matmul(Tensor x1, Tensor x2, Tensor scale, *, Tensor? offset=None, Tensor? pertoken_scale=None, "
    "Tensor? bias=None, int? output_dtype=None, int? x1_dtype=None, int? x2_dtype=None, "
    "int? pertoken_scale_dtype=None, int? scale_dtype=None, int[]? group_sizes=None, Tensor? y_scale=None) -> Tensor"
)
def quant_matmul(
    x1: Tensor, x2: Tensor, scale: Tensor, offset: Tensor, pertoken_scale: Tensor, bias: Tensor, output_dtype: Any
) -> Tensor:
    """An int32 result is not scaled."""
    dtype = dtype_of("output_dtype", output_dtype, QUANTIZED_RESULTS, torch.int8)
    require_one_of("x1.dtype", x1.dtype, (torch.int8, torch.int32))
    require_one_of("x2.dtype", x2.dtype, [x1.dtype])
    x1 = numbers.unpack_int4(x1) if x1.dtype == torch.int32 else x1
    x2 = numbers.unpacked_weight(x2, x1.shape[-1])
    require_one_of("scale.shape", [*scale.shape], ([1], [x2.shape[-1]], [1, x2.shape[-1]]))
    if pertoken_scale is not None:
        require_one_of("pertoken_scale.shape", [*pertoken_scale.shape], [[x1.shape[-2]]])
    if dtype != torch.int8 or not scale.is_floating_point():
        require_absent("except for an int8 result with a float scale", offset=offset)
    y = dequantized_product(x1, x2, None if dtype == torch.int32 else scale, pertoken_scale, bias)
    # The cube's offset is a whole number.
    return y if dtype == torch.int32 else narrowed(y if offset is None else y + offset.round(), dtype)


@operator(
    "npu_weight_quant_batchmatmul(Tensor x, Tensor weight, Tensor antiquant_scale, Tensor? antiquant_offset=None, "
    "Tensor? quant_scale=None, Tensor? quant_offset=None, Tensor? bias=None, int antiquant_group_size=0, "
    "int inner_precise=0, int? weight_dtype=None) -> Tensor"
)
def weight_quant_batchmatmul(
    x: Tensor,
    weight: Tensor,
    antiquant_scale: Tensor,
    antiquant_offset: Tensor,
    quant_scale: Tensor,
    quant_offset: Tensor,
    bias: Tensor,
    antiquant_group_size: int,
    inner_precise: int,
) -> Tensor:
    require_one_of("inner_precise", inner_precise, (0, 1))  # 1 only allows less precision.
    require_one_of("weight.dtype", weight.dtype, (torch.int8, torch.int32))
    require_one_of("antiquant_scale.dtype", antiquant_scale.dtype, (torch.float16, torch.bfloat16, torch.float32))
    weight = numbers.unpacked_weight(weight, x.shape[-1])
    groups = antiquant_scale.shape[0] if antiquant_scale.dim() == 2 else 1
    wanted = -(-x.shape[-1] // antiquant_group_size) if antiquant_group_size else 1
    require(groups in (1, wanted), f"`antiquant_scale` must have {wanted} rows for this group size, got {groups}")
    size = antiquant_group_size if groups > 1 else 0
    y = x.float() @ numbers.dequantized_weight(weight, antiquant_scale, antiquant_offset, size)
    y = y if bias is None else y + bias
    if quant_scale is None or not quant_scale.is_floating_point():
        require_absent("without a float `quant_scale`", quant_offset=quant_offset)
    if quant_scale is None:
        return y.to(x.dtype)
    return narrowed(scaled(y, quant_scale) + (0 if quant_offset is None else quant_offset.round()), torch.int8)


@operator(
    "npu_transpose_batchmatmul(Tensor input, Tensor weight, *, Tensor? bias=None, Tensor? scale=None, "
    "int[]? perm_x1=None, int[]? perm_x2=None, int[]? perm_y=None, int? batch_split_factor=1) -> Tensor"
)
def transpose_batchmatmul(
    input: Tensor, weight: Tensor, perm_x1: Any, perm_x2: Any, perm_y: Any, batch_split_factor: Any
) -> Tensor:
    require_one_of("perm_x1", perm_x1, (None, [0, 1, 2], [1, 0, 2]))
    require_one_of("perm_x2", perm_x2, (None, [0, 1, 2], [0, 2, 1]))
    require_one_of("perm_y", perm_y, (None, [1, 0, 2]))
    y = (wide(input).permute(perm_x1 or (0, 1, 2)) @ wide(weight).permute(perm_x2 or (0, 1, 2))).transpose(0, 1)
    if batch_split_factor not in (None, 1):
        y = y.flatten(1).unflatten(1, (batch_split_factor, -1)).transpose(0, 1)
    return y.to(input.dtype)
