"""Writing and reading caches of keys and values."""

from typing import Any

import torch

from toprope.compat.torch_npu.operators.norms import rms_norm
from toprope.compat.torch_npu.operators.registry import (
    Tensor,
    has_values,
    operator,
    require,
    require_one_of,
    require_within,
)
from toprope.compat.torch_npu.operators.rotary import interleave_rope


@operator(
    "npu_scatter_pa_kv_cache(Tensor key, Tensor value, Tensor(a!) key_cache, Tensor(b!) value_cache, "
    "Tensor slot_mapping, *, Tensor? compress_lens=None, Tensor? compress_seq_offsets=None, Tensor? seq_lens=None, "
    "str? cache_mode='PA_NZ') -> ()"
)
def scatter_pa_kv_cache(
    key: Tensor, value: Tensor, key_cache: Tensor, value_cache: Tensor, slot_mapping: Tensor, cache_mode: str | None
) -> None:
    """A token with a negative slot is left out."""
    require_one_of("cache_mode", cache_mode, ("PA_NZ", "Norm", None))
    require_one_of("key.dim()", key.dim(), [3])
    for tokens, cache in ((key, key_cache), (value, value_cache)):
        # [block, slot, ...] in both modes: PA_NZ cuts a token into pieces, and keeps a block's like pieces together.
        slots = cache.transpose(1, 2) if cache_mode == "PA_NZ" else cache
        fits = cache.dim() == 4 and slots.shape[2:].numel() == tokens.shape[1:].numel()
        require(fits, f"a cache of shape {[*cache.shape]} in mode {cache_mode} cannot hold tokens {[*tokens.shape]}")
        if has_values(slot_mapping):
            is_written, size = slot_mapping >= 0, slots.shape[1]
            targets = slot_mapping[is_written].long()
            require_within("slot_mapping", targets, 0, slots.shape[0] * size)
            slots[targets // size, targets % size] = tokens[is_written].flatten(1).unflatten(1, slots.shape[2:])


@operator(
    "npu_gather_pa_kv_cache(Tensor key_cache, Tensor value_cache, Tensor block_tables, Tensor seq_lens, "
    "Tensor(a!) key, Tensor(b!) value, *, Tensor? seq_offset=None, bool is_seq_lens_cumsum=False) -> ()"
)
def gather_pa_kv_cache(
    key_cache: Tensor,
    value_cache: Tensor,
    block_tables: Tensor,
    seq_lens: Tensor,
    key: Tensor,
    value: Tensor,
    seq_offset: Tensor,
    is_seq_lens_cumsum: bool,
) -> None:
    """Packs each sequence's tokens, one sequence after another."""
    if not has_values(seq_lens):
        return
    lengths, size = (seq_lens.diff() if is_seq_lens_cumsum else seq_lens).long(), key_cache.shape[1]
    sequences = torch.repeat_interleave(lengths)[: key.shape[0]]
    positions = torch.arange(len(sequences), device=key.device) - (lengths.cumsum(0) - lengths)[sequences]
    if seq_offset is not None:
        require_one_of("max(seq_offset % block_size)", int((seq_offset % size).max()), [0])
        positions = positions + seq_offset[sequences]
    require_within("the position in a sequence", positions, 0, block_tables.shape[1] * size)
    blocks = block_tables[sequences, positions // size].long()
    require_within("block_tables", blocks, 0, key_cache.shape[0])
    for tokens, cache in ((key, key_cache), (value, value_cache)):
        require_one_of("cache.shape[2:]", [*cache.shape[2:]], [[*tokens.shape[1:]]])
        tokens[: len(blocks)] = cache[blocks, positions % size]


@operator(
    "npu_kv_rmsnorm_rope_cache(Tensor kv, Tensor gamma, Tensor cos, Tensor sin, Tensor index, Tensor k_cache, "
    "Tensor ckv_cache, *, Tensor? k_rope_scale=None, Tensor? c_kv_scale=None, Tensor? k_rope_offset=None, "
    "Tensor? c_kv_offset=None, Tensor? v=None, float epsilon=1e-5, str cache_mode='Norm', bool is_output_kv=False) "
    "-> (Tensor, Tensor, Tensor, Tensor)",
    "composite",
)
def kv_rmsnorm_rope_cache(
    kv: Tensor,
    gamma: Tensor,
    cos: Tensor,
    sin: Tensor,
    index: Tensor,
    k_cache: Tensor,
    ckv_cache: Tensor,
    epsilon: float,
    cache_mode: str,
    is_output_kv: bool,
) -> tuple[Any, ...]:
    """Norms the start of each row and rotates the rest. The caches change in place, unlike the schema."""
    require_one_of("cache_mode", cache_mode, ("Norm", "PA", "PA_BNSD", "PA_NZ"))
    require_one_of("kv.shape[1]", kv.shape[1], [1])
    width = gamma.shape[0]
    rows = [interleave_rope(kv[..., width:], cos, sin), rms_norm(kv[..., :width], gamma, epsilon)[0]]
    caches, slots = [k_cache, ckv_cache], index
    if cache_mode == "Norm":  # Each sequence is one block.
        caches, length = [cache.transpose(1, 2) for cache in caches], k_cache.shape[2]
        require_within("index", index, -1, length)
        slots = torch.where(index < 0, -1, index + length * torch.arange(kv.shape[0], device=kv.device)[:, None])
    elif cache_mode == "PA_NZ":
        caches = [cache.view(cache.shape[0], -1, cache.shape[1], 16) for cache in caches]
    tokens = [each.flatten(0, 2)[:, None] for each in rows]
    mode = "PA_NZ" if cache_mode == "PA_NZ" else "Norm"
    torch.ops.npu.npu_scatter_pa_kv_cache(*tokens, *caches, slots.flatten(), cache_mode=mode)
    return k_cache, ckv_cache, *(rows if is_output_kv and cache_mode != "Norm" else map(torch.zeros_like, rows))


@operator("npu_scatter_nd_update_(Tensor(a!) self, Tensor indices, Tensor updates) -> Tensor(a!)", "composite")
def scatter_nd_update_in_place(input: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    wanted = [*indices.shape[:-1], *input.shape[indices.shape[-1] :]]
    require([*updates.shape] == wanted, f"`updates` must have shape {wanted}, got {[*updates.shape]}")
    positions = indices.long().unbind(-1)
    for position, size in zip(positions, input.shape, strict=False):
        require_within("indices", position, 0, size)
    return input.index_put_(positions, updates)


@operator("npu_scatter_nd_update(Tensor self, Tensor indices, Tensor updates) -> Tensor")
def scatter_nd_update(input: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    return scatter_nd_update_in_place(input.clone(), indices, updates)
