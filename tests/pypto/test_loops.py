"""Loops and conditions whose bounds are known only when the kernel runs, and the Python around them."""

import itertools

import numpy as np
import pytest
import torch

import toprope
from support.pypto_kernels import DYNAMIC, run, run_builder
from toprope.compat import pypto

FP32 = pypto.DT_FP32
Integers = pypto.Tensor([DYNAMIC], pypto.DT_INT32)
Rows = pypto.Tensor([DYNAMIC, 16], FP32)


def integers(*values):
    return torch.tensor(values, dtype=torch.int32)


def launch(device, front_end, body, *tensors):
    if front_end == "jit":
        return run(device, pypto.jit(body), *tensors)
    return run_builder(device, body, *tensors, dynamic_axis=[0])


@pytest.mark.parametrize("front_end", ["jit", "builder"])
def test_the_first_and_last_iteration(device, front_end):
    def body(bounds: Integers, out: Integers):
        for i in pypto.loop(bounds[0], bounds[1], bounds[2]):
            out[i] = 1 + 10 * pypto.is_loop_begin(i) + 100 * pypto.is_loop_end(i)

    for bounds, expected in [
        ((1, 6, 2), [0, 11, 0, 1, 0, 101]),
        ((4, 0, -1), [0, 101, 1, 1, 11, 0]),
        ((2, 3, 5), [0, 0, 111, 0, 0, 0]),
        ((3, 3, 0), [0] * 6),
    ]:
        assert launch(device, front_end, body, integers(*bounds), torch.zeros(6).int())[1].tolist() == expected


@pytest.mark.parametrize("front_end", ["jit", "builder"])
def test_sliding_window_attention(device, front_end):
    block = 8

    def attention(q: Rows, k: Rows, v: Rows, window: Integers, out: Rows):
        for row in pypto.loop(q.shape[0]):
            peak, total, result = (pypto.tensor([1, size], FP32) for size in (1, 1, 16))
            for start in pypto.loop(pypto.max(row + 1 - window[0], 0), row + 1, block):
                valid = [pypto.min(row + 1 - start, block), 16]
                keys, values = (pypto.view(x, [block, 16], [start, 0], valid_shape=valid) for x in (k, v))
                scores = pypto.matmul(q[row : row + 1, :], keys, FP32, b_trans=True) * 0.25
                if pypto.cond(pypto.is_loop_begin(start)):
                    peak[:] = pypto.amax(scores, -1, True)
                    weights = pypto.exp(scores - peak)
                    total[:] = pypto.sum(weights, -1, True)
                    result[:] = pypto.matmul(weights, values, FP32)
                else:
                    higher = pypto.maximum(peak, pypto.amax(scores, -1, True))
                    weights, fade = pypto.exp(scores - higher), pypto.exp(peak - higher)
                    total[:] = total * fade + pypto.sum(weights, -1, True)
                    result[:] = result * fade + pypto.matmul(weights, values, FP32)
                    peak[:] = higher
                if pypto.cond(pypto.is_loop_end(start)):
                    out[row:, :] = result / total

    # Scores far below 0 underflow unless the first block sets the maximum.
    q, k, v = torch.rand(37, 16) + 8, -8 - torch.rand(37, 16), torch.randn(37, 16)
    distance = torch.arange(37)[:, None] - torch.arange(37)
    for window in (1, 8, 19, 64):
        scores = (q.double() @ k.double().T / 4).masked_fill((distance < 0) | (distance >= window), -torch.inf)
        out = launch(device, front_end, attention, q, k, v, integers(window), torch.zeros(37, 16))[4]
        torch.testing.assert_close(out.double(), scores.softmax(1) @ v.double(), rtol=1e-3, atol=1e-3)


def test_and_and_or_are_pythons(device):
    def formulas(a, b):
        return [a or b, a and b, a or 7, a and 7, 0 or a, not a or b, b != 0 and 12 // b, 0 <= a < b, a > 0 and False]

    @pypto.jit
    def kernel(given: Integers, out: pypto.Tensor([DYNAMIC, 9], pypto.DT_INT32)):
        for i in pypto.loop(given.shape[0]):
            if i + 1 < given.shape[0] and given[i + 1] < 9:
                for column, value in enumerate(formulas(given[i], given[i + 1])):
                    out[i, column] = value
            if i > 0 and given is None:
                raise AssertionError("a branch that cannot be taken is not compiled")

    given = [0, 0, 3, -4, 0, 2, 6]
    out = run(device, kernel, integers(*given), torch.zeros(6, 9).int())[1]
    assert out.tolist() == [formulas(a, b) for a, b in itertools.pairwise(given)]


def test_ceildiv_rounds_up_whatever_the_signs():
    for a in range(-9, 10):
        for b in (-4, -1, 1, 4):
            assert pypto.ceildiv(a, b) == -(-a // b)
    assert int(pypto.ceildiv(pypto.SymbolicScalar(-7), 1) // 2) == -3


@pytest.mark.parametrize(
    ("message", "formula"),
    [
        ("divided by", lambda n: 7 // n),
        ("divided by", lambda n: 7 % n),
        ("divided by", lambda n: pypto.ceildiv(7, n)),
        ("out of range for a dimension of 4", lambda n: pypto.arange(4)[n - 1]),
    ],
)
def test_a_scalar_that_has_no_value_is_a_fault(device, message, formula):
    @pypto.jit
    def kernel(x: Integers):
        x[0] = formula(x[0])

    run(device, kernel, integers(2))
    with pytest.raises(toprope.KernelError, match=message):
        run(device, kernel, integers(0))


def test_a_loop_that_would_never_end_is_a_fault(device):
    @pypto.jit
    def kernel(x: Integers):
        for i in pypto.loop(0, 2, x[0]):
            x[i] = 5

    with pytest.raises(toprope.KernelError, match=r"step of this loop.*is 0"):
        run(device, kernel, integers(0, 0))


@pytest.mark.parametrize(
    "question",
    [lambda i: i in {0, 1}, lambda i: {0: 1}.get(i, 0), lambda i: i == "0", lambda i: min(i, 1, key=abs)],
)
def test_python_gives_no_made_up_answer_about_a_run_time_scalar(question):
    @pypto.jit
    def kernel(x: Integers):
        x[0] = question(x[0])

    with pytest.raises(toprope.CompileError):
        kernel(integers(0))


def test_a_write_of_one_element_is_never_clipped_away():
    @pypto.jit
    def kernel(x: Integers):
        x[x[0]] = 7

    x = integers(2, 0, 0, 0)
    kernel(x[:3])
    with pytest.raises(toprope.KernelError, match="out of range for a dimension"):
        kernel(x[:2])
    assert x.tolist() == [2, 0, 7, 0]


def test_a_container_changes_only_in_the_region_that_made_it():
    outside = []

    @pypto.jit
    def kernel(x: Integers, choice):
        before, counts = {"items": []}, np.zeros(1)
        for i in pypto.loop(x.shape[0]):
            inside = []
            for k in range(3):
                inside.append(i * k)
            if choice == 1:
                before["items"].append(i)
            elif choice == 2:
                outside.append(i)
            elif choice == 3 and i > 0:
                inside.pop()
            elif choice == 4:
                del before["items"]
            elif choice == 5:
                counts[0] += 1
            x[i] = sum(inside)

    x = integers(0, 0, 0)
    kernel(x, 0)
    assert x.tolist() == [0, 3, 6]
    for choice in range(1, 6):
        with pytest.raises(pypto.ParserError, match=r"changes a \w+ from outside a run-time loop or branch"):
            kernel(x, choice)


def test_a_write_through_a_name_that_is_a_copy_is_never_lost():
    @pypto.jit
    def kernel(x: pypto.Tensor([1, 16], FP32), flags: Integers, choice):
        even, odd = pypto.zeros(1, 16), pypto.ones(1, 16)
        for i in pypto.loop(flags.shape[0]):
            chosen = even if flags[i] == 0 else x if choice == "argument" else odd
            if choice == "reshape":
                source = x + 1
                pypto.reshape(source, [16], inplace=True)[0:] = x[0]
                x[:] = source
            else:
                chosen[:] = chosen + 5
                x[:] = chosen

    for choice in ("local", "argument", "reshape"):
        with pytest.raises(toprope.CompileError, match=r"misses what line \d+ wrote to it under another name"):
            kernel(torch.zeros(1, 16), integers(0, 1), choice)


@pytest.mark.parametrize("front_end", ["jit", "builder"])
def test_an_inplace_reshape_in_a_loop_writes_its_source(device, front_end):
    def body(x: Rows, out: Rows):
        total = pypto.zeros(1, 16)
        for i in pypto.loop(x.shape[0]):
            flat = pypto.reshape(total, [16], inplace=True)
            flat[0:] = flat + x[i]
        out[0:, :] = total

    x = torch.randint(9, (5, 16)).float()
    assert torch.equal(launch(device, front_end, body, x, torch.zeros(1, 16))[1], x.sum(0, True))


@pytest.mark.parametrize("front_end", ["jit", "builder"])
def test_an_inner_loop_changes_tensors_from_two_levels(device, front_end):
    def body(x: Rows, out: Rows):
        total = pypto.zeros(1, 16)
        for i in pypto.loop(x.shape[0]):
            prefix = pypto.zeros(1, 16)
            for j in pypto.loop(i + 1):
                prefix[:] = prefix + x[j : j + 1, :]
                total[:] = total + prefix
        out[0:, :] = total

    x = torch.randint(9, (5, 16)).float()
    assert torch.equal(launch(device, front_end, body, x, torch.zeros(1, 16))[1][0], x.cumsum(0).cumsum(0).sum(0))


def test_one_side_assigns_a_name_and_the_other_writes_through_it(device):
    @pypto.jit
    def kernel(x: Rows, out: Rows):
        total = pypto.zeros(1, 16)
        for i in pypto.loop(x.shape[0]):
            if pypto.is_loop_begin(i):
                total = x[i : i + 1, :]
            else:
                total[:] = total + x[i : i + 1, :]
        out[0:, :] = total

    x = torch.randint(9, (5, 16)).float()
    assert torch.equal(run(device, kernel, x, torch.zeros(1, 16))[1], x.sum(0, True))
