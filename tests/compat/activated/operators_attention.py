"""torch_npu's attention, against a loop over queries in float64."""

import numpy as np
import pytest
import torch
import torch_npu

from support.npu_operators import assert_close, call, floats, on_host, on_npu, random, softmax

SCALE = 0.3
HEADS = {"num_heads": 4, "num_key_value_heads": 2}
TRIANGLE = np.triu(np.ones((16, 16), bool), 1)


def attention(q, k, v, sees=lambda i, j: True, bias=lambda i, head, j: 0):
    """Of one sequence in [S, N, D]. It gives the result and the logarithms of the sums."""
    out, logs = np.zeros((*q.shape[:2], v.shape[2])), np.full((*q.shape[:2], 1), np.inf)
    for i, head in np.ndindex(q.shape[:2]):
        if keys := [j for j in range(len(k)) if sees(i, j)]:
            own = head * k.shape[1] // q.shape[1]
            scores = [SCALE * (np.float64(q[i, head]) @ k[j, own] + bias(i, head, j)) for j in keys]
            out[i, head], logs[i, head] = softmax(scores) @ v[keys, own], np.log(np.exp(scores).sum())
    return out, logs


def operands(queries=3, keys=5):
    return floats(2, queries, 4, 8), floats(2, keys, 2, 8), floats(2, keys, 2, 8)


def laid(x, layout):
    x = np.einsum("BSND->" + layout.replace("H", "ND"), x)
    return x.reshape(*x.shape[:2], -1) if "H" in layout else x


def pattern(mode, mask, queries, keys):
    """With one token before and none after."""
    return [
        lambda i, j: not mask[i, j] and i - 1 <= j <= i,
        lambda i, j: not mask[i, j],
        lambda i, j: j <= i,
        lambda i, j: keys - j >= queries - i,
        lambda i, j: 0 <= (keys - j) - (queries - i) <= 1,
    ][mode]


@pytest.mark.parametrize("mode", range(5))
@pytest.mark.parametrize(("layout", "queries"), [("BSH", 3), ("SBH", 7), ("BSND", 5), ("BNSD", 3)])
def test_fusion_attention(layout, queries, mode):
    (q, k, v), bias = operands(queries), floats(2, 4, queries, 5)
    mask = TRIANGLE if mode > 1 else random.random((queries, 5)) < 0.3
    options = {"atten_mask": mask, "sparse_mode": mode, "pre_tockens": 1, "next_tockens": 0, "scale": SCALE}
    out, largest, total, *_ = call(
        "npu_fusion_attention", *(laid(x, layout) for x in (q, k, v)), 4, layout, bias, **options
    )
    sees = pattern(mode, mask, queries, 5)
    expected, logs = zip(
        *(attention(q[b], k[b], v[b], sees, lambda i, n, j, b=b: bias[b, n, i, j]) for b in (0, 1)), strict=True
    )
    assert_close(out, laid(np.array(expected), layout))
    logs = laid(np.array(logs), "BNSD").repeat(8, -1)
    assert_close(largest[total > 0] + np.log(total[total > 0]), logs[np.isfinite(logs)])


@pytest.mark.parametrize("order", ["", "TND"])
def test_fusion_attention_of_packed_sequences(order):
    q, k, v = floats(5, 4, 8), floats(7, 2, 8), floats(7, 2, 4)
    ends = {"actual_seq_qlen": [2, 2, 5, 0], "actual_seq_kvlen": [3, 3, 7, 0], "softmax_layout": order}
    out, largest, total, *_ = call("npu_fusion_attention", q, k, v, 4, "TND", scale=SCALE, **ends)
    expected, logs = zip(attention(q[:2], k[:3], v[:3]), attention(q[2:], k[3:], v[3:]), strict=True)
    assert_close(out, np.concatenate(expected))
    assert_close(
        (largest + np.log(total))[..., 0].ravel(), np.concatenate([(x if order else x.T).ravel() for x in logs])
    )


@pytest.mark.parametrize("mode", range(5))
@pytest.mark.parametrize("layout", ["BSH", "BSND_NBSD", "BNSD", "BNSD_BSND"])
def test_inference_on_padded_sequences(layout, mode):
    (q, k, v), lengths = operands(), [(2, 5), (3, 2)]
    mask = TRIANGLE if mode > 1 else random.random((2, 1, 3, 5)) < 0.3
    options = {"atten_mask": mask, "sparse_mode": mode, "pre_tokens": 1, "next_tokens": 0, "input_layout": layout}
    options |= {"actual_seq_lengths": [2, 3], "actual_seq_lengths_kv": [5, 2], **HEADS}
    inputs = [laid(x, layout.split("_")[0]) for x in (q, k, v)]
    out, logs = call("npu_fused_infer_attention_score", *inputs, scale=SCALE, softmax_lse_flag=True, **options)
    expected = np.zeros_like(q)
    for b, (n, m) in enumerate(lengths):
        expected[b, :n], sums = attention(q[b, :n], k[b, :m], v[b, :m], pattern(mode, mode > 1 or mask[b, 0], n, m))
        assert_close(logs[b, :, :n], sums.swapaxes(0, 1))
    assert_close(out, laid(expected, layout.split("_")[-1]))
    assert_close(call("npu_prompt_flash_attention", *inputs, scale_value=SCALE, **options), out)


def test_decoding_with_a_mask_for_each_sequence():
    (q, k, v), mask = operands(1), np.array([[0, 1, 0, 0, 1], [1, 0, 0, 0, 0]], bool)
    expected = [attention(q[b], k[b, :m], v[b, :m], lambda i, j, b=b: not mask[b, j])[0] for b, m in enumerate([5, 3])]
    options = {"atten_mask": mask, "input_layout": "BSND", "scale_value": SCALE, "actual_seq_lengths": [5, 3], **HEADS}
    assert_close(call("npu_incre_flash_attention", q, k, v, **options), expected)


@pytest.mark.parametrize("form", ["none", "flat", "heads", "nz"])
def test_packed_queries_with_a_rotary_part_and_a_paged_cache(form):
    q, k, v, table = floats(4, 4, 48), floats(9, 2, 48), floats(9, 2, 32), np.int32([[3, 1], [0, -1]])
    sees = [pattern(3, None, 3, 6), pattern(3, None, 1, 3)]
    expected, logs = zip(attention(q[:3], k[:6], v[:6], sees[0]), attention(q[3:], k[6:], v[6:], sees[1]), strict=True)

    def stored(x):
        pages = floats(4, 4, *x.shape[1:])
        pages[3], pages[1, :2], pages[0, :3] = x[:4], x[4:6], x[6:]
        nz = pages.reshape(4, 4, 2, -1, 16).transpose(0, 2, 3, 1, 4)
        return {"none": x, "flat": pages.reshape(4, 4, -1), "heads": pages.swapaxes(1, 2), "nz": nz}[form]

    paging = {"block_table": table, "block_size": 4, "actual_seq_kvlen": [6, 3]}
    options = {"actual_seq_qlen": [3, 4], **({"actual_seq_kvlen": [6, 9]} if form == "none" else paging)}
    options |= {"query_rope": q[..., 32:], "key_rope": stored(k[..., 32:]), "atten_mask": TRIANGLE, "sparse_mode": 3}
    options |= {"num_query_heads": 4, "num_key_value_heads": 2, "softmax_scale": SCALE, "return_softmax_lse": True}
    inputs = (q[..., :32], stored(k[..., :32]), stored(v))
    out, sums = call("npu_fused_infer_attention_score_v2", *inputs, input_layout="TND_NTD", **options)
    assert_close(out.swapaxes(0, 1), np.concatenate(expected))
    assert_close(sums, np.concatenate(logs))


def test_results_in_given_tensors():
    q, k, v = operands()
    options, results = {"input_layout": "BSND", "scale": SCALE, **HEADS}, on_npu([0 * q, floats(1)])
    workspace = torch_npu._npu_fused_infer_attention_score_get_max_workspace(*on_npu([q, k, v]), **options)
    torch_npu.npu_fused_infer_attention_score.out(*on_npu([q, k, v]), workspace=workspace, out=results, **options)
    assert_close(on_host(results[0]), [attention(*each)[0] for each in zip(q, k, v, strict=True)])


def test_attention_update_joins_parts_of_the_keys():
    q, k, v = (x[0] for x in operands())
    outs, logs = zip(attention(q, k[:2], v[:2]), attention(q, k[2:], v[2:]), strict=True)
    parts = [np.float32(x).ravel() for x in logs], [np.float32(x).reshape(-1, 8) for x in outs]
    for actual, expected in zip(call("npu_attention_update", *parts, 1), attention(q, k, v), strict=True):
        assert_close(actual.ravel(), expected.ravel())


def test_half_precision_rounds_once():
    q, k, v = operands()
    out = torch_npu.npu_fusion_attention(*(x.half() for x in on_npu([q, k, v])), 4, "BSND", scale=SCALE)[0]
    assert out.dtype == torch.half
    assert_close(on_host(out), [attention(*each)[0] for each in zip(q, k, v, strict=True)], 5e-4)
