"""torch_npu's gating and routing for a mixture of experts, against loops."""

import itertools

import numpy as np
import pytest

from support.npu_operators import assert_close, assert_rounded, call, floats, integers, random, sigmoid, softmax


def best(scores, count, among=None):
    return sorted(among or range(len(scores)), key=lambda i: (-scores[i], i))[:count]


def test_gating_top_k_softmax():
    x, finished = floats(4, 6).round(), np.array([False, True, False, False])
    weights, experts, numbers = call("npu_moe_gating_top_k_softmax", x, finished, 3)
    for row in range(4):
        assert_close(weights[row], softmax(x[row])[best(x[row], 3)])
        assert experts[row].tolist() == ([6] * 3 if finished[row] else best(x[row], 3))
        assert numbers[row].tolist() == [row, row + 4, row + 8]


@pytest.mark.parametrize(("norm", "select"), [*itertools.product((0, 1), repeat=2)])
def test_gating_top_k(norm, select):
    x, bias = random.normal(size=(9, 16)).astype(np.float32), floats(16) / 8
    options = {"k_group": 2, "group_count": 4, "group_select_mode": select, "norm_type": norm, "out_flag": True}
    results = call("npu_moe_gating_top_k", x, 3, bias=bias, routed_scaling_factor=2.5, **options)
    for logits, weights, experts, scores in zip(x, *results, strict=True):
        assert_close(scores, (sigmoid if norm else softmax)(logits))
        groups = best([sum(sorted(group)[-1 - select :]) for group in (scores + bias).reshape(4, 4)], 2)
        assert experts.tolist() == best(scores + bias, 3, [i for i in range(16) if i // 4 in groups])
        assert_close(weights, 2.5 * scores[experts] / (scores[experts].sum() if norm else 1))


def test_top_k_top_p():
    logits, k, p = random.normal(size=(4, 9)).astype(np.float32), np.int32([1, 4, 9, 6]), np.float32([1, 0.6, 0.9, 0])
    for row, result in enumerate(call("npu_top_k_top_p", logits, p, k)):
        order = best(logits[row], k[row])
        count = next(n for n in range(1, 10) if softmax(logits[row, order])[:n].sum() >= p[row] - 1e-9)
        assert result.tolist() == [x if i in order[:count] else -np.inf for i, x in enumerate(logits[row])]


def sorted_choices(experts, first=0, end=5):
    return [choice for expert in range(first, end) for choice in range(experts.size) if experts.flat[choice] == expert]


def test_the_first_routing_operators_make_a_layer():
    x, weights, bias, skip = floats(6, 4), floats(5, 4, 4), floats(5, 4), floats(6, 4)
    scales, experts, numbers = call("npu_moe_gating_top_k_softmax", floats(6, 5), None, 2)
    rows, places, sorted_experts = call("npu_moe_init_routing", x, numbers, experts, 6)
    assert_close(rows, x[np.array(sorted_choices(experts)) // 2])
    assert_close(call("npu_moe_init_routing", x, numbers, experts, 2)[0], rows[:4])
    ends = call("npu_moe_compute_expert_tokens", sorted_experts, 5)
    assert ends.tolist() == [(experts <= expert).sum() for expert in range(5)]
    (y,) = call("npu_grouped_matmul", [rows], [weights], group_list=np.int64(ends), split_item=2, group_type=0)
    y = call("npu_moe_finalize_routing", y, skip, skip, bias, scales, places, experts)
    for row in range(6):
        parts = [scale * (x[row] @ weights[e] + bias[e]) for scale, e in zip(scales[row], experts[row], strict=True)]
        assert_close(y[row], 2 * skip[row] + sum(parts))


@pytest.mark.parametrize(("form", "scatters"), [(0, 0), (1, 1), (2, 0)])
def test_init_routing_v2_for_some_experts(form, scatters):
    x, scale, experts = floats(5, 4), floats(5), np.int32([[0, 3], [4, 1], [3, 1], [3, 0], [4, 3]])
    options = {"expert_tokens_num_type": form, "expert_tokens_num_flag": True, "row_idx_type": scatters}
    options |= {"scale": scale, "expert_num": 5, "active_expert_range": [1, 4]}
    rows, indices, counts, scales = call("npu_moe_init_routing_v2", x, experts, **options)
    choices = sorted_choices(experts, 1, 4)
    assert_close(rows[:6], x[np.array(choices) // 2])
    assert_close(scales[:6], scale[np.array(choices) // 2])
    expected = choices if scatters else [choices.index(i) if i in choices else -1 for i in range(10)]
    assert indices[: len(expected)].tolist() == expected and len(rows) == 10
    assert counts.tolist() == [[2, 2, 6], [2, 0, 4], [[1, 2], [3, 4], [0, 0], [0, 0], [0, 0]]][form]
    assert_close(call("npu_moe_init_routing_v2", x, experts, active_num=3, **options)[0], rows[:3])


def test_init_routing_v2_quantizes():
    x, smooth, experts = floats(6, 8), floats(5, 8), integers(0, 5, 6, 2)
    choices = np.array(sorted_choices(experts))
    options = {"scale": np.float32([70]), "offset": np.float32([3]), "quant_mode": 0}
    assert_rounded(call("npu_moe_init_routing_v2", x, experts, expert_num=5, **options)[0], x[choices // 2] * 70 + 3)
    rows, _, _, scales = call("npu_moe_init_routing_v2", x, experts, expert_num=5, scale=smooth, quant_mode=1)
    smoothed = x[choices // 2] * smooth[experts.flat[choices]]
    assert_close(scales, np.abs(smoothed).max(1) / 127)
    assert_rounded(rows, smoothed / scales[:, None])


def test_a_capacity_drops_and_pads():
    x, scales, experts = floats(4, 3), floats(4, 2), np.int32([[0, 2], [2, 0], [2, 1], [0, 2]])
    rows, places, _, _ = call("npu_moe_init_routing_v2", x, experts, expert_num=3, expert_capacity=2, drop_pad_mode=1)
    assert_close(rows, [[x[0], x[1]], [x[2], 0 * x[0]], [x[0], x[1]]])
    assert places.tolist() == [0, 4, 5, 1, -1, 2, -1, -1]
    y = call("npu_moe_finalize_routing", rows, None, None, None, scales, places, None, 3)
    assert_close(y, x * (scales * [[1, 1], [1, 1], [0, 1], [0, 0]]).sum(1, keepdims=True))


@pytest.mark.parametrize("count", [None, 7])
def test_token_permute_and_back(count):
    x, probs, experts = floats(6, 4), floats(6, 2), integers(0, 5, 6, 2)
    rows, places = call("npu_moe_token_permute", x, experts, count)
    choices = sorted_choices(experts)
    assert_close(rows, x[np.array(choices[:count]) // 2])
    assert places.tolist() == [choices.index(i) for i in range(12)]
    is_kept = np.isin(np.arange(12), choices[:count]).reshape(6, 2)
    assert_close(call("npu_moe_token_unpermute", rows, places, probs), x * (probs * is_kept).sum(1, keepdims=True))
    assert_close(call("npu_moe_token_unpermute", rows, places), x.repeat(2, 0) * is_kept.reshape(12, 1))
