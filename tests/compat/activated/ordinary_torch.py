"""Ordinary torch code stays right once the "npu" device exists. test_run.py runs this file under `toprope run`."""

import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch


@pytest.fixture(params=["npu", "npu:7", "cpu"])
def place(request):
    return request.param


def test_autograd(place):
    host = torch.tensor([1.0, 2.0], requires_grad=True)
    leaf = torch.tensor([3.0, 4.0], device=place, requires_grad=True)
    (host.to(place) ** 2 * leaf).sum().cpu().backward()
    assert host.grad.tolist() == [6, 16] and leaf.grad.tolist() == [1, 4]
    assert torch.vmap(torch.func.grad(lambda x: x.to(place).clone().float() ** 2))(leaf).tolist() == [6, 8]


def test_a_model_trains_and_copies(place):
    model = torch.nn.Linear(2, 1, bias=False).to(place)
    torch.nn.init.ones_(model.weight)
    twin = copy.deepcopy(model)
    model(torch.ones(1, 2, device=place)).backward()
    torch.optim.SGD(model.parameters(), lr=0.5).step()
    assert model.weight.tolist() == [[0.5, 0.5]] and twin.weight.tolist() == [[1, 1]]
    assert type(twin.weight) is torch.nn.Parameter


def test_shapes_change_in_place(place):
    x = torch.arange(6, device=place).view(2, 3)
    assert x.t_().unsqueeze_(0).shape == x.shape == (1, 3, 2)
    assert x.cpu().tolist() == [[[0, 3], [1, 4], [2, 5]]] and x.resize_(10).shape == (10,)


def test_saving_and_loading(place):
    x, file = torch.arange(3, device=place), io.BytesIO()
    torch.save(x, file)
    file.seek(0)
    assert torch.equal(torch.load(file, map_location=place), pickle.loads(pickle.dumps(x)))


def test_generators_repeat(place):
    first, second = (torch.randn(5, device=place, generator=torch.Generator(place).manual_seed(3)) for _ in range(2))
    assert torch.equal(first, second)


def test_threads(place):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda n: torch.ones(n, device=place).sum().item(), range(4))) == [0, 1, 2, 3]


def test_the_default_device_and_autocast(place):
    with torch.device(place), torch.autocast(place.partition(":")[0], dtype=torch.bfloat16):
        product = torch.ones(2, 2) @ torch.ones(2, 2)
    assert (product.dtype, product.device) == (torch.bfloat16, torch.empty(0, device=place).device)


@torch.library.custom_op("test::double", mutates_args=())
def double(x: torch.Tensor) -> torch.Tensor:
    return x * 2


def test_custom_ops(place):
    assert double(torch.ones(2, device=place)).tolist() == [2, 2]


def test_dynamo_traces_through_npu_calls(place):
    def function(x):
        return (x.sin() + torch.ones(3, device=place)).to(place).clone()

    x = torch.rand(3, device=place)
    torch.compiler.reset()
    torch.testing.assert_close(torch.compile(function, backend="aot_eager", fullgraph=True)(x), function(x))


def test_inductor_compiles_cpu_code():
    x = torch.rand(8)
    torch.testing.assert_close(torch.compile(lambda x: x.sin() * 2)(x), x.sin() * 2)


def test_other_errors_and_tensors_are_untouched():
    with pytest.raises(RuntimeError, match="without overflow"):
        torch.zeros(1, dtype=torch.int8)[0] = 300
    with pytest.raises(RuntimeError, match="Invalid device string"):
        torch.device("tpu9")
    host = torch.ones(2)
    assert host.cpu() is host and host.to("cpu") is host
    assert torch.eye(2).to_sparse().clone().to("cpu").is_sparse and torch.ones(2, device="meta").clone().is_meta
