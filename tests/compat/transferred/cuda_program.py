"""A program for CUDA, after `transfer_to_npu`. That lasts for the life of a process, so this file has its own."""

import pytest
import torch
import torch.distributed as dist
import torch_npu
import triton
import triton.language as tl
from torch_npu.contrib import transfer_to_npu  # noqa: F401

import toprope


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(2).cuda(1),
        lambda: torch.ones(2).cuda(torch.device("cuda:1")),
        lambda: torch.ones(2).to("cuda:1"),
        lambda: torch.ones(2).to(torch.device("cuda", 1), torch.half),
        lambda: torch.ones(2, device="cuda:1"),
        lambda: torch.tensor([1, 1], device=torch.device("cuda:1")),
        lambda: torch.ones_like(torch.zeros(2), device="cuda:1"),
        lambda: torch.zeros(1).new_ones(2, device="cuda:1"),
        lambda: torch.nn.LayerNorm(2, device="cuda:1").weight,
        lambda: torch.nn.LayerNorm(2).cuda(1).weight,
        lambda: torch.nn.LayerNorm(2).to("cuda:1").weight,
    ],
)
def test_cuda_means_the_npu(make):
    x = make()
    assert x.device == torch.device("npu:1") and x.is_cuda and x.tolist() == [1, 1] and not x.cpu().is_cuda


def test_torch_cuda():
    assert torch.cuda.is_available() and torch.cuda.device_count() == 8
    assert torch.cuda.get_device_name("cuda:0") == torch_npu.npu.get_device_name()
    with torch.cuda.device("cuda:3"), torch.device("cuda"):
        assert torch.cuda.current_device() == 3 and torch.ones(1).device == torch.device("npu:3")
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    with torch.cuda.stream(torch.cuda.Stream("cuda")):
        start.record()
        end.record()
    torch.cuda.synchronize("cuda")
    assert start.elapsed_time(end) >= 0


def test_seeds_and_generators():
    draws = []
    for _ in range(2):
        torch.cuda.manual_seed_all(3)
        generator = torch.Generator(device="cuda").manual_seed(4)
        draws.append([torch.rand(2, device="cuda", generator=each).tolist() for each in (None, generator)])
    assert draws[0] == draws[1] and draws[0][0] != draws[0][1] and isinstance(torch.default_generator, torch.Generator)


def test_a_checkpoint_keeps_its_file_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.save(torch.ones(1), "cuda")
    assert torch.load("cuda", map_location="cuda").is_npu and torch.load("cuda", {"cpu": "cuda:2"}).device.index == 2


@pytest.mark.parametrize("amp", [(torch.cuda.amp, ()), (torch.amp, ("cuda",))])
def test_training_in_mixed_precision(amp):
    module, device = amp
    model, x = torch.nn.LazyLinear(1).cuda().to("cuda"), torch.ones(4, 2).cuda()
    model(x)
    optimizer, scaler = torch.optim.SGD(model.parameters(), 0.1), module.GradScaler(*device, init_scale=4.0)
    for _ in range(20):
        optimizer.zero_grad()
        with module.autocast(*device):
            y = model(x)
        scaler.scale((y.float() - 2).square().mean()).backward()
        scaler.step(optimizer)
        scaler.update()
    assert y.dtype == torch.half and y.tolist() == [[pytest.approx(2, abs=0.01)]] * 4


def test_compiling_and_scripting():
    def shifted(x):
        return x.cuda() + torch.ones(2, device="cuda") + torch.ones(2).to("cuda")

    for compiled in (torch.compile(shifted, fullgraph=True), torch.jit.script(shifted)):
        assert compiled(torch.ones(2)).tolist() == [3, 3]


def test_a_triton_kernel():
    @triton.jit
    def fill(out):
        tl.store(out, 5)

    out, launches = torch.zeros(1, device="cuda"), toprope.stats()
    fill[1,](out)
    assert out.item() == 5 and toprope.stats() != launches


def test_nccl_means_hccl(tmp_path):
    dist.init_process_group("nccl", f"file://{tmp_path}/store", rank=0, world_size=1, device_id=torch.device("cuda:0"))
    try:
        assert (
            dist.is_nccl_available()
            and dist.get_backend() == dist.get_backend(dist.new_group(backend="nccl")) == "hccl"
        )
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1).cuda(), device_ids=["cuda:0"])
        model(torch.ones(2).cuda()).backward()
        assert model.module.weight.grad.tolist() == [[1, 1]]
    finally:
        dist.destroy_process_group()
