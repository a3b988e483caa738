"""The integers of a kernel: loop indices, dynamic dimensions and elements read from tensors."""

import numbers
import operator
import sys
from collections.abc import Callable, Iterator
from functools import partial, reduce
from types import ModuleType
from typing import Any

from toprope.compat.pypto.error import FeError
from toprope.compat.pypto.lowering import algebra
from toprope.compat.pypto.lowering.algebra import Dim
from toprope.frontend import Staged, builder


def dim_of(x: Any) -> Dim:
    if isinstance(x, SymbolicScalar):
        return x.expression
    if isinstance(x, numbers.Real) and not isinstance(x, numbers.Integral) and float(x).is_integer():
        return int(float(x))
    try:
        return x if isinstance(x, algebra.Polynomial) else int(operator.index(x))
    except TypeError:
        raise FeError(f"expected an integer or a SymbolicScalar, got {x!r}") from None


def _binary(function: Callable[[Dim, Dim], Dim], reflected: bool = False) -> Callable[..., Any]:
    def method(self: "SymbolicScalar", other: Any) -> Any:
        # Python answers an `==` that neither side implements with False, so only a tensor or None is passed on.
        if other is None or (isinstance(other, Staged) and not isinstance(other, SymbolicScalar)):
            return NotImplemented
        operands = [self.expression, dim_of(other)]
        return SymbolicScalar(function(*operands[:: -1 if reflected else 1]))

    return method


def _both_ways(function: Callable[[Dim, Dim], Dim]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _binary(function), _binary(function, reflected=True)


class SymbolicScalar(Staged):
    """A 64-bit integer. Division truncates, and `&`, `|` and `~` are logical."""

    def __init__(self, name_or_value: Any = 0, value: Any = None) -> None:
        given = name_or_value if value is None else value
        self.expression: Dim = algebra.unknown(given) if isinstance(given, str) else dim_of(given)
        self.loop: Any = None  # of which this is the index

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = __floordiv__, __rfloordiv__ = _both_ways(
        lambda a, b: algebra.divide(a, algebra.divisor(b))
    )
    __mod__, __rmod__ = _both_ways(lambda a, b: algebra.remainder(a, algebra.divisor(b)))
    __and__, __rand__ = _both_ways(lambda a, b: algebra.minimum(algebra.truth(a), algebra.truth(b)))
    __or__, __ror__ = _both_ways(lambda a, b: algebra.maximum(algebra.truth(a), algebra.truth(b)))
    __eq__, __ne__ = _binary(partial(algebra.compare, "eq")), _binary(partial(algebra.compare, "ne"))
    __lt__, __le__ = _binary(partial(algebra.compare, "lt")), _binary(partial(algebra.compare, "le"))
    __gt__, __ge__ = _binary(partial(algebra.compare, "gt")), _binary(partial(algebra.compare, "ge"))
    min, max = _binary(algebra.minimum), _binary(algebra.maximum)

    def __hash__(self) -> int:
        """A set or a dict finds it by its value, which must then be known."""
        return hash(self.concrete())

    def __neg__(self) -> "SymbolicScalar":
        return SymbolicScalar(-self.expression)

    def __pos__(self) -> "SymbolicScalar":
        return self

    def __invert__(self) -> "SymbolicScalar":
        return SymbolicScalar(1 - algebra.truth(self.expression))

    def __repr__(self) -> str:
        return str(self.expression)

    def is_concrete(self) -> bool:
        return isinstance(self.expression, int)

    is_immediate = is_concrete

    def is_symbol(self) -> bool:
        return algebra.input_of(self.expression) is not None

    def is_expression(self) -> bool:
        return not self.is_concrete() and not self.is_symbol()

    def concrete(self) -> int:
        if not isinstance(self.expression, int):
            raise ValueError(f"Not concrete value: `{self}` is known only when the kernel runs")
        return self.expression

    __int__ = __index__ = concrete

    def __bool__(self) -> bool:
        return bool(self.concrete())

    def as_variable(self) -> None:
        """A hint to the vendor's code generator."""

    def leaves(self) -> list[Any]:
        return [algebra.emit(builder(), self.expression)]

    def rebuilt(self, leaves: Iterator[Any]) -> "SymbolicScalar":
        return SymbolicScalar(algebra.unknown("variable", next(leaves)))

    def accept(self, other: Any) -> "SymbolicScalar | None":
        return SymbolicScalar(other) if isinstance(other, int | SymbolicScalar) else None

    def truth(self) -> Any:
        b = builder()
        return b.constant(bool(self), "bool") if self.is_concrete() else b.cast(self.leaves()[0], "bool")


SymInt = int | SymbolicScalar


def public(x: Dim) -> SymInt:
    return x if isinstance(x, int) else SymbolicScalar(x)


def smallest(*values: SymInt) -> SymbolicScalar:
    return SymbolicScalar(reduce(algebra.minimum, map(dim_of, values)))


def largest(*values: SymInt) -> SymbolicScalar:
    return SymbolicScalar(reduce(algebra.maximum, map(dim_of, values)))


def ceildiv(a: SymInt, b: SymInt) -> SymInt:
    quotient = algebra.divide_upward(dim_of(a), algebra.divisor(dim_of(b)))
    is_symbolic = isinstance(a, SymbolicScalar) or isinstance(b, SymbolicScalar)
    return SymbolicScalar(quotient) if is_symbolic else public(quotient)


class _CallableModule(ModuleType):
    """Programs both call `pypto.symbolic_scalar` and import from it."""

    def __call__(self, *args: Any, **kwargs: Any) -> SymbolicScalar:
        return SymbolicScalar(*args, **kwargs)


sys.modules[__name__].__class__ = _CallableModule
