"""Shapes, slices, reductions, scans, sorting and matrix products, at sizes that are not powers of two."""

import numpy as np

from support.triton_kernels import assert_results, compute, tl, triton
from toprope.compat.triton.extension.buffer import language as bl

extension = tl.extra.cann.extension


def test_rearranging(device, rng):
    x = rng.normal(size=(3, 5, 2)).astype(np.float32)
    picks = rng.integers(0, 5, (3, 7, 2)).astype(np.int32)

    def rearrange(x, picks):
        even, odd = tl.split(x)
        patch = extension.extract_slice(even, [1, tl.program_id(0)], [2, 3], [1, 2])
        buffer = bl.to_buffer(odd)
        bl.to_buffer(patch, bind_buffer=buffer.subview([0, 2], [2, 3], [1, 1]))
        return {
            "permute": x.permute(2, 0, 1).reshape(6, 5).T,
            "outer": even[:, None, :] * odd[None, :, :],
            "expand": tl.expand_dims(even, (0, -1)).broadcast_to(2, 3, 5, 2),
            "join": tl.join(odd, even),
            "interleave": tl.interleave(even, odd),
            "cat": tl.cat(even.ravel(), odd.ravel(), can_reorder=True),
            "flip": tl.flip(x, 1),
            "gather": tl.gather(x, picks, 1),
            "slice": patch,
            "insert": bl.to_tensor(buffer),
            "element": tl.get_element(x, (2, 3, 1)),
        }

    even, odd = x[..., 0], x[..., 1]
    inserted = odd.copy()
    inserted[:2, 2:] = even[1:, ::2]
    expected = {
        "permute": x.transpose(2, 0, 1).reshape(6, 5).T,
        "outer": even[:, None] * odd[None],
        "expand": np.broadcast_to(even[None, ..., None], (2, 3, 5, 2)),
        "join": x[..., ::-1],
        "interleave": x.reshape(3, 10),
        "cat": np.concatenate([even.ravel(), odd.ravel()]),
        "flip": x[:, ::-1],
        "gather": np.take_along_axis(x, picks, 1),
        "slice": even[1:, ::2],
        "insert": inserted,
        "element": x[2, 3, 1],
    }
    assert_results(compute(device, rearrange, x, picks), expected)


@triton.jit
def _spread(low, high, other_low, other_high):
    return tl.minimum(low, other_low), tl.maximum(high, other_high)


def test_reductions(device, rng):
    x = rng.integers(-9, 9, (7, 19)).astype(np.float32)  # Many ties.
    n = rng.integers(0, 100, (7, 19)).astype(np.int8)

    def reduce(x, n):
        low, high = tl.reduce((x, x), 0, _spread)
        return {
            "sum": tl.sum(x, 1),
            "all": tl.sum(x, keep_dims=True),
            "narrow sum": n.sum(-1),
            "count": tl.sum(x > 0, 0),
            "half max": tl.max(x.to(tl.float16), 0, keep_dims=True),
            "argmax": tl.argmax(x, 1),
            "argmin": tl.min(x, 0, return_indices=True)[1],
            "xor": tl.xor_sum(n, 0),
            "range": high - low,
            "softmax": tl.softmax(x, 1, keep_dims=True),
            "histogram": tl.histogram(n, 50, mask=x > 0),
        }

    expected = {
        "sum": x.sum(1),
        "all": x.sum(keepdims=True),
        "narrow sum": n.sum(-1, dtype=np.int8),
        "count": (x > 0).sum(0, dtype=np.int32),
        "half max": x.max(0, keepdims=True),
        "argmax": np.int32(x.argmax(1)),
        "argmin": np.int32(x.argmin(0)),
        "xor": np.bitwise_xor.reduce(n),
        "range": np.ptp(x, axis=0),
        "softmax": np.exp(x) / np.exp(x).sum(1, keepdims=True),
        "histogram": np.int32(np.bincount(n[x > 0], minlength=50)[:50]),
    }
    assert_results(compute(device, reduce, x, n), expected, 1e-6)


@triton.jit
def _compose(scale, shift, next_scale, next_shift):
    return scale * next_scale, shift * next_scale + next_shift


def test_scans_and_sorting(device, rng):
    x = rng.integers(-3, 4, (3, 11)).astype(np.float32)
    actual = compute(
        device,
        lambda x: {
            "cumsum": tl.cumsum(x.to(tl.int8) * 40, 1),
            "reversed": tl.cumprod(x, 0, reverse=True),
            "recurrence": tl.associative_scan((tl.full(x.shape, 0.5, tl.float32), x), 1, _compose)[1],
            "sort": extension.sort(x, descending=True),
            "topk": tl.topk(x, 3),
        },
        x,
    )
    expected = {
        "cumsum": np.int32(40 * x.cumsum(1)),
        "reversed": x[::-1].cumprod(0)[::-1],
        "recurrence": np.float32(x @ np.triu(0.5 ** (np.arange(11) - np.arange(11)[:, None]))),
        "sort": -np.sort(-x),
        "topk": -np.sort(-x)[:, :3],
    }
    assert_results(actual, expected)


def test_matrix_products(device, rng):
    a, b = rng.integers(-4, 5, (5, 64)).astype(np.float16), rng.integers(-4, 5, (64, 3)).astype(np.float16)
    scales = rng.integers(-2, 3, (5, 2)).astype(np.int8)
    actual = compute(
        device,
        lambda a, b, scales: {
            "half": tl.dot(a, b, tl.full((5, 3), 1, tl.float32)),
            "int8": tl.dot(a.to(tl.int8), b.to(tl.int8)),
            "scaled": tl.dot_scaled(a, scales, "fp16", b, None, "fp16"),
        },
        a,
        b,
        scales,
    )
    a, b = np.float32(a), np.float32(b)
    scaled = (a * np.exp2(np.float32(scales)).repeat(32, 1)) @ b
    assert_results(actual, {"half": a @ b + 1, "int8": np.int32(a @ b), "scaled": scaled})


def test_hf32_rounds_the_operands_of_a_dot(device):
    a, identity = np.random.default_rng(0).normal(size=(16, 16)).astype(np.float32), np.eye(16, dtype=np.float32)
    a[0, :2] = 1 + 2.0**-12, 1 + 3 * 2.0**-12  # Both are ties.
    fraction, exponent = np.frexp(a)
    rounded = np.ldexp(np.rint(fraction * 4096) / 4096, exponent)
    actual = compute(device, lambda a, b: {p: tl.dot(a, b, input_precision=p) for p in ("ieee", "hf32")}, a, identity)
    assert_results(actual, {"ieee": a, "hf32": rounded})


def test_a_bitonic_merge_sorts_only_what_rises_and_falls(device):
    x = np.int32([[1, 4, 3, 2], [1, 3, 2, 4]])
    actual = compute(device, lambda x: {str(down): tl.bitonic_merge(x, descending=down) for down in (0, 1)}, x)
    assert_results(actual, {"0": np.int32([[1, 2, 3, 4], [1, 3, 2, 4]]), "1": np.int32([[4, 3, 2, 1], [4, 2, 3, 1]])})
