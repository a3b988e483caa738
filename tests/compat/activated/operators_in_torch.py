"""torch_npu's operators under autograd, torch.compile and graphs, and what they refuse."""

import numpy as np
import pytest
import torch
import torch_npu
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd

from support.npu_operators import assert_close, call, floats, on_host, on_npu

ops = torch.ops.npu
X, ROW, EXPERTS = floats(4, 8), floats(8), np.int32([[0, 2], [1, 0], [2, 1], [2, 0]])
FUTURE = np.triu(np.ones((4, 4), bool), 1)


def attended(x):
    x = x[None]
    return ops.npu_fusion_attention(x, x.flip(1), x * 2, 2, "BSH", atten_mask=on_npu(FUTURE), sparse_mode=2)[0]


def mixed(x):
    rows, places = ops.npu_moe_token_permute(x, on_npu(EXPERTS))
    return ops.npu_moe_token_unpermute(rows.sin(), places, x[:, :2])


@pytest.mark.parametrize(
    "function",
    [
        ops.npu_fast_gelu,
        ops.npu_gelu,
        ops.npu_silu,
        ops.npu_swiglu,
        lambda x: ops.npu_rms_norm(x, x[0])[0],
        lambda x: ops.npu_add_rms_norm(x, x.flip(0), x[0])[0],
        lambda x: ops.npu_rotary_mul(x, x.cos(), x.sin(), "interleave"),
        lambda x: ops.npu_format_cast(ops.npu_dtype_cast(x, torch.float32), 29),
        lambda x: ops.npu_moe_gating_top_k(x, 8, norm_type=1)[0].square().sum(1),
        attended,
        mixed,
    ],
)
def test_gradients_are_the_slopes(function):
    x, step = on_npu(X / 2).requires_grad_(), on_npu(floats(4, 8)) / 256
    y = function(x)
    weights = on_npu(floats(*y.shape))
    (gradient,) = torch.autograd.grad(y, x, weights)
    with torch.no_grad():
        slope = ((function(x + step) - function(x - step)) * weights).sum() / 2
    assert (gradient * step).sum().item() == pytest.approx(slope.item(), rel=0.01, abs=2e-5)


def layer(x, weights, cache, slots):
    x = torch_npu.npu_rms_norm(x, weights[0, 0])[0]
    scales, experts, _ = torch_npu.npu_moe_gating_top_k_softmax(x[:, :3], None, 2)
    options = {"expert_num": 3, "expert_tokens_num_flag": True}
    rows, places, ends, _ = torch_npu.npu_moe_init_routing_v2(x, experts, **options)
    (rows,) = torch_npu.npu_grouped_matmul([rows], [weights], group_list=ends, split_item=2, group_type=0)
    x = torch_npu.npu_moe_token_unpermute(rows, places, scales)[:, None]
    torch_npu.npu_scatter_pa_kv_cache(x, x, cache[0], cache[1], slots, cache_mode="Norm")
    torch_npu.npu_scatter_nd_update_(cache, slots.new_zeros(1, 3), x[:1])
    options = {"input_layout": "BSND"}
    return torch_npu.npu_dynamic_quant(torch_npu.npu_fused_infer_attention_score(x[None], *cache, **options)[0])[1]


def layer_inputs(count):
    return on_npu([floats(count, 8), floats(3, 8, 8), floats(2, 1, 9, 1, 8), np.arange(count, dtype=np.int32)])


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_compiled_graph_keeps_the_operators_whole(dynamic):
    graphs = []
    backend = aot_autograd(fw_compiler=lambda graph, _: graphs.append(graph) or make_boxed_func(graph))
    torch._dynamo.reset()
    compiled = torch.compile(layer, backend=backend, fullgraph=True, dynamic=dynamic)
    for count in (5, 7)[: 1 + dynamic]:
        inputs = layer_inputs(count)
        copies = [x.clone() for x in inputs]
        torch.testing.assert_close([compiled(*inputs), inputs], [layer(*copies), copies])
    assert len(graphs) == 1 and ops.npu_rms_norm.default in [node.target for node in graphs[0].graph.nodes]


def test_compiled_gradients():
    def loss(x, mask):
        x = ops.npu_swiglu(ops.npu_rms_norm(x, x[0])[0])[None]
        return ops.npu_fusion_attention(x, x, x, 2, "BSH", atten_mask=mask, sparse_mode=3)[0].square().sum()

    x = on_npu(X).requires_grad_()
    losses = [function(x, on_npu(FUTURE)) for function in (loss, torch.compile(loss, fullgraph=True))]
    torch.testing.assert_close(*(torch.autograd.grad(each, x) for each in losses))


def test_a_captured_graph_reads_new_groups():
    x, weights, ends = on_npu([X, floats(2, 8, 8), np.array([1, 4])])
    with torch.npu.graph(graph := torch.npu.NPUGraph()):
        (y,) = torch_npu.npu_grouped_matmul([x], [weights], group_list=ends, split_item=2, group_type=0)
    ends[0] = 4
    graph.replay()
    assert_close(on_host(y), X @ on_host(weights[0]))


Q = X[None]


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "message"),
    [
        ("npu_fusion_attention", (Q, Q, Q, 1, "BSH"), {"keep_prob": 0.5}, "keep_prob=0.5"),
        ("npu_fusion_attention", (Q, Q, Q, 1, "BSH"), {"sink": ROW}, "`sink`"),
        ("npu_fusion_attention", (Q, Q, Q, 1, "BSH"), {"sparse_mode": 5}, "sparse_mode=5; it may be 0, 1"),
        ("npu_fusion_attention", (Q, Q, Q, 1, "BSH"), {"actual_seq_qlen": [3]}, r"actual_seq_qlen=\[3\]"),
        ("npu_fused_infer_attention_score", (Q, Q, Q), {"antiquant_scale": ROW}, "`antiquant_scale`"),
        ("npu_fused_infer_attention_score_v2", (Q, Q, Q), {"learnable_sink": ROW}, "`learnable_sink`"),
        ("npu_dynamic_quant", (X,), {"quant_mode": "perchannel"}, "quant_mode='perchannel'"),
        ("npu_dynamic_quant", (X,), {"dst_type": torch.float8_e5m2}, "dst_type=torch.float8_e5m2"),
        ("npu_grouped_matmul", ([X], [X.T]), {"scale": [ROW]}, "`scale` for a float `x`"),
        ("npu_grouped_matmul", ([X], [X.T]), {"offset": [ROW]}, "`offset`"),
        ("npu_moe_gating_top_k", (X, 2), {"renorm": 1}, "renorm=1"),
        ("npu_rotary_mul", (X, X, X, "quarter"), {}, "rotary_mode='quarter'"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(name, args, kwargs, message):
    with pytest.raises(NotImplementedError, match=f"^{name}: Toprope does not implement {message}"):
        call(name, *args, **kwargs)


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "message"),
    [
        ("npu_rms_norm", (X, ROW[:1]), {}, "`gamma` must have"),
        ("npu_swiglu", (X[:, :3],), {}, "must be even"),
        ("npu_fusion_attention", (Q, Q, Q, 1, "BSH"), {"atten_mask": FUTURE.T, "sparse_mode": 2}, "its diagonal"),
        ("npu_fused_infer_attention_score", (Q, Q, Q), {"actual_seq_lengths_kv": [5]}, "from 0 to 4"),
        ("npu_grouped_matmul", ([X], [X.T, X.T]), {"group_list": [3, 2]}, "must divide at most 4 rows"),
        ("npu_moe_token_unpermute", (X, np.int32([0, -1, 2, 3])), {}, "must lie from 0 to 3, got -1 to 3"),
    ],
)
def test_bad_input_is_refused(name, args, kwargs, message):
    with pytest.raises(RuntimeError, match=f"^{name}: .*{message}"):
        call(name, *args, **kwargs)
