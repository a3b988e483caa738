"""Mistakes are reported at their Python line."""

import numpy as np
import pytest

import toprope
from support.pyasc import load_python, whole
from toprope.compat import asc
from toprope.compat.asc.runtime import config

PREAMBLE = """@asc.jit
def kernel(x, n, k: asc.ConstExpr[int] = 8):
    g = asc.GlobalTensor(); g.set_global_buffer(x)
    a = asc.LocalTensorAuto(asc.float32, 64); h = asc.LocalTensorAuto(asc.float16, 64)
"""
X = np.zeros(64, np.float32)

# The last line of each is at fault.
MISTAKES = [
    ("for i in range(n):\n    break", "`break` is not supported"),
    ("if n > 0:\n    return", "`return` cannot leave a run-time"),
    ("return n", "cannot return a value"),
    ("b = [i for i in (1, 2)]", "list comprehension"),
    ("b = min(n, 2)", "`min` is not defined"),
    ("b = n ** 2", "unsupported operand"),
    ("b = n * 2**40", "does not fit int32"),
    ("b = n.cast(asc.float32) % 2", "takes integers"),
    ("assert n > 0", "compile-time condition"),
    ("assert k > 8, 'k is small'", "k is small"),
    ("for i in asc.static_range(n): pass", "compile-time integer"),
    ("for i in range(0, 4, 0): pass", "cannot be 0"),
    ("if n > 0:\n    b = 1\nn = b", "only one side"),
    ("for i in range(n):\n    a = h\nasc.abs(a, a, 8)", "must keep its type"),
    ("b = a[0:8]", "has a start only"),
    ("a[0] = 1.0", "set_value"),
    ("b = a[1.5]", "must be an integer"),
    ("asc.data_copy(a, asc.GlobalTensor(), 8)", "set_global_buffer must come first"),
    ("asc.data_copy(a, x, 8)", "put it in an asc.GlobalTensor"),
    ("asc.add(a, a, h, 8)", "`src1` is float16"),
    ("asc.add(a, a, g, 8)", "must be a LocalTensor"),
    ("asc.add(a, a, 2.0, 8)", "`src1` of add must be a tensor"),
    ("asc.add(a, a, a)", r"add takes \(dst, src0, src1, count\) or"),
    ("asc.exp(a, a, length=8)", "length=8"),
    ("asc.frobnicate(a)", "asc.frobnicate does not exist"),
    ("asc.DataCopyParams(blocks=1)", "no field `blocks`"),
    ("asc.LocalTensorAuto(np.float32, 8)", "`np` is not defined"),
    ("asc.LocalTensorAuto(asc.float32, [4, -2])", "cannot be negative"),
    ("asc.TPipe().reset()", "cannot reset"),
    ("asc.TQue('VECIN', 1)", "asc.TPosition"),
    ("b = []\nfor i in range(n):\n    b.append(i)", "changes a list from outside"),
    ("asc.MrgSortSrcList(a, src3=a)", "no gap"),
    ("asc.adv.get_normal_config(iterate_ordr=asc.IterateOrder.ORDER_N)", "`iterate_ordr` is not a parameter"),
    ("asc.adv.get_mdl_config(is_vec_nd2nz=True, enable_mix_dual_master=True)", "`enable_mix_dual_master` is not"),
    # The C++ compiler finds this one.
    ("asc.data_copy(h, g, 16)", "DataCopy"),
]


@pytest.mark.parametrize(("body", "message"), MISTAKES)
def test_a_mistake_in_a_kernel(tmp_path, body, message):
    text = PREAMBLE + "".join(f"    {line}\n" for line in body.splitlines())
    with pytest.raises(toprope.CompileError, match=message) as caught:
        load_python(tmp_path, text)["kernel"][1](X, 1)
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "kernels.py"), text.count("\n"))


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return load_python(tmp_path_factory.mktemp("errors"), PREAMBLE)["kernel"]


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        (lambda kernel: kernel(X, 1), r"launch it as kernel\[cores\]"),
        (lambda kernel: kernel[0](X, 1), "block count is 0"),
        (lambda kernel: kernel[1, None, None](X, 1), r"\[cores, stream\]"),
        (lambda kernel: kernel[1](X, "1"), "`n` must be a tensor, a number or a Struct, got str"),
        (lambda kernel: kernel[1](X, 2**31), "`n` must be an integer from -2147483648"),
        (lambda kernel: kernel[1](X, 1, 2.5), "`k` must be int, got 2.5"),
        (lambda kernel: kernel[1](X[::2], 1), "`x` is not contiguous"),
        (lambda kernel: kernel[1](X.astype(np.complex64), 1), "the dtype of `x`"),
        (lambda kernel: kernel[1](X, 1, opt_level=9), "opt_level must be 1, 2 or 3"),
        (lambda kernel: kernel[1](X, 1, run_passes=False), "run_passes must be True"),
        (lambda kernel: kernel[1](X, 1, bisheng_options=["-O2", "-ffast-math"]), "may hold .* got -ffast-math"),
        (lambda kernel: asc.jit(insert_synk=True)(kernel.fn), "no option `insert_synk`"),
        (lambda kernel: config.set_platform("GPU"), "must be one of Model, NPU"),
        (lambda kernel: config.set_platform("NPU", "Ascend310"), "must be one of Ascend910B1"),
    ],
)
def test_a_mistake_in_a_launch(kernel, launch, message):
    with pytest.raises(toprope.Error, match=message):
        launch(kernel)


def test_a_missing_argument(kernel):
    with pytest.raises(TypeError, match="missing a required argument: 'n'"):
        kernel[1](X)


def test_a_parameter_named_like_an_option(tmp_path):
    with pytest.raises(toprope.CompileError, match="cannot be called `stream`"):
        load_python(tmp_path, "@asc.jit\ndef kernel(x, stream):\n    pass\n")["kernel"][1](X, 1)


def copy_through_the_ub(x, y, is_ordered):
    tile = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, 64)
    asc.data_copy(tile, whole(x), 64)
    if is_ordered:
        asc.set_flag(asc.HardEvent.MTE2_MTE3)
        asc.wait_flag(asc.HardEvent.MTE2_MTE3)
    asc.data_copy(whole(y), tile, 64)


def test_verify_sync_finds_a_missing_flag():
    kernel, x, y = asc.jit(verify_sync=True)(copy_through_the_ub), X + 1, X.copy()
    kernel[1](x, y, True)
    assert (y == 1).all()
    with pytest.raises(toprope.KernelError, match=r"verify_sync: .*\[race\]") as caught:
        kernel[1](x, y, False)
    assert caught.value.line == copy_through_the_ub.__code__.co_firstlineno + 6
    with toprope.check() as report:
        kernel[1](x, y, False)
    assert [finding.rule for finding in report.errors] == ["race"]


def test_compiler_flags_reach_the_build(kernel):
    assert kernel.lower(X, 1, bisheng_options=("-g", "-DLEVEL=2", "--cce-auto-sync=off")).macros[-2:] == [
        "LEVEL=2",
        "TOPROPE_NO_AUTO_SYNC",
    ]
