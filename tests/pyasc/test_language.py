"""Python inside kernels: C's arithmetic, control flow, device functions, structs and arguments."""

import copy
import ctypes

import ml_dtypes
import numpy as np
import pytest

import toprope
from support.devices import needs_ptxas
from support.pyasc import load_python, whole
from toprope.compat import asc


@asc.jit
def store(address, *values):
    tensor = whole(address)
    for i in asc.static_range(len(values)):
        tensor.set_value(i, values[i])


def launch(device, kernel, *arguments, dtype=np.int64, count=32, **options):
    out = device.put(np.zeros(count, dtype))
    kernel[1](out, *arguments, **options)
    return device.get(out).tolist()


@asc.jit
def integer_arithmetic(out, a, b, small, big, real):
    store(
        out,
        *(a / b, a // b, a % b, a // 2, a % 2, 100 // a, a.ceildiv(4), a - b, -a, a << 2, a >> 1, a & b, a | b, a ^ b),
        *(a * 0.5, a * real, small + small, big * a, a * big, a.cast(asc.int64) * big),
        *(a < b, (a < b) + (a != b), a < 0 and b > 0, a > 0 or not b, a or 8, a and 8, a and 0),
    )


@pytest.mark.parametrize(("a", "b"), [(-7, 2), (7, -2), (9, 4), (-(2**31), -1)])
def test_integers_follow_c_in_the_type_of_the_first_operand(plain_device, a, b):
    def quotient(x, y):
        return int(x / y)

    def wrapped(x):
        return ctypes.c_int32(x).value

    big, q = 2**31 + 5, quotient(a, b)
    expected = [q, q, a - q * b, quotient(a, 2), a - quotient(a, 2) * 2, quotient(100, a)]
    expected += [quotient(a + 3, 4), a - b, -a, a << 2, a >> 1, a & b, a | b, a ^ b, 0, a * 2]
    expected = [*map(wrapped, expected), 200 - 256, big * a, wrapped(a * big), a * big]
    expected += [a < b, (a < b) + (a != b), a < 0 and b > 0, a > 0 or not b, 1, 1, 0]
    assert launch(plain_device, integer_arithmetic, a, b, np.int8(100), np.int64(big), 2.9, count=27) == expected


@asc.jit
def needs_no_zero(out, divisor, modulus, step, stop):
    store(out, 12 // divisor, 12 % modulus)
    for i in range(0, stop, step):
        store(out + 2, i)


def test_a_divisor_or_a_step_of_zero_is_a_fault(plain_device):
    assert launch(plain_device, needs_no_zero, 4, 5, 2, 5, count=3) == [3, 2, 4]
    assert launch(plain_device, needs_no_zero, 4, 5, 0, 0, count=3) == [3, 2, 0]
    for arguments, rule, line in [((0, 1, 1), "divisor", 2), ((1, 0, 1), "divisor", 2), ((1, 1, 0), "step", 3)]:
        with pytest.raises(toprope.KernelError, match=f"the {rule} is not 0") as caught:
            launch(plain_device, needs_no_zero, *arguments, 5)
        assert caught.value.line == needs_no_zero.fn.__code__.co_firstlineno + line


@asc.jit
def real_arithmetic(out, x, h, n, flag):
    store(out, x / 4, x // 4, 1 / x, x * n, h * h + 1, x.cast(asc.bfloat16), x * float("-inf"), 1e-30 * x, flag)


def test_floats(plain_device):
    x, h = np.float32(2.7), np.float16(1.001)
    expected = [x / 4, x / 4, 1 / x, x * 3, h * h + 1, ml_dtypes.bfloat16(x), -np.inf, np.float32(1e-30) * x, 1]
    assert launch(plain_device, real_arithmetic, 2.7, h, 3, True, dtype=np.float32, count=9) == list(
        map(float, expected)
    )


def control_flow(start, stop, step):
    """It runs both as Python and as a device function."""
    total, a, b = 0, 0, 1
    for i in range(start, stop, step):
        a, b = b, a + b
        if i & 1:
            total += i
        elif i > 4:
            total -= 100
        else:
            for j in range(i):
                total += j * a
    steps, n = 0, stop * stop + 3
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    pair = [a, b]
    for _ in range(3):
        pair[0] = pair[0] + pair[1]
    return total, a, b, steps, pair[0]


device_control_flow = asc.jit(control_flow)


@asc.jit
def run_control_flow(out, start, stop, step):
    store(out, *device_control_flow(start, stop, step))


@pytest.mark.parametrize("bounds", [(0, 9, 1), (10, 2, -3), (5, 5, 1), (1, 12, 4)])
def test_control_flow_is_that_of_python(plain_device, bounds):
    assert launch(plain_device, run_control_flow, *bounds, count=5) == list(control_flow(*bounds))


class Inner(asc.Struct, pack=1):
    tag = asc.Field(dtype=asc.int8, default=-3)
    wide = asc.Field(dtype=asc.int64)


class Outer(asc.Struct):
    small = asc.Field(dtype=asc.uint8, default=7)
    ratio = asc.Field(dtype=asc.float16, default=1.5)
    inner = asc.StructField(Inner)
    default = asc.Field(dtype=asc.int32)
    长度 = asc.Field(dtype=asc.float64)


def test_a_struct_is_laid_out_as_in_c():
    class CInner(ctypes.Structure):
        _pack_ = 1
        _fields_ = (("tag", ctypes.c_int8), ("wide", ctypes.c_int64))

    class COuter(ctypes.Structure):
        types = ctypes.c_uint8, ctypes.c_uint16, CInner, ctypes.c_int32, ctypes.c_double
        _fields_ = tuple(zip("abcde", types, strict=True))

    ours = Outer(inner=Inner(wide=2**40), default=5, 长度=0.25)
    assert bytes(ours) == bytes(COuter(7, 0x3E00, CInner(-3, 2**40), 5, 0.25))
    with pytest.raises(OverflowError, match=r"Outer\.small must be 0 to 255, got 300"):
        ours.small = 300
    with pytest.raises(AttributeError, match="no field `smal`"):
        ours.smal = 1


def test_a_copy_of_a_struct_is_its_own():
    first = Outer(default=1)
    second = copy.copy(first)
    second.default = 2
    assert (first.default, second.default, second.small) == (1, 2, 7)


@asc.jit
def use_struct(out, settings: Outer, turns):
    own = Inner(wide=10)
    for i in range(turns):
        settings.inner.wide = settings.inner.wide + i
        own.tag = own.tag - 1
    store(
        out, settings.small, settings.ratio * 4, settings.inner.wide, settings.default, settings.长度, own.tag, own.wide
    )


def test_a_kernel_changes_its_own_copy_of_a_struct(plain_device):
    settings = Outer(default=-5, 长度=9.0)
    settings.inner.wide = 2**40
    assert launch(plain_device, use_struct, settings, 4, count=7) == [7, 6, 2**40 + 6, -5, 9, -7, 10]
    assert settings.inner.wide == 2**40


@needs_ptxas
def test_a_packed_struct_compiles_for_a_gpu():
    cubin = use_struct.lower(np.zeros(32, np.int64), Outer(), 4).kernel.compile_for_gpu()
    assert cubin.startswith(b"\x7fELF")


SCALE = 3


@asc.jit
def constants(out, n: asc.ConstExpr[int], factors: asc.ConstExpr[list], *, extra: "asc.ConstExpr[float]" = 0.0):
    is_positive: bool = n > 0  # Kernels have no `bool`, but an annotation is not evaluated.
    assert is_positive, f"n is {n}"
    store(out, n * SCALE, factors[-1] if len(factors) else extra)


def test_each_combination_of_constants_is_lowered_once(monkeypatch):
    out = np.zeros(2, np.float32)
    first = constants.lower(out, 2, [5])
    assert first is constants.lower(out, n=2, factors=[5], extra=0.0)
    assert first is constants.lower(out, asc.ConstExpr(2), [5])
    assert "6.0F" in first.source
    others = [(out, 3, [5]), (out, 2, [5.5]), (out.astype(np.float16), 2, [5]), (out, 2, [])]
    sources = [constants.lower(*each).source for each in others] + [constants.lower(out, 2, [], extra=-0.0).source]
    assert len({first.source, *sources}) == 6
    monkeypatch.setitem(globals(), "SCALE", 4)
    assert "8.0F" in constants.lower(out, 2, [5]).source


def test_any_file_and_any_names(tmp_path, monkeypatch, capfd):
    text = (
        "\ufeff# 注释\r\n@asc.jit\r\ndef abs(int32_t, 数据, NULL, half):\r\n"
        "    new = asc.GlobalTensor()\r\n    new.set_global_buffer(int32_t)\r\n"
        "    Add = 数据 + NULL\r\n    __x = Add * half\r\n"
        '    asc.printf("$0 \\"%d\\" 好\\n", __x)\r\n    new.set_value(1000, __x)\r\n'
    )
    folder = tmp_path / 'a "b" \\ 目录'
    folder.mkdir()
    monkeypatch.setenv("PYASC_DUMP_PATH", str(tmp_path / "dump"))
    kernel, out = load_python(folder, text)["abs"], np.zeros(1001, np.int32)
    kernel[1](out, 1, 2, 3)
    assert (out[1000], capfd.readouterr().out) == (9, '$0 "9" 好\n')
    assert (tmp_path / "dump" / "abs.cpp").read_text() == kernel.lower(out, 1, 2, 3).source
    with pytest.raises(toprope.KernelError) as caught:
        kernel[1](out[:8].copy(), 1, 2, 3)
    assert (caught.value.file, caught.value.line) == (str(folder / "kernels.py"), 9)
