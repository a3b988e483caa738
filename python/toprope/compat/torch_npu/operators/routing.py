"""Sorting tokens by their experts, and putting the experts' results back together."""

from typing import Any

import torch

from toprope.compat.torch_npu.operators.numbers import quantized_rows
from toprope.compat.torch_npu.operators.quantization import affine
from toprope.compat.torch_npu.operators.registry import (
    Tensor,
    operator,
    require,
    require_absent,
    require_one_of,
    require_within,
    wide,
)


def _positions(like: Tensor, count: int) -> Tensor:
    return torch.arange(count, device=like.device)


def _rows(x: Tensor, indices: Tensor) -> Tensor:
    """Zeros for the index -1, and for the one past the end."""
    return torch.cat([x, x.new_zeros(1, *x.shape[1:])])[indices.long()]


@operator(
    "npu_moe_init_routing(Tensor x, Tensor row_idx, Tensor expert_idx, int active_num) -> (Tensor, Tensor, Tensor)"
)
def init_routing(x: Tensor, row_idx: Tensor, expert_idx: Tensor, active_num: int) -> tuple[Tensor, Tensor, Tensor]:
    require(active_num >= 0, f"`active_num` must not be negative, got {active_num}")
    require_within("row_idx", row_idx, 0, row_idx.numel())
    experts, order = expert_idx.flatten().sort(stable=True)
    sources = row_idx.flatten()[order].long()
    places = torch.zeros_like(sources).scatter(0, sources, _positions(x, sources.shape[0]))
    return x[sources[: active_num * expert_idx.shape[1]] % x.shape[0]], places.int(), experts


def _histogram(counts: Tensor, form: int, first: int, experts: int) -> Tensor:
    if form != 2:
        return counts if form else counts.cumsum(0)
    pairs = torch.stack([first + _positions(counts, counts.shape[0]), counts], 1) * (counts[:, None] > 0)
    return torch.nn.functional.pad(pairs[(counts == 0).int().argsort(stable=True)], (0, 0, 0, experts - pairs.shape[0]))


@operator(
    "npu_moe_init_routing_v2(Tensor x, Tensor expert_idx, *, Tensor? scale=None, Tensor? offset=None, "
    "int active_num=-1, int expert_capacity=-1, int expert_num=-1, int drop_pad_mode=0, int expert_tokens_num_type=0, "
    "bool expert_tokens_num_flag=False, int quant_mode=-1, int[2] active_expert_range=[], int row_idx_type=0, "
    "int? x_dtype=None) -> (Tensor, Tensor, Tensor, Tensor)"
)
def init_routing_v2(
    x: Tensor,
    expert_idx: Tensor,
    scale: Tensor,
    offset: Tensor,
    active_num: int,
    expert_capacity: int,
    expert_num: int,
    drop_pad_mode: int,
    expert_tokens_num_type: int,
    expert_tokens_num_flag: bool,
    quant_mode: int,
    active_expert_range: list[int],
    row_idx_type: int,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The sorted rows, the map between choices and rows, each expert's count, and each row's scale."""
    require_one_of("quant_mode", quant_mode, (-1, 0, 1))
    require_one_of("drop_pad_mode", drop_pad_mode, (0, 1))
    require_one_of("row_idx_type", row_idx_type, [0] if drop_pad_mode else (0, 1))
    require_one_of("expert_tokens_num_type", expert_tokens_num_type, (0, 1, 2))
    if drop_pad_mode and expert_tokens_num_flag:
        require_one_of("expert_tokens_num_type", expert_tokens_num_type, [1])
    first, end = active_expert_range or (0, expert_num)
    require(0 <= first < end, f"`expert_num` or `active_expert_range` must name experts, got {first} to {end}")
    experts, choices = end - first, expert_idx.numel()

    # The choices of other experts go last.
    own = expert_idx.flatten().long() - first
    own, order = torch.where((own >= 0) & (own < experts), own, experts).sort(stable=True)
    bounds = torch.searchsorted(own, _positions(x, experts + 1))
    places, is_kept = _positions(x, choices), own < experts
    rows = min(active_num, choices) if active_num > 0 else choices
    if drop_pad_mode:
        require(
            (first, end) == (0, expert_num) and expert_capacity > 0, "drop_pad_mode=1 needs all experts and a capacity"
        )
        rank = places - bounds[own]
        places, is_kept, rows = own * expert_capacity + rank, is_kept & (rank < expert_capacity), end * expert_capacity
    targets = torch.where(is_kept & (places < rows), places, rows)

    def by_row(values: Tensor, missing: int) -> Tensor:
        return values.new_full([rows + 1], missing).scatter(0, targets, values)[:rows]

    tokens = by_row(order // expert_idx.shape[-1], -1)
    y, scales = _quantized(x, tokens, by_row(own, 0), scale, offset, quant_mode)
    indices = order if row_idx_type else torch.empty_like(order).scatter(0, order, torch.where(is_kept, places, -1))
    counts = _histogram(bounds.diff(), expert_tokens_num_type, first, expert_num)
    y = y.unflatten(0, (end, expert_capacity)) if drop_pad_mode else y
    return y, indices.int(), counts if expert_tokens_num_flag else torch.zeros_like(counts), scales


def _quantized(x: Tensor, tokens: Tensor, experts: Tensor, scale: Tensor, offset: Tensor, mode: int) -> Any:
    y, no_scales = _rows(x, tokens), x.new_zeros(tokens.shape, dtype=torch.float32)
    if mode == 0:
        require(scale is not None and offset is not None, "quant_mode=0 needs `scale` and `offset`")
        return affine(y, scale, offset, False, torch.int8) * (tokens[:, None] >= 0), no_scales
    require_absent(f"with quant_mode={mode}", offset=offset)
    if mode == 1:
        require(
            scale is None or scale.dim() == 2, "with quant_mode=1, `scale` must have one row, or one for each expert"
        )
        return quantized_rows(y if scale is None else wide(y) * (scale if scale.shape[0] == 1 else scale[experts]))
    if scale is not None:
        require_one_of("scale.shape", [*scale.shape], [[x.shape[0]]])
    return y, no_scales if scale is None else _rows(scale, tokens)


@operator("npu_moe_compute_expert_tokens(Tensor sorted_expert_for_source_row, int num_expert) -> Tensor")
def compute_expert_tokens(sorted_expert_for_source_row: Tensor, num_expert: int) -> Tensor:
    """Where each expert's rows end."""
    experts = sorted_expert_for_source_row
    return torch.searchsorted(experts.long(), _positions(experts, num_expert), right=True).to(experts.dtype)


@operator(
    "npu_moe_finalize_routing(Tensor expanded_permuted_rows, Tensor? skip1, Tensor? skip2, Tensor? bias, "
    "Tensor? scales, Tensor expanded_src_to_dst_row, Tensor? export_for_source_row, int? drop_pad_mode=0, int? k=1) "
    "-> Tensor"
)
def finalize_routing(
    expanded_permuted_rows: Tensor,
    skip1: Tensor,
    skip2: Tensor,
    bias: Tensor,
    scales: Tensor,
    expanded_src_to_dst_row: Tensor,
    export_for_source_row: Tensor,
    drop_pad_mode: int | None,
) -> Tensor:
    """In modes 0 and 1 the indices run over the tokens first, and in 2 and 3 over a token's choices."""
    require_one_of("drop_pad_mode", drop_pad_mode, (None, 0, 1, 2, 3))
    rows, k = wide(expanded_permuted_rows).flatten(0, -2), 1 if scales is None else scales.shape[1]
    indices = expanded_src_to_dst_row
    require_within("expanded_src_to_dst_row", indices, -1, rows.shape[0])
    indices = indices.unflatten(0, (-1, k)) if drop_pad_mode in (2, 3) else indices.unflatten(0, (k, -1)).T
    parts = _rows(rows, indices)
    if bias is not None:
        require(export_for_source_row is not None, "`bias` needs `export_for_source_row`")
        require_within("export_for_source_row", export_for_source_row, 0, bias.shape[0])
        parts = parts + bias[export_for_source_row.long()] * (indices[..., None] >= 0)
    total = (parts if scales is None else parts * scales[..., None]).sum(1)
    return sum((skip for skip in (skip1, skip2) if skip is not None), total).to(expanded_permuted_rows.dtype)


@operator(
    "npu_moe_token_permute(Tensor tokens, Tensor indices, int? num_out_tokens=None, bool padded_mode=False) "
    "-> (Tensor, Tensor)",
    "differentiable",
)
def token_permute(tokens: Tensor, indices: Tensor, num_out_tokens: int | None) -> tuple[Tensor, Tensor]:
    """The sorted rows, and the row that each choice went to."""
    order = indices.flatten().argsort(stable=True)
    return tokens[order[: num_out_tokens or None] // indices.shape[1:].numel()], order.argsort().int()


@operator(
    "npu_moe_token_unpermute(Tensor permuted_tokens, Tensor sorted_indices, Tensor? probs=None, "
    "bool padded_mode=False, int[]? restore_shape=None) -> Tensor",
    "differentiable",
    hints=["restore_shape"],  # Only the padded mode reads it.
)
def token_unpermute(permuted_tokens: Tensor, sorted_indices: Tensor, probs: Tensor) -> Tensor:
    """A choice whose row `num_out_tokens` cut off adds nothing."""
    require_within("sorted_indices", sorted_indices, 0, max(sorted_indices.numel(), permuted_tokens.shape[0]))
    parts = _rows(permuted_tokens, sorted_indices.clamp(max=permuted_tokens.shape[0]))
    if probs is None:
        return parts
    return (wide(parts).unflatten(0, probs.shape) * probs[..., None]).sum(1).to(permuted_tokens.dtype)
