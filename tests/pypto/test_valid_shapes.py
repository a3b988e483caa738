"""Reductions, products and changes of shape against torch, on whole, ragged, overhanging and empty views."""

import math

import torch
import torch.nn.functional as F

from support.pypto_kernels import OnViews
from toprope.compat import pypto

SHAPE = (11, 21)
FP32 = pypto.DT_FP32


def with_sentinel(function, dim, sentinel):
    """A reduction that torch defines on an empty dimension too."""
    return lambda x: function(F.pad(x, (0, dim, 0, 1 - dim), value=sentinel), dim, keepdim=True)


def test_reductions_see_only_valid_elements(device):
    cases = {}
    for dim in (0, 1):
        # The 1 makes the padding something other than the loads' zeros.
        def ours(name, *args, dim=dim, **kwargs):
            return lambda x: getattr(pypto, name)(x + 1, dim, *args, **kwargs)

        def theirs(function):
            return lambda x: function(x + 1)

        cases |= {
            f"sum {dim}": (ours("sum", True), theirs(with_sentinel(torch.sum, dim, 0))),
            f"prod {dim}": (ours("prod", True), theirs(with_sentinel(torch.prod, dim, 1))),
            f"amax {dim}": (ours("amax", True), theirs(with_sentinel(torch.amax, dim, -math.inf))),
            f"amin {dim}": (ours("amin", True), theirs(with_sentinel(torch.amin, dim, math.inf))),
            f"argmax {dim}": (ours("argmax", True), theirs(with_sentinel(torch.argmax, dim, -math.inf))),
            f"argmin {dim}": (ours("argmin", True), theirs(with_sentinel(torch.argmin, dim, math.inf))),
            f"softmax {dim}": (ours("softmax"), lambda x, dim=dim: (x + 1).softmax(dim)),
            f"cumsum {dim}": (ours("cumsum"), lambda x, dim=dim: (x + 1).cumsum(dim)),
            f"argsort {dim}": (
                ours("argsort", dim == 0),
                lambda x, dim=dim: x.argsort(dim=dim, descending=dim == 0, stable=True),
            ),
        }
    cases |= {
        "cumprod": (lambda x: pypto.cumprod(x, 1), lambda x: x.cumprod(1)),
        "var": (
            lambda x: pypto.var(x + 1, 1, correction=0, keepdim=True),
            lambda x: (x - x.mean(1, True)).square().mean(1, True),
        ),
        "rms_norm": (
            lambda x: pypto.rms_norm(x + 1),
            lambda x: (x + 1) * ((x + 1).square().mean(1, True) + 1e-6).rsqrt(),
        ),
        "top values": (lambda x: pypto.topk(x, 7)[0], lambda x: x.sort(1, descending=True).values[:, :7]),
        "least places": (lambda x: pypto.topk(x, 3, -1, False)[1], lambda x: x.argsort(dim=1, stable=True)[:, :3]),
    }
    OnViews(cases).check(device, (torch.randn(SHAPE) * 4).round() / 4 - 2)


def flat(x):
    rows, columns = x.valid_shape
    return pypto.reshape(x, [1, 128], valid_shape=[1, rows * columns])


def relaid(x):
    """The valid elements in row-major order, laid into a box of the transposed size."""
    rows, columns = x.valid_shape
    return pypto.reshape(x, [16, 8], valid_shape=[columns, rows])


def test_reshape_with_a_valid_shape_compacts(device):
    ramp = torch.arange(128.0)
    cases = {
        "sum": (
            lambda x: pypto.sum(flat(x + 1) * pypto.arange(128.0), 1, True),
            lambda x: ((x + 1).flatten() * ramp[: x.numel()]).sum().view(1, 1),
        ),
        "sums of new rows": (
            lambda x: pypto.sum(relaid(x + 1), 1, True),
            lambda x: (x + 1).reshape(x.shape[::-1]).sum(1, True),
        ),
        "matmul": (lambda x: pypto.matmul(x, relaid(x + 1), FP32), lambda x: x @ (x + 1).reshape(x.shape[::-1])),
        "leading elements": (lambda x: flat(x)[:, 2:30], lambda x: x.reshape(1, -1)[:, 2:30]),
        "without valid_shape": (
            lambda x: pypto.reshape(pypto.fillpad(x, "constant", 5), [4, -1]),
            lambda x: F.pad(x, (0, 16 - x.shape[1], 0, 8 - len(x)), value=5).reshape(4, 32),
        ),
        "pack": (
            lambda x: pypto.unsqueeze(pypto.unpack(pypto.pack(x), FP32)[0:32], 0),
            lambda x: x.reshape(1, -1)[:, :32],
        ),
    }
    OnViews(cases, tolerance=1e-4).check(device, torch.randn(SHAPE))


def padded(x, value=0):
    return F.pad(x, (0, 16 - x.shape[1], 0, 8 - len(x)), value=value)


def assembled(x, y):
    target = pypto.full([16, 32], 3.0, FP32)
    target[2:, 5:] = x
    pypto.atomic_add(y, [4, 6], target)
    return target


def assembled_by_torch(x, y):
    target = torch.full((16, 32), 3.0)
    target[2:, 5:][: len(x), : x.shape[1]] = x
    target[4:, 6:][: len(y), : y.shape[1]] += y
    return target


def test_movement(device):
    def zipped(x, y):
        return torch.stack([x, y], 2).flatten(1)

    cases = {
        "transpose": (lambda x, y: pypto.transpose(x, 0, 1), lambda x, y: x.T),
        "permute": (lambda x, y: pypto.permute(x + y, [1, 0]), lambda x, y: (x + y).T),
        "slice": (lambda x, y: x[1:, -14:-3], lambda x, y: x[1:, 2:13]),
        "slice of a result": (lambda x, y: (x * y)[2:5, 3:], lambda x, y: (x * y)[2:5, 3:]),
        "overhanging view": (lambda x, y: pypto.view(x + y, [8, 32], [2, 1]), lambda x, y: (x + y)[2:, 1:]),
        "dropped dimension": (lambda x, y: pypto.unsqueeze(pypto.fillpad(x)[2], 0), lambda x, y: padded(x)[2:3]),
        "concat": (
            lambda x, y: pypto.concat([pypto.view(pypto.fillpad(x), [8, 16], [0, 0], [y.valid_shape[0], 16]), y], 1),
            lambda x, y: torch.cat([padded(x)[: len(y)], y], 1),
        ),
        "pad": (lambda x, y: pypto.pad(x, [0, 3, 0, 1], value=2), lambda x, y: F.pad(x, (0, 3, 0, 1), value=2)),
        "tril": (lambda x, y: pypto.tril(x, 1), lambda x, y: x.tril(1)),
        "triu": (lambda x, y: pypto.triu(x, -2), lambda x, y: x.triu(-2)),
        "expand_clone": (
            lambda x, y: pypto.expand_clone(pypto.sum(x, 1, True), [8, 32], valid_shape=[x.valid_shape[0], 20]),
            lambda x, y: x.sum(1, True).expand(-1, 20),
        ),
        "first operand's extent": (lambda x, y: pypto.ones(8, 16) + pypto.fillpad(y), lambda x, y: 1 + padded(y)),
        "unless it is broadcast": (lambda x, y: pypto.ones(1, 1) + y, lambda x, y: 1 + y),
        "interleave": (lambda x, y: pypto.interleave(x, y)[1], lambda x, y: zipped(x, y)[:, x.shape[1] :]),
        "deinterleave": (lambda x, y: pypto.deinterleave(x, y)[1], lambda x, y: torch.cat([x, y], 1)[:, 1::2]),
        "assemble into a value": (assembled, assembled_by_torch),
    }
    OnViews(cases).check(device, torch.randn(SHAPE), torch.randn(SHAPE))


def test_matmul_on_ragged_views(device):
    def cast(x, dtype):
        return pypto.cast(x + 1, dtype)

    def product(dtype, out_dtype=FP32, **options):
        return lambda x, y: pypto.matmul(cast(x, dtype), cast(y, dtype), out_dtype, **options)

    def with_bias(x, y):
        bias = pypto.reshape(pypto.arange(8), [1, 8])
        extras = {"bias_tensor": bias, "relu_type": pypto.ReLuType.RELU, "scale": 0.1}
        return product(pypto.DT_INT8, pypto.DT_FP16, b_trans=True, extend_params=extras)(x, y)

    def with_scales(x, y):
        scales = pypto.cast(pypto.view(pypto.reshape(pypto.arange(8.0), [1, 8]), dtype=pypto.DT_INT32), pypto.DT_INT64)
        return product(pypto.DT_INT8, pypto.DT_FP16, b_trans=True, extend_params={"scale_tensor": scales})(x, y)

    def plain(x, y):
        return (x + 1) @ (y + 1).T

    cases = {
        "b_trans": (product(FP32, b_trans=True), plain),
        "a_trans": (product(pypto.DT_BF16, a_trans=True), lambda x, y: (x + 1).T @ (y + 1)),
        "fp16": (product(pypto.DT_FP16, pypto.DT_FP16, b_trans=True), plain),
        "int8": (lambda x, y: cast(x, pypto.DT_INT8) @ pypto.transpose(cast(y, pypto.DT_INT8), 0, 1), plain),
        # 0.1 with 10 bits of its mantissa.
        "bias": (with_bias, lambda x, y: ((plain(x, y) + torch.arange(len(y))).relu() * 0.0999755859375).half()),
        "scales": (with_scales, lambda x, y: (plain(x, y) * torch.arange(len(y))).half()),
    }
    OnViews(cases).check(device, *torch.randint(-5, 5, (2, *SHAPE)).float())


def test_indexing_within_a_value(device):
    def places(y, dim):
        return pypto.cast(pypto.abs(y) * 100, pypto.DT_INT32) % pypto.max(y.valid_shape[dim], 1)

    def torch_places(y, dim):
        return (y.abs() * 100).long() % max(y.shape[dim], 1)

    def rows(y):
        return pypto.view(
            pypto.arange(8) * 2 % pypto.max(y.valid_shape[0].min(3), 1), [8], [0], valid_shape=y.valid_shape[:1]
        )

    def backwards(y):
        count = y.valid_shape[0]
        return pypto.view(pypto.unsqueeze(count - 1 - pypto.arange(8), 0), [1, 8], [0, 0], valid_shape=[1, count])

    def torch_rows(y):
        return torch.arange(len(y)) * 2 % max(min(len(y), 3), 1)

    cases = {
        "gather": (lambda x, y: pypto.gather(x, 1, places(y, 1)), lambda x, y: x.gather(1, torch_places(y, 1))),
        "as a slice": (lambda x, y: x[0 : places(y, 0)], lambda x, y: x.gather(0, torch_places(y, 0))),
        "index_select": (lambda x, y: pypto.index_select(x, 0, rows(y)), lambda x, y: x[torch_rows(y)]),
        "scatter": (
            lambda x, y: pypto.scatter(x, 1, places(y, 1), 2.0),
            lambda x, y: x.scatter(1, torch_places(y, 1), 2),
        ),
        "scatter add": (
            lambda x, y: pypto.scatter(x, 0, places(y, 0), y, reduce="add"),
            lambda x, y: x.scatter_add(0, torch_places(y, 0), y),
        ),
        "index_add_": (
            lambda x, y: pypto.index_add_(pypto.clone(x), 0, rows(y), y, alpha=2),
            lambda x, y: x.index_add(0, torch_rows(y), y, alpha=2),
        ),
        "index_put_": (
            lambda x, y: pypto.index_put_(pypto.clone(x), (rows(y),), y, True),
            lambda x, y: x.index_put((torch_rows(y),), y, True),
        ),
        "scatter_update": (
            lambda x, y: pypto.scatter_update(pypto.clone(x), -2, backwards(y), y),
            lambda x, y: y.flip(0),
        ),
        "gather_in_ub": (
            lambda x, y: pypto.experimental.gather_in_ub(x, backwards(y), pypto.reshape(pypto.arange(4), [1, 4]), 2),
            lambda x, y: x.flip(0),
        ),
    }
    OnViews(cases).check(device, torch.randn(SHAPE), torch.randn(SHAPE))


def test_operands_that_are_run_time_scalars(device):
    def with_count(ours, theirs):
        return lambda x, y: ours(x, y, x.valid_shape[0] - 3), lambda x, y: theirs(x, y, len(x) - 3)

    def alike(formula):
        return with_count(formula, formula)

    cases = {
        "operators": alike(lambda x, y, n: (n - x) * n + y / (n + 4)),
        "comparisons": alike(lambda x, y, n: (n < x) | (n == y * 0)),
        "tril": alike(lambda x, y, n: x.tril(n)),
        "triu": alike(lambda x, y, n: x.triu(n)),
        "clip": alike(lambda x, y, n: x.clip(n, n + 1)),
        "alpha": alike(lambda x, y, n: x.add(y, alpha=n)),
        "pow": alike(lambda x, y, n: x.abs() ** (n % 2 * n % 2 + 1)),
        "fill_": alike(lambda x, y, n: x.clone().fill_(n)),
        "Element": with_count(lambda x, y, n: x * pypto.Element(FP32, n), lambda x, y, n: x * n),
        "where": with_count(lambda x, y, n: pypto.where(x > 0, y, n), lambda x, y, n: y.where(x > 0, n)),
        "lrelu": with_count(lambda x, y, n: pypto.lrelu(x, n), lambda x, y, n: F.leaky_relu(x, n)),
        "fillpad": with_count(lambda x, y, n: pypto.fillpad(x, "constant", n), lambda x, y, n: padded(x, n)),
        "full": with_count(
            lambda x, y, n: pypto.full([8, 16], n, FP32, valid_shape=x.valid_shape),
            lambda x, y, n: torch.full_like(x, n),
        ),
        "arange": with_count(
            lambda x, y, n: pypto.unsqueeze(pypto.arange(n, n + 12, 2), 0),
            lambda x, y, n: torch.arange(n, n + 12, 2)[None],
        ),
        "a view of a view": with_count(
            lambda x, y, n: pypto.view(x + y, [4, 8], [n + 3 - (n + 3) // 2, n + 3]),
            lambda x, y, n: (x + y)[n + 3 - (n + 3) // 2 :, n + 3 :][:4, :8],
        ),
        "a row": with_count(
            lambda x, y, n: pypto.unsqueeze(pypto.fillpad(x)[(n + 3) // 2], 0),
            lambda x, y, n: padded(x)[None, (n + 3) // 2],
        ),
        "online_softmax": with_count(
            lambda x, y, n: pypto.experimental.online_softmax(x, n)[2],
            lambda x, y, n: (x * n - with_sentinel(torch.amax, 0, -math.inf)(x * n)).exp().sum(0, True),
        ),
    }
    OnViews(cases).check(device, torch.randn(SHAPE), torch.randn(SHAPE))
