"""libdevice's functions that end in a rounding mode: `_rn` nearest, `_rz` toward zero, `_rd` down and `_ru` up.

An exact result is held as a float64 and a small remainder. Their sum says on which side of the nearest value it lies.
"""

from collections.abc import Callable
from typing import Any

from toprope.compat.triton.language import dtypes
from toprope.compat.triton.language.dtypes import dtype, float32, float64
from toprope.compat.triton.language.math import floats, fma, sqrt, where
from toprope.compat.triton.language.values import apply, cast

_TO_INTEGER = {"rn": "rint", "rz": "trunc", "rd": "floor", "ru": "ceil"}
_INTEGERS = {"int": dtypes.int32, "uint": dtypes.uint32, "ll": dtypes.int64, "ull": dtypes.uint64}
_FLOATS = {"float": float32, "double": float64}


def bits(x: Any) -> Any:
    return cast(x, dtypes.get_int_dtype(x.dtype.primitive_bitwidth, signed=True), bitcast=True)


def _exact_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """Knuth's two-sum."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _directed(wide: Any, remainder: Any, kind: dtype, mode: str) -> Any:
    nearest = cast(wide, kind)
    excess = cast(nearest, float64) - wide - remainder  # NaN for an exact infinity, which then stays.
    is_negative = bits(nearest) < 0
    is_too_far, is_short = where(is_negative, excess < 0, excess > 0), where(is_negative, excess > 0, excess < 0)
    goes_out = {"rz": False, "rd": is_negative, "ru": ~is_negative}[mode]
    step = where(goes_out, cast(is_short, dtypes.int32), -cast(is_too_far, dtypes.int32))
    return cast(bits(nearest) + cast(step, bits(nearest).dtype), kind, bitcast=True)


def _arithmetic(name: str, mode: str, plain: Callable[..., Any], terms: Callable[..., Any] | None) -> Any:
    def function(*operands: Any) -> Any:
        narrow = floats(f"{name}_{mode}", *operands)
        if mode == "rn":
            return cast(plain(*narrow), narrow[0].dtype)
        if narrow[0].dtype == float64:
            raise NotImplementedError(f"{name}_{mode} of float64, which Ascend lacks, is not implemented by Toprope")
        wide = [cast(x, float64) for x in narrow]
        if terms is None:  # With twice the bits, a quotient or a root fits the narrow type only if it is exact.
            return _directed(plain(*wide), 0.0, narrow[0].dtype, mode)
        a, b = terms(*wide)
        total, remainder = _exact_sum(a, b)
        if mode == "rd":  # A sum that cancels is then -0.
            total = (a * -1 + b * -1) * -1
        return _directed(total, remainder, narrow[0].dtype, mode)

    return function


def _to_integer(source: dtype, target: dtype, mode: str) -> Callable[[Any], Any]:
    return lambda x: cast(apply(_TO_INTEGER[mode], cast(x, source)), target, overflow_mode="saturate")


def _to_float(source: dtype, target: dtype, mode: str) -> Callable[[Any], Any]:
    def function(x: Any) -> Any:
        value: Any = cast(x, source)
        if mode == "rn":
            return cast(value, target)
        if source == float64:
            return _directed(value, 0.0, target, mode)
        low = value & 0xFFFF
        return _directed(*_exact_sum(cast(value - low, float64), cast(low, float64)), target, mode)

    return function


def _functions() -> dict[str, Any]:
    operations: dict[str, tuple[Any, Any]] = {
        "add": (lambda x, y: x + y, lambda x, y: (x, y)),
        "sub": (lambda x, y: x - y, lambda x, y: (x, y * -1)),
        "fma": (fma, lambda x, y, z: (x * y, z)),
        "mul": (lambda x, y: x * y, None),
        "div": (lambda x, y: x / y, None),
        "rcp": (lambda x: 1 / x, None),
        "sqrt": (sqrt, None),
    }
    functions = {}
    for mode in _TO_INTEGER:
        functions[f"double2float_{mode}"] = _to_float(float64, float32, mode)
        functions |= {f"{name}_{mode}": _arithmetic(name, mode, *forms) for name, forms in operations.items()}
        for whole, integer in _INTEGERS.items():
            for real, floating in _FLOATS.items():
                functions[f"{real}2{whole}_{mode}"] = _to_integer(floating, integer, mode)
                functions[f"{whole}2{real}_{mode}"] = _to_float(integer, floating, mode)
    return functions


FUNCTIONS = _functions()
