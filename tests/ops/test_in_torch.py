"""The operators under autograd, tracing, CUDA graphs and streams."""

import subprocess
import sys

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from support.devices import needs_gpu
from support.operators import PLAIN, expected, samples
from toprope import Error, ops


def trainable(arguments):
    return [x.clone().requires_grad_() if torch.is_tensor(x) and x.is_floating_point() else x for x in arguments]


def gradients(function, arguments):
    arguments = trainable(arguments)
    result = function(*arguments)
    leaves = [x for x in arguments if torch.is_tensor(x) and x.requires_grad]
    return result, torch.autograd.grad(result.sin().sum(), leaves)


def in_place(target, *others):
    return ops.index_add_(target.clone(), *others)


def test_opcheck(plain_device):
    for name, arguments in samples(plain_device.name):
        packet = getattr(torch.ops.toprope, name)
        is_scalar = name == "add_scalar" and not torch.is_tensor(arguments[1])
        torch.library.opcheck(packet.Scalar if is_scalar else packet.default, trainable(arguments))
        if name == "index_add":
            torch.library.opcheck(torch.ops.toprope.index_add_.default, arguments)


def test_gradients_are_those_of_the_plain_forms(plain_device):
    for name, arguments in samples(plain_device.name):
        wanted = gradients(PLAIN[name], arguments)
        for function in [getattr(ops, name), *[in_place] * (name == "index_add")]:
            torch.testing.assert_close(gradients(function, arguments), wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("alias", [lambda x: x, lambda x: x[:]], ids=["itself", "a view"])
def test_gradients_pass_through_an_out_that_is_any_input(plain_device, alias):
    for name, arguments in samples(plain_device.name):
        shape = arguments[0].shape
        if name != "index_add":
            arguments = [torch.randn(shape, device=x.device) if torch.is_tensor(x) else x for x in arguments]
        if name == "layernorm_scale_shift":
            arguments = arguments[:3]
        if name == "rms_norm":
            arguments = [x[0, 0] for x in arguments]
        wanted = gradients(PLAIN[name], arguments)
        for place, x in enumerate(arguments):
            if torch.is_tensor(x) and x.shape == arguments[0].shape:

                def overwriting(*leaves, name=name, place=place):
                    inputs = [x * 1 for x in leaves[: place + 1]]
                    return getattr(ops, name)(*inputs, *leaves[place + 1 :], out=alias(inputs[place]))

                torch.testing.assert_close(gradients(overwriting, arguments), wanted, rtol=1e-4, atol=1e-4)


def test_a_compiled_graph_has_gradients_through_out():
    def overwriting(x, weight):
        x = x * 1
        return ops.rms_norm(x, weight, out=x)

    arguments, compiled = (
        (torch.randn(3, 8), torch.randn(8)),
        torch.compile(overwriting, fullgraph=True, backend="aot_eager"),
    )
    torch.testing.assert_close(gradients(compiled, arguments), gradients(PLAIN["rms_norm"], arguments))


def test_a_gradient_has_its_inputs_dtype():
    arguments = torch.randn(3, 8).bfloat16(), torch.randn(3, 8).bfloat16(), torch.randn(8)
    assert [x.dtype for x in gradients(ops.mul_add, arguments)[1]] == [x.dtype for x in arguments]


@pytest.mark.parametrize("ops", [ops, torch.ops.toprope], ids=["toprope.ops", "torch.ops"])
def test_forward_mode_is_refused(ops):
    x, forward = torch.ones(2), torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(Error, match="no forward-mode derivative"):
        ops.add_scalar(forward.make_dual(x, x), 1)
    with pytest.raises(Error, match="no forward-mode derivative"):
        torch.func.jvp(ops.rms_norm, (x,), (x,))


def test_autograd_notices_a_write():
    for write in (lambda x: ops.add_scalar(x, 1, out=x), lambda x: ops.index_add_(x, 0, torch.arange(2), x.clone())):
        saved = torch.ones(2)
        loss = (torch.ones(2, requires_grad=True) * saved).sum()
        write(saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_whole_graphs_compile(plain_device):
    cases = samples(plain_device.name)

    def model(cases, total, out):
        ops.index_add_(total, *cases[-1][1][1:])
        ops.muls_add(*cases[0][1], out=out)
        return [getattr(ops, name)(*arguments) for name, arguments in cases]

    total, out = cases[-1][1][0].clone(), torch.empty_like(cases[0][1][0])
    # Inductor's code for the CPU takes longer to build than all the other tests here.
    backend = "aot_eager" if plain_device.name == "cpu" else "inductor"
    results = torch.compile(model, fullgraph=True, backend=backend)(cases, total, out)
    wanted = [expected(name, *arguments) for name, arguments in cases]
    torch.testing.assert_close([*results, total, out], [*wanted, wanted[-1], wanted[0]], check_device=False)


def test_a_mode_sees_the_call():
    graph = make_fx(lambda x: ops.add_scalar(x, 1))(torch.ones(3))
    assert torch.ops.toprope.add_scalar.Scalar in [node.target for node in graph.graph.nodes]


def test_torch_may_be_imported_afterwards_or_never():
    program = """
import sys, numpy, toprope
assert toprope.ops.add_scalar(numpy.ones(2, "float32"), 1).tolist() == [2, 2] and "torch" not in sys.modules
import torch
assert torch.ops.toprope.add_scalar(torch.ones(2), 2).tolist() == [3, 3] and "torch._dynamo" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@needs_gpu
def test_a_cuda_graph_replays_on_new_values():
    cases = samples("cuda")
    graph = torch.cuda.CUDAGraph()
    # Capture works only if every launch is on the current stream, and none waits for the GPU.
    with torch.cuda.graph(graph):
        results = [getattr(ops, name)(*arguments) for name, arguments in cases]
    for _, arguments in cases:
        for x in arguments:
            if torch.is_tensor(x) and x.is_floating_point():
                x.normal_()
    graph.replay()
    torch.testing.assert_close(results, [expected(name, *arguments) for name, arguments in cases], check_device=False)
