"""Masks, block pointers, descriptors, atomics, and Ascend's gathers and scatters."""

import numpy as np
import pytest

import toprope
from support.triton_kernels import launch, tl, triton
from toprope.compat.triton.language.extra.kernels import gather_2d_simd

extension = tl.extra.cann.extension


@triton.jit
def _masked(x, out, n):
    i = tl.arange(0, 13)
    tl.store(out + i, tl.load(x + i, i < n))
    tl.store(out + 13 + i, tl.load(x + n - 1 - i, i < n, other=-1), i % 2 == 0)


def test_masked_lanes_read_zero_and_write_nothing(device):
    _, out = launch(device, _masked, (1,), np.float32([1, 2, 3]), np.full(26, 9, np.float32), 3)
    assert out.tolist() == [1, 2, 3, *[0] * 10, 3, 9, 1, *[9, -1] * 5]


@triton.jit
def _transpose(x, padded, transposed, rows, columns, BLOCK: tl.constexpr):
    row = tl.program_id(0) * BLOCK
    source = tl.make_block_ptr(x, (rows, columns), (columns, 1), (row - 1, -1), (BLOCK, BLOCK), (1, 0))
    target = tl.make_tensor_descriptor(padded, [rows + 2, columns + 2], [columns + 2, 1], [BLOCK, BLOCK])
    other = tl.make_block_ptr(transposed, (rows, columns), (1, rows), (row - 1, -1), (BLOCK, BLOCK), (0, 1))
    for column in range(0, columns + 2, BLOCK):
        block = tl.load(source, boundary_check=(0, 1), padding_option="nan")
        target.store([row, column], block)
        tl.store(other.advance((0, column)), block, boundary_check=(0, 1))
        source = tl.advance(source, (0, BLOCK))


def test_block_pointers_check_both_ends(device, rng):
    x = rng.normal(size=(7, 11)).astype(np.float32)
    outputs = np.zeros((9, 13), np.float32), np.zeros((11, 7), np.float32)
    _, padded, transposed = launch(device, _transpose, (2,), x, *outputs, 7, 11, BLOCK=5)
    np.testing.assert_array_equal(padded, np.pad(x, 1, constant_values=np.nan))
    np.testing.assert_array_equal(transposed, x.T)


@triton.jit
def _tally(values, totals, sums, tickets):
    program = tl.program_id(0)
    x = tl.load(values + program * 6 + tl.arange(0, 6))
    tl.atomic_add(sums + x % 3, x, mask=x > 10)
    tl.atomic_max(totals, tl.max(x))
    tl.atomic_min(totals + 1, tl.min(x))
    tl.atomic_xor(totals + 2, tl.xor_sum(x))
    tl.atomic_or(totals + 3, 1 << program)
    tl.atomic_and(totals + 4, ~(1 << program))
    tl.atomic_add(totals + 5, tl.atomic_cas(totals + 6, 0, 1) == 0)
    tl.store(tickets + program, tl.atomic_xchg(totals + 7, program))


def test_atomics(device, rng):
    x = rng.integers(1, 100, 120).astype(np.int32)
    totals = np.int32([0, 999, 0, 0, -1, 0, 0, 20])
    _, totals, sums, tickets = launch(device, _tally, (20,), x, totals, np.zeros(3, np.float32), np.zeros(20, np.int32))
    assert totals[:7].tolist() == [x.max(), x.min(), np.bitwise_xor.reduce(x), 2**20 - 1, -(2**20), 1, 1]
    assert sums.tolist() == np.bincount(x % 3, x * (x > 10)).tolist()
    assert sorted([*tickets, totals[7]]) == list(range(21))


@triton.jit
def _indexed(x, rows, out):
    index = tl.load(rows + tl.arange(0, 3))
    everywhere = index[:, None].broadcast_to(3, 4)
    places = tl.arange(0, 12).reshape(3, 4)
    selected = extension.index_select_simd(x, 0, index, (3, 6), (-1, 2), (-1, 4))
    tl.store(out + places, selected)
    tl.store(out + 20 + places, extension.gather_out_to_ub(x, everywhere, 4, 0, (6, 1), (3, 5), (0, 1), other=-1))
    extension.index_put(out + 40, index, selected, 0, 5, (3, 3), (0, 0), (4, 1))
    extension.scatter_ub_to_out(out + 60, selected, everywhere, 4, 0, (4, 1), (3, 4), (0, 0))


def test_gathers_and_scatters(device, rng):
    x, rows = rng.normal(size=(5, 6)).astype(np.float32), np.int64([4, 0, 2])
    expected = np.zeros((4, 5, 4), np.float32)
    expected[0, :3] = x[rows, 2:]
    expected[1, :3] = [[-1] * 4, x[0, 1:5], x[2, 1:5]]
    expected[2, rows, :3] = x[rows, 2:5]
    expected[3, rows[1:]] = x[rows[1:], 2:]
    np.testing.assert_array_equal(launch(device, _indexed, (1,), x, rows, np.zeros_like(expected))[2], expected)


def test_the_library_gather(device, rng):
    x, picks = rng.normal(size=(5, 6)), rng.integers(0, 6, (5, 3))
    out = launch(device, gather_2d_simd, (2,), x, picks, np.zeros((5, 3)), 5, 6, 3, 4, 2)[2]
    np.testing.assert_array_equal(out, np.take_along_axis(x, picks, 1))


@triton.jit
def _checked_copy(x, out, start):
    assert start >= 0, "start is negative"
    tl.store(out, tl.load(x + start))


@pytest.mark.parametrize(("start", "line", "message"), [(5000, 3, "out of range"), (-2, 2, "start is negative")])
def test_a_fault_names_its_line_and_the_kernel_runs_again(device, start, line, message):
    x = np.arange(4.0)
    with pytest.raises(toprope.KernelError, match=message) as caught:
        launch(device, _checked_copy, (1,), x, x, start)
    assert (caught.value.file, caught.value.line) == (__file__, _checked_copy.source.line + line)
    assert launch(device, _checked_copy, (1,), x, x, 3)[1][0] == 3


@triton.jit
def _copy_four(x, out, start):
    tl.store(out + tl.arange(0, 4), tl.load(x + start + tl.arange(0, 4)))


def _views(torch, device, folder):
    """Each starts at element 1000 of a storage that counts to 3000."""
    numbers = np.arange(3000.0)
    tensor = torch.arange(3000.0, dtype=torch.float64, device=device.name)
    yield from [tensor.reshape(3, 1000)[1], tensor[1000].expand(7), torch.nn.Parameter(tensor[1000:1010:2])]
    if device.name == "cpu":
        numbers.tofile(folder / "numbers")
        yield from [numbers[1000:1001], numbers[1000::-2], tensor[1000:1002].numpy()]
        yield np.lib.stride_tricks.as_strided(numbers[1000:], (2,), (0,))
        yield np.frombuffer(numbers.tobytes(), count=1, offset=8000)
        yield np.memmap(folder / "numbers", np.float64, "r")[1000:1001]


def test_a_view_reaches_all_of_its_storage_and_no_further(plain_device, tmp_path):
    out = plain_device.put(np.zeros(4))
    for view in _views(pytest.importorskip("torch"), plain_device, tmp_path):
        for start, last in [(0, 1003), (-1000, 3), (1996, 2999), (1997, 0)]:
            _copy_four[1,](view, out, start)
            assert plain_device.get(out)[::3].tolist() == [1000 + start, last]
        for start in (-1001, 2200):
            with pytest.raises(toprope.KernelError, match="load out of range"):
                _copy_four[1,](view, out, start)
                toprope.synchronize()


def test_nothing_is_read_through_an_empty_view_of_torchs(plain_device):
    """Its pointer is null, so zeros would stand for the elements that follow it."""
    x = pytest.importorskip("torch").ones(100, device=plain_device.name)
    with pytest.raises(toprope.KernelError, match="which spans 0 elements"):
        _copy_four[1,](x[4:4], x, 0)
        toprope.synchronize()


def test_a_tensor_whose_storage_has_shrunk_is_refused(plain_device):
    x = pytest.importorskip("torch").zeros(100, device=plain_device.name)
    x.untyped_storage().resize_(16)
    with pytest.raises(toprope.Error, match="'x' needs 400 bytes of its storage, which has 16"):
        _copy_four[1,](x, x, 0)
