"""libdevice's special functions. Each is worked out in float64, to float32's precision or better."""

import functools
import math
from collections.abc import Callable
from typing import Any

from toprope.compat.triton.language.dtypes import float64
from toprope.compat.triton.language.math import abs, cos, exp, floats, log, minimum, sin, sqrt, where
from toprope.compat.triton.language.values import apply, cast

__all__ = [
    "cospi", "cyl_bessel_i0", "cyl_bessel_i1", "erfcinv", "erfcx", "j0", "j1", "norm3d", "norm4d", "normcdf",
    "normcdfinv", "rcbrt", "rhypot", "rnorm3d", "rnorm4d", "rsqrt_rn", "sinpi", "y0", "y1",
]  # fmt: skip

_EULER = 0.5772156649015329
_TERMS = range(36)  # of a power series


def _in_float64(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def widened(*operands: Any) -> Any:
        narrow = floats(function.__name__, *operands)
        return cast(function(*(cast(x, float64) for x in narrow)), narrow[0].dtype)

    return widened


def _polynomial(x: Any, coefficients: list[float]) -> Any:
    total: Any = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def _bessel_series(order: int, x: Any, sign: int, weight: Callable[[int], float] = lambda k: 1) -> Any:
    terms = [weight(k) / (math.factorial(k) * math.factorial(k + order)) for k in _TERMS]
    return (x / 2 if order else 1) * _polynomial(x * x * (sign / 4), terms)


def _hankel_terms(order: int) -> list[float]:
    """The coefficients of the Bessel functions' expansions for a large x (DLMF 10.17.1)."""
    return [math.prod((4 * order**2 - (2 * j - 1) ** 2) / (8 * j) for j in range(1, k + 1)) for k in range(20)]


def _modified_bessel(order: int, size: Any) -> Any:
    far = exp(size) / sqrt(math.tau * size) * _polynomial(-1 / size, _hankel_terms(order))
    return where(size < 20, _bessel_series(order, size, 1), where(size == math.inf, size, far))


def _far_bessel(order: int, x: Any) -> tuple[Any, Any]:
    """J and Y."""
    terms = _hankel_terms(order)
    p, q = _polynomial(-1 / (x * x), terms[::2]), _polynomial(-1 / (x * x), terms[1::2]) / x
    # The phase is taken off after the sine, where a large x does not swallow it.
    s, c = sin(x), cos(x)
    s, c = (-s - c, s - c) if order else (s - c, s + c)
    j, y = (where(x == math.inf, 0.0, value / sqrt(math.pi * x)) for value in (p * c - q * s, p * s + q * c))
    return j, y


def _bessel_j(order: int, size: Any) -> Any:
    return where(size < 14, _bessel_series(order, size, -1), _far_bessel(order, size)[0])


def _bessel_y(order: int, x: Any) -> Any:
    """DLMF 10.8.1."""

    def harmonic_numbers(k: int) -> float:
        return sum(1 / j for last in (k, k + order) for j in range(1, last + 1))

    near = 2 * (log(x / 2) + _EULER) * _bessel_series(order, x, -1) - _bessel_series(order, x, -1, harmonic_numbers)
    near = (near - 2 / x if order else near) / math.pi
    return where(x == 0, -math.inf, where(x < 14, near, _far_bessel(order, x)[1]))


@_in_float64
def cyl_bessel_i0(x: Any) -> Any:
    return _modified_bessel(0, abs(x))


@_in_float64
def cyl_bessel_i1(x: Any) -> Any:
    return apply("copysign", _modified_bessel(1, abs(x)), x)


@_in_float64
def j0(x: Any) -> Any:
    return _bessel_j(0, abs(x))


@_in_float64
def j1(x: Any) -> Any:
    return _bessel_j(1, abs(x)) * where(x < 0, -1.0, 1.0)


@_in_float64
def y0(x: Any) -> Any:
    return _bessel_y(0, x)


@_in_float64
def y1(x: Any) -> Any:
    return _bessel_y(1, x)


@_in_float64
def erfcx(x: Any) -> Any:
    terms = [math.prod(range(1, 2 * k, 2)) * 1.0 for k in range(16)]
    far = _polynomial(-0.5 / (x * x), terms) / (x * math.sqrt(math.pi))
    return where(x < 8, exp(x * x) * apply("erfc", x), far)


@_in_float64
def erfcinv(x: Any) -> Any:
    # 1 - x loses a small x, so Newton's steps on the logarithm of erfc finish the tail.
    tail = minimum(x, 2 - x)
    root = where(tail < 1e-10, sqrt(-log(tail)), apply("erfinv", 1 - tail))
    for _ in range(4):
        scaled = erfcx(root)
        root += (log(scaled) - root * root - log(tail)) * scaled * (math.sqrt(math.pi) / 2)
    root = where(tail == 0, math.inf, root)
    return where(x > 1, -root, root)


@_in_float64
def normcdf(x: Any) -> Any:
    return 0.5 * apply("erfc", x * -math.sqrt(0.5))  # type: ignore[operator]


@_in_float64
def normcdfinv(x: Any) -> Any:
    return erfcinv(2 * x) * -math.sqrt(2)


def _sine_of_half_turns(nearest: Any, rest: Any) -> Any:
    return sin(math.pi * rest) * where(nearest % 2 == 0, 1.0, -1.0)


@_in_float64
def sinpi(x: Any) -> Any:
    return _sine_of_half_turns(apply("rint", x), x - apply("rint", x))


@_in_float64
def cospi(x: Any) -> Any:
    return _sine_of_half_turns(apply("rint", x), 0.5 - abs(x - apply("rint", x)))  # type: ignore[operator]


def _norm(*sides: Any) -> Any:
    return functools.reduce(functools.partial(apply, "hypot"), sides)


@_in_float64
def norm3d(*sides: Any) -> Any:
    return _norm(*sides)


@_in_float64
def rhypot(*sides: Any) -> Any:
    return 1 / _norm(*sides)


norm4d, rnorm3d, rnorm4d = norm3d, rhypot, rhypot


@_in_float64
def rcbrt(x: Any) -> Any:
    return 1 / apply("cbrt", x)  # type: ignore[operator]


@_in_float64
def rsqrt_rn(x: Any) -> Any:
    return 1 / sqrt(x)
