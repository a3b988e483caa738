"""`libdevice`: the math library. A result has the dtype of its operands."""

import math as host_math
from typing import Any

from toprope.compat.imports import unimplemented
from toprope.compat.triton.language.dtypes import float32, float64, int32, int64
from toprope.compat.triton.language.extra import rounding
from toprope.compat.triton.language.extra.integers import *  # noqa: F403
from toprope.compat.triton.language.extra.rounding import bits
from toprope.compat.triton.language.extra.special import *  # noqa: F403
from toprope.compat.triton.language.math import (  # noqa: F401
    abs,
    binary,
    ceil,
    cos,
    div_rn,
    erf,
    exp,
    exp2,
    fdiv,
    floats,
    floor,
    fma,
    log,
    log2,
    maximum,
    minimum,
    rsqrt,
    sin,
    sqrt,
    sqrt_rn,
    tanh,
    umulhi,
    unary,
    where,
)  # fmt: skip
from toprope.compat.triton.language.shapes import flip  # noqa: F401
from toprope.compat.triton.language.values import apply, cast, constant, method, promote

__getattr__: Any = unimplemented("libdevice")

tan, asin, acos, atan = map(unary, ("tan", "asin", "acos", "atan"))
sinh, cosh, asinh, acosh, atanh = map(unary, ("sinh", "cosh", "asinh", "acosh", "atanh"))
exp10, expm1, log10, log1p, cbrt = map(unary, ("exp10", "expm1", "log10", "log1p", "cbrt"))
erfc, erfinv, lgamma, tgamma = map(unary, ("erfc", "erfinv", "lgamma", "tgamma"))
trunc, rint, round = map(unary, ("trunc", "rint", "round"))
atan2, hypot, copysign = map(binary, ("atan2", "hypot", "copysign"))
fmod = binary("fmod", "rem")
gamma, nearbyint = tgamma, rint
fast_expf, fast_logf, fast_sinf, fast_cosf, fast_tanhf, fast_dividef = exp, log, sin, cos, tanh, div_rn
fast_log2f, fast_log10f, fast_exp10f, fast_tanf = log2, log10, exp10, tan


def _widened(x: Any) -> Any:
    return x if x.dtype == float64 else cast(x, float32)


def isnan(x: Any) -> Any:
    (x,) = floats("isnan", x)
    return x != x


def isinf(x: Any) -> Any:
    return abs(_widened(*floats("isinf", x))) == host_math.inf


@method
def isfinited(x: Any) -> Any:
    size: Any = abs(_widened(*floats("isfinited", x)))
    return size < host_math.inf


finitef = isfinited


def signbit(x: Any) -> Any:
    return bits(*floats("signbit", x)) < 0


def llrint(x: Any) -> Any:
    return cast(rint(x), int64)


def llround(x: Any) -> Any:
    return cast(round(x), int64)


def saturatef(x: Any) -> Any:
    (x,) = floats("saturatef", x)
    return where(x > 0, where(x < 1, x, 1), 0)


def fdim(x: Any, y: Any) -> Any:
    x, y = floats("fdim", x, y)
    return where(x <= y, 0, x - y)


def remainder(x: Any, y: Any) -> Any:
    """What is left after the nearest multiple of y, or the even one of two."""
    x, y = floats("remainder", x, y)
    size: Any = cast(abs(y), float64)
    left = fmod(cast(abs(x), float64), 2 * size)
    left -= where(left >= 1.5 * size, 2 * size, where(left > 0.5 * size, size, 0))
    left = where(isinf(size) & isfinited(x), abs(x), left)
    return cast(left * copysign(1.0, x), x.dtype)


def relu(x: Any) -> Any:
    return where(x < 0, 0, x)


def reciprocal(x: Any) -> Any:
    return div_rn(1.0, x)


def pow(x: Any, y: Any) -> Any:
    operands = promote(x, y)
    return apply("pow", *operands) if operands[0].dtype.is_floating() else _integer_power(*operands)


def _integer_power(x: Any, y: Any) -> Any:
    # Squaring is exact, and wraps as multiplication does. A negative power is a fraction, unless x is 1 or -1.
    result, square = constant(1, x.dtype), x
    for bit in range(x.dtype.int_bitwidth):
        result, square = where(y >> bit & 1, square * result, result), square * square
    return where((y < 0) & (abs(x) != 1), 0, result)


def nextafter(x: Any, y: Any) -> Any:
    x, y = floats("nextafter", x, y)
    if x.dtype.primitive_bitwidth >= 32:
        return apply("nextafter", x, y)
    # A step in float32 would round back to x, so a narrow float steps through its own bits.
    moved = bits(x) + cast(where((y > x) == (x > 0), 1, -1), bits(x).dtype)
    smallest = bits(copysign(constant(0, x.dtype), y)) + 1
    stepped = cast(where(x == 0, smallest, moved), x.dtype, bitcast=True)
    return where(isnan(x), x, where(isnan(y) | (x == y), y, stepped))


def ldexp(x: Any, exponent: Any) -> Any:
    (x,) = floats("ldexp", x)
    # Three factors of at most 2**700 each span every finite float64.
    left: Any = cast(maximum(minimum(exponent, 2100), -2100), int64)
    result: Any = cast(x, float64)
    for parts in (3, 2, 1):
        step = left // parts
        left, result = left - step, result * cast((step + 1023) << 52, float64, bitcast=True)
    return cast(result, x.dtype)


def ilogb(x: Any) -> Any:
    size: Any = cast(abs(*floats("ilogb", x)), float64)
    is_subnormal = size < 2.0**-1022
    exponent = (bits(where(is_subnormal, size * 2.0**64, size)) >> 52) - where(is_subnormal, 1023 + 64, 1023)
    return where(isinf(size), 2**31 - 1, where(size > 0, cast(exponent, int32), -(2**31)))


def logb(x: Any) -> Any:
    (x,) = floats("logb", x)
    return where(x == 0, -host_math.inf, where(isfinited(x), cast(ilogb(x), x.dtype), abs(x)))


scalbn = ldexp
fast_powf = pow
globals().update({name: function for name, function in rounding.FUNCTIONS.items() if name not in globals()})
