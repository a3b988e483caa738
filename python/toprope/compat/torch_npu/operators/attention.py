"""Attention for training, and the layouts, masks and arithmetic that attention for inference shares."""

import functools
import itertools
from typing import Any, NamedTuple

import torch
from torch.utils.checkpoint import checkpoint

from toprope.compat.torch_npu.operators.registry import (
    Tensor,
    has_values,
    operator,
    require,
    require_absent,
    require_one_of,
    wide,
)

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
# Attention takes queries this many scores at a time, so that long sequences fit in memory.
_SCORES_PER_STEP = 2**24


def _axes(layout: str) -> str:
    """Packed sequences, T, are a batch of one."""
    return ("B" * ("T" in layout) + layout).replace("T", "S").replace("H", "ND")


def to_bnsd(x: Tensor, layout: str, heads: int) -> Tensor:
    require(x.dim() == len(layout), f"the layout {layout} has {len(layout)} dimensions, got shape {[*x.shape]}")
    x = x.unflatten(-1, (heads, -1)) if "H" in layout else x[None] if "T" in layout else x
    x = x.permute([_axes(layout).index(axis) for axis in "BNSD"])
    require(x.shape[1] == heads, f"the number of heads is given as {heads}, and a tensor has {x.shape[1]}")
    return x


def from_bnsd(x: Tensor, layout: str) -> Tensor:
    x = x.permute(["BNSD".index(axis) for axis in _axes(layout)])
    return x.flatten(-2) if "H" in layout else x[0] if "T" in layout else x


def spans(name: str, ends: Any, total: int) -> list[slice]:
    """Of packed sequences. Zeros at the end of the running totals stand for empty ones."""
    require(ends, f"a layout with T needs `{name}`")
    bounds = [0, *itertools.accumulate(ends, lambda last, end: end or last)]
    require(bounds == sorted(bounds) and bounds[-1] <= total, f"`{name}` must rise to {total} at most, got {ends}")
    return [slice(*pair) for pair in itertools.pairwise(bounds)]


class Masking(NamedTuple):
    mask: Tensor
    mode: int
    before: int
    after: int

    def checked(self) -> "Masking":
        """In modes 2 to 4 the chip builds its pattern from pieces of the mask, which must be a triangle."""
        require_one_of("sparse_mode", self.mode, range(5))
        if self.mode > 1 and self.mask is not None and has_values(self.mask):
            is_triangle = torch.equal(self.mask.bool(), torch.ones_like(self.mask, dtype=torch.bool).triu(1))
            require(is_triangle, f"with sparse_mode={self.mode}, `atten_mask` must be true just above its diagonal")
        return self

    def hidden(self, queries: int, keys: int) -> Tensor:
        """True where a query may not see a key."""
        if self.mask is None:
            return None
        if self.mode < 2:
            mask = self.mask[..., :queries, :keys].bool()  # It is made for the longest sequence.
            fits = mask.shape[-1] == keys and mask.shape[-2] in (1, queries)
            require(fits, f"`atten_mask` must cover {queries} by {keys}, got shape {[*self.mask.shape]}")
            if self.mode == 1 or (self.before >= queries and self.after >= keys):
                return mask
        distance = torch.arange(keys, device=self.mask.device) - torch.arange(queries, device=self.mask.device)[:, None]
        if self.mode in (3, 4):  # Aligned at the bottom right corner.
            distance = distance - (keys - queries)
        if self.mode in (2, 3):
            return distance > 0
        outside_band = (distance > self.after) | (distance < -self.before)
        return outside_band if self.mode == 4 else outside_band | mask


def attend(q: Tensor, k: Tensor, v: Tensor, scale: float, bias: Tensor, hidden: Tensor) -> list[Tensor]:
    """In BNSD: the result, each row's largest score, and its sum of weights. A query that sees no key gives zeros."""
    require(q.shape[1] % k.shape[1] == 0, f"{q.shape[1]} query heads cannot share {k.shape[1]} key heads")
    require(q.shape[3] == k.shape[3], f"queries and keys must have one size, got {q.shape[3]} and {k.shape[3]}")
    k, v = (wide(x).repeat_interleave(q.shape[1] // x.shape[1], dim=1) for x in (k, v))
    full_shape = (*q.shape[:3], k.shape[2])
    step = max(1, _SCORES_PER_STEP // max(1, q.shape[0] * q.shape[1] * k.shape[2]))

    def part(start: int, q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, ...]:
        rows = (..., slice(start, start + step), slice(None))
        scores = wide(q[rows]) @ k.mT
        scores = (scores if bias is None else scores + bias.expand(full_shape)[rows]) * scale
        if hidden is not None:
            scores = scores.masked_fill(hidden.expand(full_shape)[rows], -torch.inf)
        lowest = torch.finfo(scores.dtype).min
        largest = torch.nn.functional.pad(scores.detach(), (0, 1), value=lowest).amax(-1, keepdim=True)
        weights = torch.exp(scores - largest)
        total = weights.sum(-1, keepdim=True)
        return (weights @ v / total.masked_fill(total == 0, 1)).to(q.dtype), largest, total.detach()

    # Autograd would otherwise keep the scores of every step.
    recomputes = step < q.shape[2] and torch.is_grad_enabled() and any(x.requires_grad for x in (q, k, v))
    run = functools.partial(checkpoint, part, use_reentrant=False, preserve_rng_state=False) if recomputes else part
    parts = [run(start, q, k, v) for start in (range(0, q.shape[2], step) if step < q.shape[2] else [0])]
    return [torch.cat(pieces, dim=2) for pieces in zip(*parts, strict=True)]


@operator(
    "npu_fusion_attention(Tensor query, Tensor key, Tensor value, int head_num, str input_layout, Tensor? pse=None, "
    "Tensor? padding_mask=None, Tensor? atten_mask=None, float scale=1., float keep_prob=1., "
    "int pre_tockens=2147483647, int next_tockens=2147483647, int inner_precise=0, int[]? prefix=None, "
    "int[]? actual_seq_qlen=None, int[]? actual_seq_kvlen=None, int sparse_mode=0, bool gen_mask_parallel=True, "
    'bool sync=False, str softmax_layout="", Tensor? sink=None, Tensor? dropout_mask=None, int seed=0, int offset=0) '
    "-> (Tensor, Tensor, Tensor, Tensor, int, int, int)",
    "differentiable",
    hints=["inner_precise", "gen_mask_parallel", "sync"],
)
def fusion_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    head_num: int,
    input_layout: str,
    pse: Tensor,
    atten_mask: Tensor,
    scale: float,
    pre_tockens: int,
    next_tockens: int,
    actual_seq_qlen: Any,
    actual_seq_kvlen: Any,
    sparse_mode: int,
    softmax_layout: str,
) -> tuple[Any, ...]:
    """Returns (output, row maxima, row sums, an empty tensor, 0, 0, 0); the last four describe dropout."""
    layout = input_layout.upper()
    require_one_of("input_layout", layout, ("BNSD", "BSND", "BSH", "SBH", "TND"))
    require_one_of("softmax_layout", softmax_layout, ("", "TND") if layout == "TND" else [""])
    require_one_of("query.dtype", query.dtype, FLOATS)
    masking = Masking(atten_mask, sparse_mode, pre_tockens, next_tockens).checked()
    q = to_bnsd(query, layout, head_num)
    key_heads = key.shape[-1] // q.shape[-1] if "H" in layout else key.shape[layout.index("N")]
    k, v = (to_bnsd(x, layout, key_heads) for x in (key, value))

    def attend_to(rows: slice, keys: slice) -> list[Tensor]:
        part, seen = q[:, :, rows], k[:, :, keys]
        return attend(part, seen, v[:, :, keys], scale, pse, masking.hidden(part.shape[2], seen.shape[2]))

    if layout == "TND":
        require_absent("in the TND layout", pse=pse)
        rows, keys = (
            spans("actual_seq_qlen", actual_seq_qlen, q.shape[2]),
            spans("actual_seq_kvlen", actual_seq_kvlen, k.shape[2]),
        )
        require(len(rows) == len(keys), f"there are {len(rows)} sequences of queries and {len(keys)} of keys")
        # The queries after the last sequence see no key.
        outs, *lists = zip(*map(attend_to, [*rows, slice(rows[-1].stop, None)], [*keys, slice(0)]), strict=True)
        out = torch.cat(outs, 2)
        # Unless TND is asked for, each sequence's statistics lie head by head, whatever the shape says.
        flat = [torch.cat([(x.transpose(1, 2) if softmax_layout else x).flatten() for x in each]) for each in lists]
        statistics = [x.view(*query.shape[:2], 1) for x in flat]
    else:
        for name, ends, x in (("actual_seq_qlen", actual_seq_qlen, q), ("actual_seq_kvlen", actual_seq_kvlen, k)):
            if ends:  # Outside the TND layout every sequence is whole.
                require_one_of(name, ends, [[x.shape[2] * (i + 1) for i in range(x.shape[0])]])
        if pse is not None:
            require_one_of("pse.shape[-2]", pse.shape[-2], (1, q.shape[2]))
        out, *statistics = attend_to(slice(None), slice(None))
    # The chip repeats each row statistic over a 32-byte block.
    return from_bnsd(out, layout), *(x.repeat_interleave(8, -1) for x in statistics), query.new_empty(0), 0, 0, 0


@operator("npu_attention_update(Tensor[] lse, Tensor[] local_out, int update_type) -> (Tensor, Tensor)")
def attention_update(lse: list[Tensor], local_out: list[Tensor], update_type: int) -> tuple[Tensor, Tensor]:
    """Joins the results of attending to parts of the keys."""
    require_one_of("update_type", update_type, (0, 1))
    logs = torch.stack(lse)
    out = (logs.softmax(0)[..., None] * torch.stack(local_out)).sum(0).to(local_out[0].dtype)
    return out, logs.logsumexp(0) if update_type else logs.new_empty(0)
