"""Calls a torch_npu operator on the npu with numpy arrays, for the activated tests."""

import numpy as np
import torch
import torch_npu
from torch.utils._pytree import tree_map_only

random = np.random.default_rng(0)


def floats(*shape):
    """Exact in every float type."""
    return random.integers(-128, 128, shape).astype(np.float32) / 64


def integers(low, end, *shape, dtype=np.int32):
    return random.integers(low, end, shape).astype(dtype)


def on_npu(values):
    return tree_map_only(np.ndarray, lambda x: torch.from_numpy(x.copy()).npu(), values)


def on_host(values):
    return tree_map_only(
        torch.Tensor, lambda x: (x.cpu().float() if x.is_floating_point() else x.cpu()).numpy(), values
    )


def call(name, *args, **kwargs):
    """Its results. The shapes and dtypes that torch.compile is told must be theirs."""
    operator, (args, kwargs) = getattr(torch_npu, name), on_npu((args, kwargs))
    results = operator(*args, **kwargs)
    with torch._subclasses.FakeTensorMode() as mode:
        args, kwargs = tree_map_only(torch.Tensor, mode.from_tensor, (args, kwargs))
        told = operator(*args, **kwargs)
    real, fake = (tree_map_only(torch.Tensor, lambda x: (x.shape, x.dtype, x.device), each) for each in (results, told))
    assert real == fake
    return on_host(results)


def assert_close(actual, expected, tolerance=1e-5):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def assert_rounded(actual, exact, low=-128, high=127):
    """A value next to a tie may go either way."""
    assert actual.shape == exact.shape and actual.dtype.kind in "iu"
    assert np.abs(actual - np.clip(exact, low, high)).max() <= 0.501


def sigmoid(x):
    return 1 / (1 + np.exp(-np.float64(x)))


def softmax(x):
    weights = np.exp(np.float64(x) - np.max(x))
    return weights / weights.sum()


def packed_int4(x):
    nibbles = x.astype(np.uint8) & 15
    return np.ascontiguousarray(nibbles[..., ::2] | nibbles[..., 1::2] << 4).view(np.int32)


def unpacked_int4(x):
    pairs = np.ascontiguousarray(x).view(np.int8)
    return np.stack([pairs << 4 >> 4, pairs >> 4], -1).reshape(*x.shape[:-1], -1)
