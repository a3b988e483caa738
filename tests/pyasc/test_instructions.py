"""The ways in which pyasc's arguments become those of an instruction. tests/ascendc has what each computes."""

import numpy as np

import toprope
from support.pyasc import whole
from toprope.compat import asc

N = 128


@asc.jit
def fresh(dtype=asc.float32, count=N):
    tensor = asc.LocalTensorAuto(dtype, count)
    asc.duplicate(tensor, 0, count)
    return tensor


@asc.jit
def tour(x, out, step):
    out_gm, a = whole(out), fresh()
    asc.data_copy(a, whole(x), asc.DataCopyParams(1, N // 8, 0, 0))
    results = [fresh(), fresh(), fresh(), fresh(), fresh(), fresh(), fresh(), fresh(), fresh()]

    strides = asc.BinaryRepeatParams(src1_rep_stride=0)
    asc.add(results[0], a, a, mask=[0b0101, 0], repeat_times=2, repeat_params=strides)

    asc.set_vector_mask(3, asc.float32, asc.MaskMode.NORMAL)
    asc.muls(results[1], a, 2, mask=0, repeat_time=1, repeat_params=asc.UnaryRepeatParams(), is_set_mask=False)
    asc.reset_mask()

    bits = fresh(asc.uint16, 16).reinterpret_cast(asc.uint8)
    asc.compare_scalar(bits, a, 0.0, asc.CMPMODE.GT, N)
    asc.select(results[2], bits, a, -1.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, count=N)

    kept = asc.gather_mask(results[3], a, 2, False, 0, asc.GatherMaskParams(repeat_times=2))
    results[3].set_value(N - 1, kept.cast(asc.int32))

    asc.adv.sigmoid(results[4], a, N, fresh(asc.uint16).reinterpret_cast(asc.uint8))
    asc.adv.broadcast(results[5], a, [16, 8], [16, 1], dim=2, axis=1)
    asc.adv.reduce_sum(results[6], a, src_shape=[8, 16], src_inner_pad=True, pattern=asc.ReducePattern.AR)

    asc.reduce_sum(asc.LocalTensorAuto(asc.float32, N), a, asc.LocalTensorAuto(asc.float32, N), N)
    asc.adds(fresh(), a, 1, N)
    results[7].set_value(0, asc.get_acc_val(asc.float32))

    shape = asc.DataCopyExtParams(1, 4, 0, 0, 0)
    for i in range(3):
        shape.block_len = shape.block_len + step
        asc.data_copy_pad(results[8][i * 16 :], whole(x), shape, asc.DataCopyPadExtParams(True, 1, 0, 0.0))

    for i in asc.static_range(len(results)):
        asc.data_copy(out_gm[i * N :], results[i], N)


def inputs():
    return np.random.default_rng(0).integers(-8, 8, N).astype(np.float32), np.zeros((9, N), np.float32)


def test_forms(device):
    x, expected = inputs()
    out = device.put(expected)
    tour[1](device.put(x), out, 8)
    expected[0, [0, 2, 64, 66]] = x[[0, 2, 64, 66]] + x[[0, 2, 0, 2]]
    expected[1, :3] = x[:3] * 2
    expected[2] = np.where(x > 0, x, -1)
    expected[3, :64], expected[3, -1] = x[1::2], 64
    expected[4] = 1 / (1 + np.exp(-x))
    expected[5] = x[:16].repeat(8)
    expected[6, :8] = x.reshape(8, 16).sum(1)
    expected[7, 0] = x.sum()
    for i, count in enumerate((3, 5, 7)):
        expected[8, 16 * i + 1 :][:count] = x[:count]
    np.testing.assert_allclose(device.get(out), expected, rtol=1e-6)


def test_they_are_synchronised():
    with toprope.check(auto_sync=False) as report:
        tour[1](*inputs(), 8)
    assert report.findings == []
