"""torch_npu's quantisers and matrix products, against numpy in float64 and int64."""

import struct

import ml_dtypes
import numpy as np
import pytest
import torch
import torch_npu

from support.npu_operators import (
    assert_close,
    assert_rounded,
    call,
    floats,
    integers,
    on_host,
    on_npu,
    packed_int4,
    sigmoid,
    unpacked_int4,
)


def int8(*shape):
    return integers(-128, 128, *shape, dtype=np.int8)


def assert_quantized(y, scale, x, most=127):
    assert_close(scale, np.abs(x).max(-1) / most)
    assert_rounded(y, x / np.maximum(np.abs(x).max(-1, keepdims=True), 1e-30) * most)


def test_dynamic_quant():
    x, smooth = floats(2, 3, 16), floats(3, 16)
    x[0, 1] = 0
    assert_quantized(*call("npu_dynamic_quant", x), x)
    assert_quantized(*call("npu_dynamic_quant", x, smooth_scales=smooth[0]), x * smooth[0])
    by_group = x * smooth[[[0, 0, 2], [2, 2, 2]]]
    assert_quantized(*call("npu_dynamic_quant", x, smooth_scales=smooth, group_index=np.int32([2, 2, 6])), by_group)
    y, scale = call("npu_dynamic_quant", x, dst_type=torch.quint4x2)
    assert_quantized(unpacked_int4(y), scale, x, 7)


def test_quantize():
    x, scale, zero = floats(2, 3, 8), np.float32([0.01, 0.02, 0.5]), np.int32([1, -5, 9])
    assert_rounded(call("npu_quantize", x, scale, zero, torch.qint8), x / scale[:, None] + zero[:, None])
    assert_rounded(call("npu_quantize", x, scale, None, torch.quint8), x / scale[:, None], 0, 255)
    assert_rounded(call("npu_quantize", x, 1 / scale, None, torch.qint8, -2, False), x / scale[:, None])
    assert_rounded(
        unpacked_int4(call("npu_quantize", x, x[0, 0] * 4, None, torch.quint4x2, 1, False)), x * x[0, 0] * 4, -8, 7
    )
    ties = np.float32([[0.5, 1.5, -2.5, 1e10]])
    assert call("npu_quantize", ties, np.float32([1]), None, torch.int32).tolist() == [[0, 2, -2, 2**31 - 1]]


def test_the_dtypes_of_torch_npu():
    x = floats(2, 16)
    y, scale = call("npu_dynamic_quant", x, dst_type=torch_npu.int4)
    assert_quantized(unpacked_int4(y), scale, x, 7)
    assert torch_npu.npu_dtype_cast(on_npu(x), torch_npu.float8_e5m2).dtype == torch.float8_e5m2
    with pytest.raises(NotImplementedError, match="dst_type=296"):
        call("npu_dynamic_mx_quant", x, dst_type=torch_npu.float4_e2m1fn_x2)


@pytest.mark.parametrize(("name", "top"), [("float8_e4m3fn", 8), ("float8_e5m2", 15)])
def test_dynamic_mx_quant(name, top):
    x = floats(2, 80) * np.float32([[1e-3], [300]])
    y, scale = call("npu_dynamic_mx_quant", x, dst_type=getattr(torch, name))
    assert scale.shape == (2, 2, 2) and not scale[:, 1, 1].any()
    most = float(ml_dtypes.finfo(getattr(ml_dtypes, name)).max)
    for row, block in np.ndindex(2, 3):
        part = np.s_[row, 32 * block : 32 * block + 32]
        exponent = np.floor(np.log2(np.abs(x[part]).max())) - top
        assert scale[row].flat[block] == exponent + 127
        assert_close(
            y[part], np.clip(x[part] / 2**exponent, -most, most).astype(getattr(ml_dtypes, name)).astype(float)
        )


@pytest.mark.parametrize(("mode", "left"), [(0, True), (0, False), (1, False), (2, True)])
def test_dequant_swiglu_quant(mode, left):
    x, weight_scale, row_scale, smooth = integers(-9, 9, 5, 8), floats(2, 8), floats(5, 1), floats(2, 4)
    scales = {"weight_scale": weight_scale, "activation_scale": row_scale, "quant_scale": smooth}
    options = {"activate_left": left, "quant_mode": 1, "swiglu_mode": mode, "clamp_limit": 3.0}
    y, scale = call("npu_dequant_swiglu_quant", x, group_index=np.array([1, 3]), **scales, **options)
    for row, group in enumerate([0, 1, 1, 1]):
        real = x[row] * weight_scale[group] * row_scale[row]
        gate, up = (real[::2], real[1::2]) if mode == 1 else (real[:4], real[4:]) if left else (real[4:], real[:4])
        gate, up = (np.minimum(gate, 3), np.clip(up, -3, 3) + 1) if mode else (gate, up)
        assert_quantized(y[row], scale[row], gate * sigmoid(gate * (1.702 if mode else 1)) * up * smooth[group])


def test_packed_forms():
    weight = integers(-8, 8, 3, 16)
    assert (call("npu_convert_weight_to_int4pack", weight) == packed_int4(weight)).all()
    (bits,) = struct.unpack("I", struct.pack("f", -0.3))
    packed = call("npu_trans_quant_param", np.float32([-0.3]), np.float32([-3.2]))
    assert packed.tolist() == [bits >> 13 << 13 | (512 - 3) << 37 | 1 << 46]
    assert call("npu_trans_quant_param", np.float32([1 + 3 / 4096]), None, 1).tolist() == [0x3F802000 | 1 << 46]


def test_quant_matmul():
    a, b, scale, rows, bias = int8(2, 3, 16), int8(16, 8), floats(8) / 256, floats(3), integers(-999, 999, 8)
    exact = a.astype(np.int64) @ b
    assert_rounded(call("npu_quant_matmul", a, b, scale, bias=bias, offset=np.float32([4])), (exact + bias) * scale + 4)
    packed = call("npu_trans_quant_param", scale, np.float32([-4]))
    assert_rounded(call("npu_quant_matmul", a, b, packed), exact * scale - 4)
    y = call("npu_quant_matmul", a, b, scale, pertoken_scale=rows, bias=np.float32(bias), output_dtype=torch.half)
    assert_close(y, exact * scale * rows[:, None] + bias, 1e-3)
    a, b = a[0] >> 4, b >> 4
    for weight in (on_npu(packed_int4(b)), on_npu(packed_int4(b.T)).T):
        y = call("npu_quant_matmul", packed_int4(a), weight, scale, output_dtype=torch.half)
        assert_close(y, (a.astype(np.int64) @ b) * scale, 1e-3)


def test_a_long_integer_product_is_exact():
    a, b = integers(120, 128, 2, 5001, dtype=np.int8), integers(120, 128, 5001, 4, dtype=np.int8)
    with torch.autocast("npu"):
        assert (call("npu_quant_matmul", a, b, np.float32([1]), output_dtype=torch.int32) == a.astype(int) @ b).all()


def test_weight_quant_batchmatmul():
    x, weight, scale, offset, bias = floats(3, 80), integers(-8, 8, 80, 8), floats(3, 8), floats(3, 8), floats(8)
    real = np.array([(weight[k] + offset[k // 32]) * scale[k // 32] for k in range(80)])
    y = call("npu_weight_quant_batchmatmul", x, packed_int4(weight), scale, offset, None, None, bias, 32)
    assert_close(y, x @ real + bias, 1e-4)
    y = call("npu_weight_quant_batchmatmul", x, np.int8(weight), scale[0], None, scale[1], np.float32([3]))
    assert_rounded(y, x @ (weight * scale[0]) * scale[1] + 3)


def test_transpose_batchmatmul():
    x, weight = floats(3, 4, 5), floats(4, 5, 2)
    expected = np.einsum("mbk,bkn->mbn", x, weight)
    assert_close(call("npu_transpose_batchmatmul", x.transpose(1, 0, 2), weight), expected)
    y = call("npu_transpose_batchmatmul", x, weight, perm_x1=[1, 0, 2], batch_split_factor=2)
    assert_close(y, [expected[:, :2].reshape(3, 4), expected[:, 2:].reshape(3, 4)])


GROUPS = [0, 0, 2, 2, 2]


def by_row(product):
    return np.array([product(row, group) for row, group in enumerate(GROUPS)])


@pytest.mark.parametrize(("form", "groups"), [*enumerate([[2, 2, 5], [2, 0, 3], [[0, 2], [2, 3], [0, 0]]])])
def test_grouped_matmul_of_stacked_weights(form, groups):
    x, weight, bias, scale, rows = int8(6, 8), int8(3, 8, 4), integers(-99, 99, 3, 4), floats(3, 4) / 64, floats(6)
    options = {"group_list": np.array(groups), "group_list_type": form, "split_item": 2, "group_type": 0}
    exact = by_row(lambda row, group: x[row].astype(int) @ weight[group] + bias[group])
    (y,) = call("npu_grouped_matmul", [x], [weight], bias=[bias], output_dtype=torch.int32, **options)
    assert (y[:5] == exact).all() and y.shape == (6, 4)
    options |= {"scale": [scale], "per_token_scale": [rows], "output_dtype": torch.half, "act_type": 1}
    (y,) = call("npu_grouped_matmul", [x], [weight], bias=[bias], **options)
    assert_close(y[:5], np.maximum(exact * scale[GROUPS] * rows[:5, None], 0), 1e-3)


def test_grouped_matmul_of_lists():
    x, weights, biases = floats(5, 8), list(floats(3, 8, 4)), list(floats(3, 4))
    expected, parts = by_row(lambda row, group: x[row] @ weights[group] + biases[group]), [x[:2], x[2:2], x[2:]]
    for xs, groups in (([x], [2, 2, 5]), (parts, None), (parts, [2, 2, 5])):
        apart = call("npu_grouped_matmul", xs, weights, bias=biases, group_list=groups)
        assert [len(y) for y in apart] == [2, 0, 3]
        (joined,) = call("npu_grouped_matmul", xs, weights, bias=biases, group_list=groups, split_item=3)
        assert_close([np.concatenate(apart), joined], [expected] * 2)


def test_grouped_matmul_of_int4_weights():
    x, weight, scale, offset = floats(5, 4), integers(-8, 8, 3, 4, 8), floats(3, 2, 8), floats(3, 2, 8)
    options = {"antiquant_scale": [scale], "antiquant_offset": [offset], "group_list": np.array([2, 2, 5])}
    (y,) = call("npu_grouped_matmul", [x], [packed_int4(weight)], split_item=2, group_type=0, **options)
    real = (weight + offset[:, [0, 0, 1, 1]]) * scale[:, [0, 0, 1, 1]]
    assert_close(y, by_row(lambda row, group: x[row] @ real[group]))


def test_a_quantized_linear_layer_is_near_the_real_one():
    x, weight = floats(4, 64), floats(8, 64)
    (a, rows), (b, columns) = (torch_npu.npu_dynamic_quant(each.bfloat16()) for each in on_npu([x, weight]))
    y = torch_npu.npu_quant_matmul(a, b.T, columns, pertoken_scale=rows, output_dtype=torch.bfloat16)
    assert y.dtype == torch.bfloat16 and np.abs(on_host(y) - x @ weight.T).max() < 0.3
