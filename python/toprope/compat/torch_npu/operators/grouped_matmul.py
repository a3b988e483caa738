"""One matrix product for each group of rows, as the experts of a mixture need."""

import itertools
from collections.abc import Callable
from typing import Any

import torch

from toprope.compat.torch_npu.operators import activations, numbers
from toprope.compat.torch_npu.operators.matmuls import QUANTIZED_RESULTS, dequantized_product
from toprope.compat.torch_npu.operators.registry import (
    Tensor,
    has_values,
    operator,
    require,
    require_absent,
    require_one_of,
    unimplemented,
    wide,
)

_ACTIVATIONS: dict[int, Callable[[Tensor], Tensor]] = {
    0: lambda x: x,
    1: torch.relu,
    2: lambda x: activations.gelu(x, "tanh"),
    4: activations.fast_gelu,
    5: activations.silu,
}
_SCHEMA = (
    "(Tensor[] x, Tensor[] weight, *, Tensor[]? bias=None, Tensor[]? scale=None, Tensor[]? offset=None, "
    "Tensor[]? antiquant_scale=None, Tensor[]? antiquant_offset=None, Tensor[]? per_token_scale=None, "
    "{}? group_list=None, Tensor[]? activation_input=None, Tensor[]? activation_quant_scale=None, "
    "Tensor[]? activation_quant_offset=None, int? split_item=0, int? group_type=None, int? group_list_type=0, "
    "int? act_type=0, {}) -> Tensor[]"
)
_TYPES = (
    "int[]? tuning_config=None, int? output_dtype=None, int? x_dtype=None, int? weight_dtype=None, "
    "int? scale_dtype=None, int? per_token_scale_dtype=None"
)


def _sizes(group_list: Any, form: int, groups: int, rows: int) -> list[tuple[int, int]]:
    """(group, its rows), in the order of the rows."""
    if torch.is_tensor(group_list) and not has_values(group_list):
        return [(0, rows)]
    values = group_list.tolist() if torch.is_tensor(group_list) else group_list
    require(len(values) == groups, f"`group_list` must have an item for each of {groups} weights, got {len(values)}")
    if form == 0:
        values = [end - start for start, end in itertools.pairwise([0, *values])]
    sizes = [(group, size) for group, size in (values if form == 2 else enumerate(values))]
    is_valid = all(0 <= group < groups and size >= 0 for group, size in sizes) and sum(n for _, n in sizes) <= rows
    require(is_valid, f"`group_list` must divide at most {rows} rows among {groups} groups, and gives {sizes}")
    return sizes


def _product(x: Tensor, row_scale: Tensor, weight: Tensor, bias: Tensor, *scales: Tensor) -> Tensor:
    scale, antiquant_scale, antiquant_offset = scales
    if not x.is_floating_point():
        require_absent("for an int8 `x`", antiquant_scale=antiquant_scale, antiquant_offset=antiquant_offset)
        require_one_of("the dtypes of x and weight", (x.dtype, weight.dtype), [(torch.int8, torch.int8)])
        if scale is not None:
            require_one_of("a group's scale.shape", [*scale.shape], ([], [1], [weight.shape[-1]]))
        return dequantized_product(x, weight, scale, row_scale, bias)
    require_one_of("x.dtype", x.dtype, (torch.float16, torch.bfloat16, torch.float32))
    require_absent("for a float `x`", scale=scale, per_token_scale=row_scale)
    if weight.is_floating_point():
        require_one_of("weight.dtype", weight.dtype, [x.dtype])
        require_absent("for a float `weight`", antiquant_scale=antiquant_scale, antiquant_offset=antiquant_offset)
    else:
        require(antiquant_scale is not None, "an integer `weight` needs `antiquant_scale`")
        size = x.shape[-1] // antiquant_scale.shape[0] if antiquant_scale.dim() == 2 else 0
        weight = numbers.unpacked_weight(weight, x.shape[-1])
        weight = numbers.dequantized_weight(weight, antiquant_scale, antiquant_offset, size)
    return wide(x) @ wide(weight) + (0 if bias is None else bias)


@operator("npu_grouped_matmul.List" + _SCHEMA.format("int[]", "ScalarType? output_dtype=None"))
@operator("npu_grouped_matmul" + _SCHEMA.format("Tensor", _TYPES), hints=["tuning_config"])
def grouped_matmul(
    x: list[Tensor],
    weight: list[Tensor],
    bias: Any,
    scale: Any,
    antiquant_scale: Any,
    antiquant_offset: Any,
    per_token_scale: Any,
    group_list: Any,
    split_item: int | None,
    group_type: int | None,
    group_list_type: int | None,
    act_type: int | None,
    output_dtype: Any,
) -> list[Tensor]:
    """Rows past the last group give zeros."""
    require(x and weight, "`x` and `weight` must not be empty")
    require_one_of("split_item", split_item, (None, 0, 1, 2, 3))
    require_one_of("group_type", group_type, (None, -1, 0))
    require_one_of("group_list_type", group_list_type, (None, 0, 1, 2))
    require_one_of("act_type", act_type or 0, _ACTIVATIONS)
    results = [x[0].dtype] if x[0].is_floating_point() else QUANTIZED_RESULTS
    dtype = numbers.dtype_of("output_dtype", output_dtype, results, x[0].dtype)
    if dtype == torch.int32:
        require_absent("in an int32 result", act_type=act_type or None)
        scale = None
    require(scale or dtype == torch.int32 or x[0].is_floating_point(), f"a result in {dtype} needs `scale`")

    is_stacked, is_joined = len(weight) == 1 and weight[0].dim() == 3, split_item in (2, 3)
    groups = weight[0].shape[0] if is_stacked else len(weight)
    operands = [
        each[0] if each and is_stacked else each for each in (weight, bias, scale, antiquant_scale, antiquant_offset)
    ]
    operands = [each if torch.is_tensor(each) or each else None for each in operands]
    counts = [len(each) for each in operands if each is not None]
    require(counts == [groups] * len(counts), f"each group needs its own weight, bias and scales, got {counts} of them")

    rows = sum(each.shape[0] for each in x)
    if len(x) == 1 and group_list is not None:
        if not is_joined and torch.is_tensor(group_list):
            unimplemented(f"split_item={split_item} for one `x` and a `group_list` that is a tensor")
        order, sizes = zip(*_sizes(group_list, group_list_type or 0, groups, rows), strict=True)
        unused = rows - sum(sizes)
        x, per_token_scale = (each and each[0].split([*sizes, unused])[:-1] for each in (x, per_token_scale))
    else:
        require(len(x) == groups, f"without a `group_list`, `x` needs {groups} tensors, got {len(x)}")
        order, unused = tuple(range(groups)), 0
        if group_list is not None and (not torch.is_tensor(group_list) or has_values(group_list)):
            own, listed = (
                [(i, each.shape[0]) for i, each in enumerate(x)],
                _sizes(group_list, group_list_type or 0, groups, rows),
            )
            require(own == listed, f"`group_list` must agree with the rows of `x`, {own}, and gives {listed}")

    ys = []
    for group, part, row_scale in zip(order, x, per_token_scale or [None] * len(x), strict=True):
        y = _product(part, row_scale, *(None if each is None else each[group] for each in operands))
        ys.append(y if dtype == torch.int32 else numbers.narrowed(_ACTIVATIONS[act_type or 0](y), dtype))
    return [torch.nn.functional.pad(torch.cat(ys), (0, 0, 0, unused))] if is_joined else ys
