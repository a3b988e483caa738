"""libdevice's functions of integers and bits."""

from typing import Any

from toprope.compat.triton.language import dtypes
from toprope.compat.triton.language.dtypes import float32, float64, int32, int64, uint32, uint64
from toprope.compat.triton.language.math import typed, umulhi, where
from toprope.compat.triton.language.values import apply, cast, promote, to_tensor

__all__ = [
    "brev", "byte_perm", "clz", "double2hiint", "double2loint", "double_as_longlong", "ffs", "float_as_int",
    "float_as_uint", "hadd", "hiloint2double", "int_as_float", "longlong_as_double", "mul24", "mulhi", "popc", "rhadd",
    "sad", "uint_as_float",
]  # fmt: skip


def _same_bits(kind: dtypes.dtype) -> Any:
    return lambda x: cast(x, kind, bitcast=True)


float_as_int, float_as_uint, double_as_longlong = map(_same_bits, (int32, uint32, int64))
int_as_float, uint_as_float, longlong_as_double = map(_same_bits, (float32, float32, float64))


def _unsigned(x: Any) -> Any:
    return cast(x, dtypes.get_int_dtype(to_tensor(x).dtype.int_bitwidth, signed=False))


def _joined(high: Any, low: Any) -> Any:
    upper: Any = cast(cast(high, uint32), uint64)
    return upper << 32 | cast(cast(low, uint32), uint64)


def hiloint2double(high: Any, low: Any) -> Any:
    return longlong_as_double(_joined(high, low))


def double2hiint(x: Any) -> Any:
    return cast(double_as_longlong(x) >> 32, int32)


def double2loint(x: Any) -> Any:
    return cast(double_as_longlong(x), int32)


def clz(x: Any) -> Any:
    return cast(apply("clz", to_tensor(x)), int32)


def popc(x: Any) -> Any:
    return cast(apply("popcount", to_tensor(x)), int32)


def ffs(x: Any) -> Any:
    """The place of the lowest set bit, from 1; or 0."""
    x = to_tensor(x)
    return x.dtype.int_bitwidth - clz(x & -x)


def brev(x: Any) -> Any:
    value = _unsigned(x)
    for power in range(value.dtype.int_bitwidth.bit_length() - 1):
        run = 1 << power
        lower_runs = value.dtype.get_int_max_value() // ((1 << run) + 1)
        value = (value & lower_runs) << run | value >> run & lower_runs
    return cast(value, to_tensor(x).dtype)


def byte_perm(x: Any, y: Any, selector: Any) -> Any:
    """Each of the selector's four low nibbles picks one of the eight bytes of x and y."""
    selector = to_tensor(selector)
    picks = [_joined(y, x) >> cast((selector >> 4 * n & 7) * 8, uint64) & 0xFF for n in range(4)]
    return cast(picks[0] | picks[1] << 8 | picks[2] << 16 | picks[3] << 24, int32)


def mulhi(x: Any, y: Any) -> Any:
    x, y = typed(x, y)
    high: Any = umulhi(x, y)
    return high - where(x < 0, y, 0) - where(y < 0, x, 0) if x.dtype.is_int_signed() else high


def mul24(x: Any, y: Any) -> Any:
    x, y = typed(x, y)
    return (x << 8 >> 8) * (y << 8 >> 8)


def sad(x: Any, y: Any, z: Any) -> Any:
    x, y = promote(x, y)
    return where(x > y, x - y, y - x) + cast(z, x.dtype)


def hadd(x: Any, y: Any) -> Any:
    """The mean, rounded down, with no overflow."""
    x, y = promote(x, y)
    return (x & y) + ((x ^ y) >> 1)


def rhadd(x: Any, y: Any) -> Any:
    x, y = promote(x, y)
    return (x | y) - ((x ^ y) >> 1)
