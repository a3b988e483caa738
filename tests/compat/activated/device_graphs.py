"""Graphs on the npu. test_run.py runs this file under `toprope run`."""

import contextlib

import asc
import pytest
import torch
import triton
import triton.language as tl

import pypto
import toprope
from support.devices import ROOT


@triton.jit
def triton_add(x, y):
    i = tl.program_id(0) * 8 + tl.arange(0, 8)
    tl.store(y + i, tl.load(y + i) + tl.load(x + i))


@pypto.frontend.jit
def pypto_sum(x: pypto.Tensor([16], pypto.DT_FP32), y: pypto.Tensor([16], pypto.DT_FP32)):
    return x + y


@asc.jit
def pyasc_copy(x: asc.GlobalAddress, y: asc.GlobalAddress):
    source, target = asc.GlobalTensor(), asc.GlobalTensor()
    source.set_global_buffer(x)
    target.set_global_buffer(y)
    for i in range(16):
        target.set_value(i, source.get_value(i))


def with_triton(x, y):
    blocks = 2
    triton_add[lambda _: (blocks,)](x, y)
    blocks = 0


ADDITIONS = {
    "triton": with_triton,
    "pypto": lambda x, y: y.copy_(pypto_sum(x, y)),
    "pyasc": lambda x, y: pyasc_copy[1](x + y, y),
    "load_op": lambda x, y: y.copy_(toprope.load_op(ROOT / "examples/ascendc_project/Axpy")(x, y, alpha=1)),
    "ops": lambda x, y: toprope.ops.muls_add(x, y, 1, out=y),
}


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode])
@pytest.mark.parametrize("language", ADDITIONS)
def test_a_replay_reruns_operators_and_launches(language, mode):
    x, total, graph = torch.ones(4, 4, device="npu"), torch.zeros(16, device="npu"), torch.npu.NPUGraph()
    with mode(), torch.npu.graph(graph):
        assert torch.npu.is_current_stream_capturing()
        ADDITIONS[language]((x * 2).t().reshape(16), total)
        result = total.view(4, 4) + 1
    assert total.tolist() == [0] * 16
    before = toprope.stats().launches
    graph.replay()
    x.copy_(torch.arange(16.0).view(4, 4))
    graph.replay()
    assert result.cpu().equal(3 + 2 * torch.arange(16.0).view(4, 4).t()) and toprope.stats().launches == before + 2


def test_each_replay_draws_anew():
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        noise = torch.rand(8, device="npu")
    torch.manual_seed(1)
    expected = [torch.rand(8, device="npu") for _ in range(2)]
    torch.manual_seed(1)
    for numbers in expected:
        graph.replay()
        assert noise.equal(numbers)


def test_a_captured_training_step():
    weight, graph = torch.ones(2, device="npu", requires_grad=True), torch.npu.NPUGraph()
    optimiser = torch.optim.SGD([weight], lr=0.25)
    with torch.npu.graph(graph):
        weight.square().sum().backward()
        optimiser.step()
    graph.replay()
    graph.replay()
    assert weight.tolist() == [0.25, 0.25]


@pytest.mark.parametrize("read", [torch.Tensor.item, torch.nonzero, lambda _: torch.npu.synchronize()])
def test_the_host_cannot_wait_inside_a_capture(read):
    x, graph = torch.ones(1, device="npu"), torch.npu.NPUGraph()
    with pytest.raises(RuntimeError, match="finished capture"):
        graph.replay()
    with pytest.raises(RuntimeError, match="cannot be captured"), torch.npu.graph(graph):
        read(x.add_(1))
    assert x.item() == 1
