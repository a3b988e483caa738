"""torch_npu's activations, norms, rotations and caches, against numpy in float64 and loops."""

import math

import numpy as np
import pytest
import torch
import torch_npu

from support.npu_operators import assert_close, assert_rounded, call, floats, on_host, on_npu, random, sigmoid


def test_activations():
    x = floats(4, 6) * 4
    assert_close(call("npu_fast_gelu", x), x * sigmoid(1.702 * x))
    assert_close(call("fast_gelu", x), x * sigmoid(1.702 * x))
    assert_close(call("npu_silu", x), x * sigmoid(x))
    assert_close(call("npu_gelu", x), x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2)
    assert_close(call("npu_gelu", x, approximate="tanh"), x * sigmoid((8 / math.pi) ** 0.5 * (x + 0.044715 * x**3)))
    assert_close(call("npu_swiglu", x, 0), x[:2] * sigmoid(x[:2]) * x[2:])


@pytest.mark.parametrize("interleaved", [True, False])
def test_clipped_swiglu(interleaved):
    x = floats(4, 6)
    gate, up = (x[:, ::2], x[:, 1::2]) if interleaved else (x[:, :3], x[:, 3:])
    expected = np.minimum(gate, 1) * sigmoid(2 * np.minimum(gate, 1)) * (np.clip(up, -1, 1) + 0.5)
    options = {"alpha": 2.0, "limit": 1.0, "bias": 0.5, "interleaved": interleaved}
    assert_close(call("npu_clipped_swiglu", x, **options), expected)
    assert_close(call("npu_clipped_swiglu", x, group_index=np.array([1, 2]), **options)[:3], expected[:3])


def normed(x, axes=-1, epsilon=0.1):
    return x / np.sqrt(np.mean(np.float64(x) ** 2, axes, keepdims=True) + epsilon)


def test_norms():
    x, other, gamma, plane = floats(2, 3, 8), floats(2, 3, 8), floats(8), floats(3, 8)
    y, rstd = call("npu_rms_norm", x, plane, 0.1)
    assert_close(y, normed(x, (1, 2)) * plane)
    assert_close(rstd, np.mean(x**2 + 0.1, (1, 2), keepdims=True) ** -0.5)
    assert_close(call("npu_gemma_rms_norm", x, gamma, 0.1)[0], normed(x) * (1 + gamma))
    y, _, total = call("npu_add_rms_norm", x, other, gamma, 0.1)
    assert_close([y, total], [normed(x + other) * gamma, x + other])


@pytest.mark.parametrize("divides", [True, False])
def test_add_rms_norm_quant(divides):
    x, other, gamma, beta, zero = floats(3, 8), floats(3, 8), floats(8), floats(8), np.arange(8, dtype=np.int32)
    factors = np.linspace(10, 90, 8, dtype=np.float32)
    scales = [1 / each if divides else each for each in (factors, factors / 2)]
    arguments = (x, other, gamma, scales[0], zero, beta, scales[1])
    first, second, total = call("npu_add_rms_norm_quant", *arguments, epsilon=0.1, div_mode=divides)
    y = normed(x + other) * gamma + beta
    assert_rounded(first, y * factors + zero)
    assert_rounded(second, y * factors / 2)
    assert_close(total, x + other)


def turned(real, imaginary, angle):
    product = (real + 1j * imaginary) * np.exp(1j * angle)
    return np.concatenate([product.real, product.imag], -1)


def cos_and_sin(angle):
    return np.tile(np.cos(angle), 2), np.tile(np.sin(angle), 2)


def test_rotations_are_complex_products():
    x, key, angle = floats(2, 3, 4, 8), floats(2, 3, 1, 8), floats(2, 3, 1, 4)
    by_halves = [turned(each[..., :4], each[..., 4:], angle) for each in (x, key)]
    assert_close(call("npu_rotary_mul", x, *cos_and_sin(angle)), by_halves[0])
    matrix = np.float32(np.eye(8, k=4) - np.eye(8, k=-4))
    assert_close(call("npu_rotary_mul", x, *cos_and_sin(angle), "half", matrix), by_halves[0])
    assert_close(call("npu_interleave_rope", x, *cos_and_sin(angle)), turned(x[..., ::2], x[..., 1::2], angle))
    changed = on_npu([x, key])
    torch_npu.npu_apply_rotary_pos_emb(*changed, *on_npu(cos_and_sin(angle)))
    for actual, expected in zip(on_host(changed), by_halves, strict=True):
        assert_close(actual, expected)


def test_casts():
    x = torch.tensor([1.5, -2.5], device="npu")
    assert torch.ops.npu.npu_dtype_cast(x, torch.int32).tolist() == [1, -2]
    assert torch_npu.npu_dtype_cast(x, torch.bfloat16).dtype == torch.bfloat16
    for copy in (torch_npu.npu_dtype_cast(x, x.dtype), torch_npu.npu_format_cast(x, torch_npu.Format.FRACTAL_NZ)):
        assert torch.equal(copy, x) and copy.data_ptr() != x.data_ptr()
    assert torch_npu.get_npu_format(torch_npu.npu_format_cast_(x, 29)) == torch_npu.Format.ND


@pytest.mark.parametrize("mode", ["Norm", "PA_NZ"])
def test_scattering_into_a_paged_cache(mode):
    tokens, slots = [floats(4, 2, 16), floats(4, 2, 32)], np.int32([7, -1, 0, 9])
    expected = [floats(3, 4, 2, size) if mode == "Norm" else floats(3, size // 8, 4, 16) for size in (16, 32)]
    caches = on_npu(expected)
    torch_npu.npu_scatter_pa_kv_cache(*on_npu(tokens), *caches, on_npu(slots), cache_mode=mode)
    for rows, cache, actual in zip(tokens, expected, on_host(caches), strict=True):
        for row, slot in zip(rows[slots >= 0], slots[slots >= 0], strict=True):
            if mode == "Norm":
                cache[slot // 4, slot % 4] = row
            else:
                cache[slot // 4, :, slot % 4] = row.reshape(-1, 16)
        assert_close(actual, cache)


@pytest.mark.parametrize("lengths", [[5, 0, 2], [0, 5, 5, 7]])
def test_gathering_from_a_paged_cache(lengths):
    caches, table = [floats(9, 4, 2, size) for size in (3, 5)], np.int32(random.permutation(9).reshape(3, 3))
    results, options = on_npu([floats(7, 2, 3), floats(7, 2, 5)]), {"is_seq_lens_cumsum": len(lengths) == 4}
    arguments = on_npu([*caches, table, np.int32(lengths)])
    torch_npu.npu_gather_pa_kv_cache(*arguments, *results, seq_offset=on_npu(np.int32([4, 0, 8])), **options)
    places = [(0, at) for at in range(4, 9)] + [(2, 8), (2, 9)]
    for actual, cache in zip(on_host(results), caches, strict=True):
        assert_close(actual, [cache[table[sequence, at // 4], at % 4] for sequence, at in places])


@pytest.mark.parametrize("mode", ["Norm", "PA", "PA_NZ"])
def test_kv_rmsnorm_rope_cache(mode):
    kv, gamma, angle = floats(2, 1, 2, 80), floats(48), floats(2, 1, 2, 16)
    index = np.array([[3, 0], [1, 2]]) if mode == "Norm" else np.array([3, 0, 5, 6])
    shape = (2, 1, 4) if mode == "Norm" else (2, 4, 1)
    arguments = on_npu([kv, gamma, *cos_and_sin(angle), index, *(np.zeros((*shape, n), np.float32) for n in (32, 48))])
    results = torch_npu.npu_kv_rmsnorm_rope_cache(*arguments, epsilon=0.1, cache_mode=mode, is_output_kv=True)
    expected = [turned(kv[..., 48::2], kv[..., 49::2], angle), normed(kv[..., :48]) * gamma]
    for cache, given, rows in zip(on_host(arguments[-2:]), on_host(results[2:]), expected, strict=True):
        cache = cache.reshape(2, -1, 4, 16).transpose(0, 2, 1, 3) if mode == "PA_NZ" else cache
        assert_close(cache.reshape(8, -1)[[3, 0, 5, 6]], rows.reshape(4, -1))
        assert not cache.reshape(8, -1)[[1, 2, 4, 7]].any()
        assert mode == "Norm" or np.allclose(given, rows, atol=1e-5)


def test_scatter_nd_update():
    x, indices, updates = floats(3, 4, 2), np.int32([[2, 1], [0, 3]]), floats(2, 2)
    expected, changed = x.copy(), on_npu(x)
    expected[2, 1], expected[0, 3] = updates
    assert torch_npu.npu_scatter_nd_update_(changed, *on_npu([indices, updates])) is changed
    assert_close([call("npu_scatter_nd_update", x, indices, updates), on_host(changed)], [expected] * 2)
