"""Choosing the best few: the experts of each token, or the candidates for the next token."""

import torch

from toprope.compat.torch_npu.operators.registry import Tensor, operator, require, require_one_of, require_within, wide


def _best(scores: Tensor, k: int) -> Tensor:
    """The positions of the k largest. Of equals the first comes first, which torch.topk does not promise."""
    require(0 < k <= scores.shape[-1], f"the number to choose must be from 1 to {scores.shape[-1]}, got {k}")
    return scores.argsort(dim=-1, descending=True, stable=True)[..., :k]


@operator("npu_moe_gating_top_k_softmax(Tensor x, Tensor? finished=None, int k=1) -> (Tensor, Tensor, Tensor)")
def gating_top_k_softmax(x: Tensor, finished: Tensor, k: int) -> tuple[Tensor, Tensor, Tensor]:
    """Weights, experts, and each choice's number, counted down the columns. A finished row has no valid expert."""
    scores = wide(x).softmax(-1)
    experts = _best(scores, k)
    weights = scores.gather(-1, experts).to(x.dtype)
    if finished is not None:
        experts = experts.masked_fill(finished.view(*x.shape[:-1], 1), x.shape[-1])
    numbers = torch.arange(experts.numel(), dtype=torch.int32, device=x.device).view(k, experts.numel() // k).T
    return weights, experts.int(), numbers.reshape(experts.shape)


@operator(
    "npu_moe_gating_top_k(Tensor x, int k, *, Tensor? bias=None, Tensor? input_ids=None, Tensor? tid2eid=None, "
    "int k_group=1, int group_count=1, int group_select_mode=0, int renorm=0, int norm_type=0, bool out_flag=False, "
    "float routed_scaling_factor=1.0, float eps=1e-20) -> (Tensor, Tensor, Tensor)",
    "differentiable",
)
def gating_top_k(
    x: Tensor,
    k: int,
    bias: Tensor,
    k_group: int,
    group_count: int,
    group_select_mode: int,
    norm_type: int,
    out_flag: bool,
    routed_scaling_factor: float,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """The bias takes part in the choice, and not in the weights. Only a sigmoid's weights are made to sum to 1."""
    require_one_of("norm_type", norm_type, (0, 1))
    require_one_of("group_select_mode", group_select_mode, (0, 1))
    count = x.shape[-1]
    require(group_count > 0 and count % group_count == 0, f"`group_count` must divide {count}, got {group_count}")
    require(k <= k_group * count // group_count, f"`k` must be at most {k_group * count // group_count}, got {k}")
    scores = x.float().sigmoid() if norm_type else x.float().softmax(-1)
    groups = (scores if bias is None else scores + bias).detach().unflatten(-1, (group_count, -1))
    merits = groups.topk(1 + group_select_mode).values.sum(-1)
    is_kept = torch.zeros_like(merits, dtype=torch.bool).scatter(-1, _best(merits, k_group), True)
    experts = _best(torch.where(is_kept[..., None], groups, -torch.inf).flatten(-2), k)
    weights = scores.gather(-1, experts)
    if norm_type:
        weights = weights / (weights.sum(-1, keepdim=True) + eps)
    return (
        (weights * routed_scaling_factor).to(x.dtype),
        experts.int(),
        scores if out_flag else torch.zeros_like(scores),
    )


@operator("npu_top_k_top_p(Tensor logits, Tensor? p=None, Tensor? k=None) -> Tensor")
def top_k_top_p(logits: Tensor, p: Tensor, k: Tensor) -> Tensor:
    """-inf for all but each row's k largest, and then for the least likely that together hold 1 - p or less."""
    require(p is not None or k is not None, "`p` or `k` must be given")
    rising, order = logits.sort(dim=-1, stable=True)
    if k is not None:
        require_within("k", k, 1, logits.shape[-1] + 1)
        rising = rising.masked_fill(rising < rising.gather(-1, logits.shape[-1] - k.long()[:, None]), -torch.inf)
    if p is not None:
        is_dropped = wide(rising).softmax(-1).cumsum(-1) <= 1 - wide(p)[:, None]
        is_dropped[:, -1] = False
        rising = rising.masked_fill(is_dropped, -torch.inf)
    return torch.empty_like(logits).scatter(-1, order, rising)
