"""Attention for inference: sequences of unequal lengths, paged caches, and keys with a separate rotary part."""

import functools
from typing import Any

import torch

from toprope.compat.torch_npu.operators.attention import FLOATS, Masking, attend, from_bnsd, spans, to_bnsd
from toprope.compat.torch_npu.operators.registry import (
    Tensor,
    composite,
    has_values,
    operator,
    require,
    require_one_of,
    require_within,
)

_LAYOUTS = (
    *("BSH", "BSND", "BNSD", "TND", "NTD", "TND_NTD", "NTD_TND"),
    *("BNSD_BSND", "BSH_BNSD", "BSND_BNSD", "BSH_NBSD", "BSND_NBSD", "BNSD_NBSD"),
)
_UNLIMITED = 2**31 - 1


def _optional(kind: str, names: str) -> str:
    return ", ".join(f"{kind}? {name}=None" for name in names.split())


_OPERANDS = "Tensor query, Tensor key, Tensor value, *"
_BAND = f"int pre_tokens={_UNLIMITED}, int next_tokens={_UNLIMITED}"
_FIRST = ", ".join(
    [
        _OPERANDS,
        _optional("Tensor", "pse_shift atten_mask"),
        _optional("SymInt[]", "actual_seq_lengths actual_seq_lengths_kv"),
        _optional("Tensor", "dequant_scale1 quant_scale1 dequant_scale2 quant_scale2 quant_offset2 antiquant_scale"),
        _optional("Tensor", "antiquant_offset key_antiquant_scale key_antiquant_offset value_antiquant_scale"),
        _optional("Tensor", "value_antiquant_offset block_table query_padding_size kv_padding_size"),
        _optional("Tensor", "key_shared_prefix value_shared_prefix"),
        _optional("SymInt[]", "actual_shared_prefix_len"),
        _optional("Tensor", "query_rope key_rope key_rope_antiquant_scale"),
        f'int num_heads=1, float scale=1.0, {_BAND}, str input_layout="BSH", int num_key_value_heads=0',
        "int sparse_mode=0, int inner_precise=0, int block_size=0, int antiquant_mode=0, int key_antiquant_mode=0",
        "int value_antiquant_mode=0, bool softmax_lse_flag=False",
    ]
)
_SECOND = ", ".join(
    [
        _OPERANDS,
        _optional("Tensor", "query_rope key_rope pse_shift atten_mask"),
        _optional("SymInt[]", "actual_seq_qlen actual_seq_kvlen"),
        _optional("Tensor", "block_table dequant_scale_query dequant_scale_key dequant_offset_key dequant_scale_value"),
        _optional("Tensor", "dequant_offset_value dequant_scale_key_rope quant_scale_out quant_offset_out"),
        _optional("Tensor", "quant_scale_p learnable_sink"),
        f'int num_query_heads=1, int num_key_value_heads=0, float softmax_scale=1.0, {_BAND}, str input_layout="BSH"',
        "int sparse_mode=0, int block_size=0, int query_quant_mode=0, int key_quant_mode=0, int value_quant_mode=0",
        "int inner_precise=0, bool return_softmax_lse=False",
        _optional("int", "query_dtype key_dtype value_dtype query_rope_dtype key_rope_dtype key_shared_prefix_dtype"),
        _optional("int", "value_shared_prefix_dtype dequant_scale_query_dtype dequant_scale_key_dtype"),
        _optional("int", "dequant_scale_value_dtype dequant_scale_key_rope_dtype out_dtype"),
    ]
)
_PROMPT = ", ".join(
    [
        _OPERANDS,
        _optional("Tensor", "padding_mask atten_mask pse_shift"),
        "int[]? actual_seq_lengths=None",
        _optional("Tensor", "deq_scale1 quant_scale1 deq_scale2 quant_scale2 quant_offset2"),
        f"int num_heads=1, float scale_value=1.0, int pre_tokens={_UNLIMITED}, int next_tokens=0",
        'str input_layout="BSH"',
        "int num_key_value_heads=0, int[]? actual_seq_lengths_kv=None, int sparse_mode=0",
    ]
)
_INCREMENTAL = ", ".join(
    [
        _OPERANDS,
        _optional("Tensor", "padding_mask atten_mask pse_shift"),
        "SymInt[]? actual_seq_lengths=None",
        _optional("Tensor", "antiquant_scale antiquant_offset block_table dequant_scale1 quant_scale1 dequant_scale2"),
        _optional("Tensor", "quant_scale2 quant_offset2 kv_padding_size"),
        'int num_heads=1, float scale_value=1.0, str input_layout="BSH", int num_key_value_heads=0, int block_size=0',
        "int inner_precise=1",
    ]
)


def _lengths(name: str, given: Any, batch: int, most: int) -> list[slice]:
    """One length serves the whole batch."""
    lengths = (given * batch if len(given) == 1 else given[:batch]) if given else [most] * batch
    is_valid = len(lengths) == batch and all(0 <= length <= most for length in lengths)
    require(is_valid, f"`{name}` must give {batch} lengths from 0 to {most}, got {given}")
    return [slice(length) for length in lengths]


def _pages(cache: Tensor, heads: int, block_size: int) -> Tensor:
    """[block, head, slot, D], or [block, head, slot, D / 16, 16] for the NZ form."""
    shape = [*cache.shape]
    pages = to_bnsd(cache, "BSH", heads) if cache.dim() == 3 else cache.transpose(2, 3) if cache.dim() == 5 else cache
    require(
        pages.shape[1:3] == (heads, block_size), f"a cache of shape {shape} lacks {heads} heads of {block_size} slots"
    )
    return pages


def _paged(pages: Tensor, table: Tensor, length: int) -> Tensor:
    blocks = table[: -(-length // pages.shape[2])].long()
    require_within("block_table", blocks, 0, pages.shape[0])
    return pages[blocks].flatten(3).transpose(0, 1).flatten(1, 2)[None, :, :length]


def _of_sequence(masking: Masking, number: int, is_decoding: bool) -> Masking:
    mask = masking.mask
    if mask is None or masking.mode > 1 or (mask.dim() == 2 and not is_decoding):
        return masking
    mask = mask[number if mask.shape[0] > 1 else 0]
    return masking._replace(mask=mask[None] if mask.dim() == 1 else mask)


@operator(f"npu_fused_infer_attention_score({_FIRST}) -> (Tensor, Tensor)", hints=["inner_precise"])
@operator(
    f"npu_fused_infer_attention_score_v2({_SECOND}) -> (Tensor, Tensor)",
    hints=["inner_precise"],
    renamed={
        "actual_seq_qlen": "actual_seq_lengths",
        "actual_seq_kvlen": "actual_seq_lengths_kv",
        "num_query_heads": "num_heads",
        "softmax_scale": "scale",
        "return_softmax_lse": "softmax_lse_flag",
    },
)
def fused_infer_attention_score(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    atten_mask: Tensor,
    num_heads: int,
    num_key_value_heads: int,
    scale: float,
    input_layout: str,
    actual_seq_lengths: Any = None,
    actual_seq_lengths_kv: Any = None,
    block_table: Tensor = None,
    block_size: int = 0,
    query_rope: Tensor = None,
    key_rope: Tensor = None,
    pre_tokens: int = _UNLIMITED,
    next_tokens: int = _UNLIMITED,
    sparse_mode: int = 0,
    softmax_lse_flag: bool = False,
) -> tuple[Tensor, Tensor]:
    """The result, and the logarithm of each row's sum of weights. A query that sees no key gives zeros and inf."""
    require_one_of("input_layout", input_layout, _LAYOUTS)
    require_one_of("query.dtype", query.dtype, FLOATS)
    require_one_of("the dtypes of key and value", (key.dtype, value.dtype), [(query.dtype, query.dtype)])
    require((query_rope is None) == (key_rope is None), "`query_rope` and `key_rope` must be given together")
    layout, heads = input_layout.partition("_")[0], num_key_value_heads or num_heads
    is_packed, is_paged = "T" in layout, block_table is not None
    q = torch.cat([to_bnsd(x, layout, num_heads) for x in (query, query_rope) if x is not None], -1)
    stores = [x for x in (value, key, key_rope) if x is not None]
    stores = [_pages(x, heads, block_size) if is_paged else to_bnsd(x, layout, heads) for x in stores]
    out = q.new_zeros(*q.shape[:3], stores[0].shape[3:].numel())
    lse = q.new_full((*q.shape[:3], 1), torch.inf, dtype=torch.float32)

    if has_values(query):
        # A single query takes its mask as it is, and has no length.
        is_decoding = q.shape[2] == 1 and not is_packed and query_rope is None
        masking = Masking(atten_mask, sparse_mode, pre_tokens, next_tokens).checked()
        if is_decoding and atten_mask is not None:
            require_one_of("sparse_mode, for one query", sparse_mode, (0, 1, 3))
            masking = masking._replace(mode=sparse_mode or 1)
        require(
            is_decoding or not sparse_mode or atten_mask is not None, f"sparse_mode={sparse_mode} needs `atten_mask`"
        )
        if is_packed:
            rows = spans("actual_seq_lengths", actual_seq_lengths, q.shape[2])
        else:
            rows = _lengths("actual_seq_lengths", q.shape[2] > 1 and actual_seq_lengths, q.shape[0], q.shape[2])
        if is_packed and not is_paged:
            keys = spans("actual_seq_lengths_kv", actual_seq_lengths_kv, stores[0].shape[2])
        else:
            require(actual_seq_lengths_kv or not is_paged, "`block_table` needs `actual_seq_lengths_kv`")
            most = block_table.shape[1] * block_size if is_paged else stores[0].shape[2]
            keys = _lengths("actual_seq_lengths_kv", actual_seq_lengths_kv, len(rows), most)
        require(len(rows) == len(keys), f"there are {len(rows)} sequences of queries and {len(keys)} of keys")

        for number, (own, seen) in enumerate(zip(rows, keys, strict=True)):
            batch = slice(None) if is_packed else slice(number, number + 1)
            v, *k = (_paged(x, block_table[number], seen.stop) if is_paged else x[batch, :, seen] for x in stores)
            part = q[batch, :, own]
            hidden = _of_sequence(masking, number, is_decoding).hidden(part.shape[2], v.shape[2])
            out[batch, :, own], largest, total = attend(part, torch.cat(k, -1), v, scale, None, hidden)
            lse[batch, :, own] = torch.where(total == 0, torch.inf, largest + total.log())

    lse = from_bnsd(lse, "TND" if is_packed else "BNSD") if softmax_lse_flag else lse.new_empty(0)
    return from_bnsd(out, input_layout.rpartition("_")[2]), lse


@operator(f"npu_prompt_flash_attention({_PROMPT}) -> Tensor", renamed={"scale_value": "scale"})
@operator(
    f"npu_incre_flash_attention({_INCREMENTAL}) -> Tensor",
    hints=["inner_precise"],
    renamed={"scale_value": "scale", "actual_seq_lengths": "actual_seq_lengths_kv"},
)
@functools.wraps(fused_infer_attention_score)
def _without_statistics(**arguments: Any) -> Tensor:
    return fused_infer_attention_score(**arguments)[0]


def _add_graph_forms(name: str, arguments: str) -> None:
    """The forms that programs use to capture a graph: results in given tensors, and the size of a workspace."""

    def into(*args: Any, out: list[Tensor], workspace: Tensor = None, **options: Any) -> Any:
        for target, result in zip(out, getattr(torch.ops.npu, name).default(*args, **options), strict=True):
            if result.numel():
                target.copy_(result.reshape(target.shape))
        return tuple(out)

    composite(f"{name}.out({arguments}, Tensor? workspace=None, Tensor(a!)[] out) -> (Tensor, Tensor)", into)
    composite(f"_{name}_get_max_workspace({arguments}) -> Tensor", lambda query, *_, **__: query.new_empty(0))


_add_graph_forms("npu_fused_infer_attention_score", _FIRST)
_add_graph_forms("npu_fused_infer_attention_score_v2", _SECOND)
