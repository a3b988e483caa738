"""Run-time numbers and addresses. Their arithmetic is C's, in the type of the first run-time operand."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from toprope.compat.asc.language import dtypes
from toprope.compat.asc.language.dtypes import DataType
from toprope.frontend import Staged, builder

Number = bool | int | float


class ConstExpr:
    """`name: ConstExpr[int]` marks a parameter whose value is compiled into the kernel."""

    def __init__(self, value: Any) -> None:
        self.value: Any = value.value if isinstance(value, ConstExpr) else value

    def __class_getitem__(cls, kind: Any) -> type:
        return type(f"ConstExpr[{getattr(kind, '__name__', kind)}]", (cls,), {"kind": kind})

    def unwrap(self) -> Any:
        return self.value

    def __repr__(self) -> str:
        return f"ConstExpr({self.value!r})"


def plain(value: Any) -> Any:
    """The Python value that a ConstExpr or a numpy number stands for."""
    if isinstance(value, ConstExpr):
        value = value.value
    return value.item() if isinstance(value, np.generic) else value


def natural_dtype(number: Number) -> DataType:
    if isinstance(number, bool | float):
        return dtypes.truth if isinstance(number, bool) else dtypes.float32
    return dtypes.int32 if -(2**31) <= number < 2**31 else dtypes.int64 if number < 2**63 else dtypes.uint64


def scalar(value: Any, dtype: DataType | None = None) -> "PlainValue":
    """A number of either kind as a run-time one."""
    if isinstance(value, PlainValue):
        return value.cast(dtype or value.dtype)
    if not isinstance(value, Number):
        raise TypeError(f"a number is needed here, got {value!r}")
    dtype = dtype or natural_dtype(value)
    if dtype.is_int():
        value = int(value)
        if not -(2 ** (dtype.bitwidth - 1)) <= value < 2**dtype.bitwidth:
            raise OverflowError(f"{value} does not fit {dtype}; cast the other operand, as in `x.cast(asc.int64)`")
    return PlainValue(builder().constant(value, dtype.name))


def integer(value: Any, what: str) -> "PlainValue":
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # `/` on two compile-time integers gave it.
    if isinstance(value, PlainValue | Number) and not (result := scalar(value)).dtype.is_float():
        return result
    raise TypeError(f"{what} must be an integer, got {value!r}")


def require(condition: "PlainValue", rule: str) -> None:
    """Stops the kernel with a KernelError that gives the rule, if it gets here and the condition is false."""
    builder().check(condition.ir, rule)


def _arithmetic(function: str, is_reflected: bool = False, symbol: str = "") -> Callable[[Any, Any], Any]:
    """`symbol` is given for an operator that takes only integers."""

    def apply(self: "PlainValue", other: Any) -> Any:
        if not isinstance(other, PlainValue | Number):
            return NotImplemented
        dtype = self.dtype
        if dtype is dtypes.truth:
            its = scalar(other).dtype
            dtype = its if its is not dtype or function in ("and", "or", "xor") else dtypes.int32
        if symbol and dtype.is_float():
            raise TypeError(f"`{symbol}` takes integers, got {dtype}")
        operands = [self.cast(dtype).ir, scalar(other, dtype).ir]
        left, right = operands[::-1] if is_reflected else operands
        if function in ("div", "rem") and not dtype.is_float() and not right.constant:
            require(PlainValue(right) != 0, "the divisor is not 0")
        return PlainValue(builder().map(function, left, right))

    return apply


class _OneValue(Staged):
    """What stands for a single value of the IR."""

    __slots__ = ("dtype", "ir")

    def __init__(self, ir: Any) -> None:
        self.ir = ir
        self.dtype = dtypes.named(ir.dtype)

    def leaves(self) -> list[Any]:
        return [self.ir]

    def rebuilt(self, leaves: Iterator[Any]) -> Any:
        return type(self)(next(leaves))


class PlainValue(_OneValue):
    """A number that is known when the kernel runs."""

    __slots__ = ()

    def accept(self, other: Any) -> "PlainValue | None":
        if not isinstance(other, PlainValue | Number):
            return None
        # A value that the variable would change is refused, unless it is merely rounded.
        its = other.dtype if isinstance(other, PlainValue) else natural_dtype(other)
        is_literal = not isinstance(other, PlainValue) and self.dtype is not dtypes.truth
        if its is self.dtype or (is_literal and (self.dtype.is_float() or not its.is_float())):
            return scalar(other, self.dtype)
        widens = its.is_float() == self.dtype.is_float() and its.bitwidth < self.dtype.bitwidth
        return scalar(other, self.dtype) if widens else None

    def joined(self, other: Any) -> "PlainValue":
        return other if isinstance(other, PlainValue) and other.dtype.bitwidth > self.dtype.bitwidth else self

    def truth(self) -> Any:
        return self.cast(dtypes.truth).ir

    def cast(self, dtype: DataType) -> "PlainValue":
        return self if dtype is self.dtype else PlainValue(builder().cast(self.ir, dtypes.checked(dtype).name))

    def ceildiv(self, divisor: Any) -> Any:
        return ceildiv(self, divisor)

    __add__, __radd__ = _arithmetic("add"), _arithmetic("add", True)
    __sub__, __rsub__ = _arithmetic("sub"), _arithmetic("sub", True)
    __mul__, __rmul__ = _arithmetic("mul"), _arithmetic("mul", True)
    __truediv__ = __floordiv__ = _arithmetic("div")
    __rtruediv__ = __rfloordiv__ = _arithmetic("div", True)
    __mod__, __rmod__ = _arithmetic("rem", False, "%"), _arithmetic("rem", True, "%")
    __and__, __rand__ = _arithmetic("and", False, "&"), _arithmetic("and", True, "&")
    __or__, __ror__ = _arithmetic("or", False, "|"), _arithmetic("or", True, "|")
    __xor__, __rxor__ = _arithmetic("xor", False, "^"), _arithmetic("xor", True, "^")
    __lshift__, __rlshift__ = _arithmetic("shl", False, "<<"), _arithmetic("shl", True, "<<")
    __rshift__, __rrshift__ = _arithmetic("shr", False, ">>"), _arithmetic("shr", True, ">>")
    __lt__, __le__, __gt__, __ge__ = _arithmetic("lt"), _arithmetic("le"), _arithmetic("gt"), _arithmetic("ge")
    __eq__, __ne__ = _arithmetic("eq"), _arithmetic("ne")
    __hash__ = None  # type: ignore[assignment]

    def __neg__(self) -> "PlainValue":
        return PlainValue(builder().map("neg", self.cast(dtypes.int32).ir if self.dtype is dtypes.truth else self.ir))

    def __pos__(self) -> "PlainValue":
        return self

    def __bool__(self) -> bool:
        raise TypeError(f"{self} has no value at compile time; a function that tests it needs @asc.jit")

    def __index__(self) -> int:
        raise TypeError(f"a compile-time integer is needed here, got {self}; mark the parameter asc.ConstExpr[int]")

    def __repr__(self) -> str:
        return f"a run-time {self.dtype}"


def ceildiv(dividend: Any, divisor: Any) -> Any:
    dividend, divisor = plain(dividend), plain(divisor)
    return (dividend + divisor - 1) // divisor


class GlobalAddress(_OneValue):
    """A tensor argument, or an address within one. Adding an integer advances it by that many elements."""

    __slots__ = ()

    def accept(self, other: Any) -> "GlobalAddress | None":
        return other if isinstance(other, GlobalAddress) and other.dtype is self.dtype else None

    def __add__(self, elements: Any) -> "GlobalAddress":
        return GlobalAddress(builder().offset(self.ir, integer(elements, "an offset").ir))

    __radd__ = __add__

    def __sub__(self, elements: Any) -> "GlobalAddress":
        return self + -integer(elements, "an offset").cast(dtypes.int64)

    def reinterpreted(self, dtype: DataType) -> "GlobalAddress":
        return GlobalAddress(builder().bitcast(self.ir, dtype.name, True))

    def __repr__(self) -> str:
        return f"a GlobalAddress of {self.dtype}"
