"""Queues, flags, barriers across cores, and faults that end a launch but not the process."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import toprope
from support.devices import needs_gpu, needs_ptxas

SOURCE = Path(__file__).parent / "kernels" / "cores.cpp"


@pytest.fixture(scope="module")
def library():
    return toprope.load(SOURCE)


def line_of(comment):
    return next(n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if text.endswith(f"// {comment}"))


def ring_sums(library, device, cores, quitter=-1):
    rows = np.random.default_rng(0).integers(100, size=(cores, 256), dtype=np.int32)
    on_device, total = device.put(rows), device.put(np.zeros(256, np.int32))
    library.ring_sums[cores](on_device, total, 5, quitter)
    for _ in range(5):
        rows += np.roll(rows, -1, 0)
    np.testing.assert_array_equal(device.get(on_device), rows)
    np.testing.assert_array_equal(device.get(total), rows.sum(0))


@pytest.mark.parametrize("cores", [1, 3, 48])
def test_sync_all(library, device, cores):
    ring_sums(library, device, cores)


def test_a_core_that_never_comes_is_an_error(library, plain_device):
    with pytest.raises(toprope.KernelError, match=r"SyncAll: .* waits for ever: 1 of the 48 cores") as caught:
        ring_sums(library, plain_device, 48, quitter=7)
    assert caught.value.line == line_of("first barrier")
    ring_sums(library, plain_device, 48)


def test_sync_all_needs_a_core_for_each_block(library, plain_device):
    with pytest.raises(toprope.KernelError, match="1000 blocks were launched"):
        ring_sums(library, plain_device, 1000)


@pytest.mark.parametrize(
    ("which", "comment", "message"),
    [
        (0, "empty queue", "DeQue: the queue is empty"),
        (1, "no free buffer", "AllocTensor: this waits for ever: all 1 buffers"),
        (2, "scalar wait", "WaitFlag: this waits for ever"),
        (3, "lone wait", "WaitFlag: this waits for ever"),
        (4, "unset tensor", "Duplicate: a LocalTensor was used before"),
        (5, "negative count", "Duplicate: bytes 0 to 17179869180 are out of bounds"),
        (6, "far element", "GetValue: bytes 4194304 to 4194308 are out of bounds"),
    ],
)
def test_misuse_names_its_line(library, plain_device, which, comment, message):
    out = plain_device.put(np.zeros(1, np.float32))
    with pytest.raises(toprope.KernelError, match=message) as caught:
        library.misuse[48](which, out)
        toprope.synchronize()
    assert (caught.value.file, caught.value.line) == (str(SOURCE), line_of(comment))
    library.misuse[1](-1, out)
    assert plain_device.get(out) == 1


def test_a_read_only_argument_is_not_written(library):
    out = np.zeros(1, np.float32)
    out.flags.writeable = False
    with pytest.raises(toprope.KernelError, match="SetValue: argument 2 is read-only"):
        library.misuse[1](-1, out)
    assert out == 0


def test_bound_queues_and_pipes_that_follow_each_other(library, device):
    x = np.arange(300 * 16).astype(np.float16)
    y = device.put(np.zeros_like(x))
    library.relay[1](device.put(x), y, 300)
    np.testing.assert_array_equal(device.get(y), x)


def test_addresses_from_a_table(library, device):
    tensors = [device.put(np.full(100_000, value, np.float32)) for value in (1, 20, 300)]
    table = np.array([t.ctypes.data if isinstance(t, np.ndarray) else t.data_ptr() for t in tensors], np.int64)
    out = device.put(np.zeros(1, np.float32))
    library.follow_table[1](device.put(table), 3, out)
    assert device.get(out) == 321


@needs_ptxas
def test_barriers_and_atomics_compile_for_the_gpu(library):
    assert library.ring_sums.compile_for_gpu().startswith(b"\x7fELF")


@needs_gpu
def test_a_cuda_graph_replays_a_launch_on_its_stream(library):
    import torch

    rows, total = torch.ones(48, 256, dtype=torch.int32).cuda(), torch.zeros(256, dtype=torch.int32).cuda()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        library.ring_sums[48](rows, total, 1, -1)
    assert not total.any()
    graph.replay()
    graph.replay()
    assert (total == 48 * (2 + 4)).all()


@needs_gpu
def test_a_fault_that_nobody_asks_about_shows_at_exit():
    program = f"import toprope, torch; toprope.load({str(SOURCE)!r}).misuse[1](0, torch.zeros(1).cuda())"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 1
    assert "the queue is empty" in done.stderr


@needs_gpu
def test_a_ub_too_large_for_shared_memory_and_staged_host_arrays():
    """The 950's UB lies in global memory, as any UB does on smaller GPUs."""
    tests = [
        __file__,
        str(SOURCE.parents[1] / "test_order.py"),
        "-k",
        "cpu and (test_sync_all or steps or raw or bound)",
    ]
    environment = os.environ | {"TOPROPE_CHIP": "950", "TOPROPE_DEVICE": "cuda"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *tests], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
