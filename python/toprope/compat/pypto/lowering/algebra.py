"""Run-time integers as polynomials with known bounds.

They become IR only where they are used. Until then `(i + 1) * 64 - i * 64` can cancel to a slice's constant size, and
a valid extent that the bounds prove whole needs no mask.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

LIMIT = 1 << 63
_serials = itertools.count()


class Atom:
    """An input, or an operation that a polynomial cannot express. Equal atoms are one object."""

    def __init__(self, name: str, operands: tuple["Dim", ...], low: int, high: int, youngest: "Atom | None") -> None:
        self.name, self.operands, self.low, self.high = name, operands, low, high
        self.youngest = youngest or self
        self.derived: dict[tuple[Any, ...], Atom] = {}
        # Sorts what an outer loop can compute before what depends on an inner one.
        self.order: tuple[int, int] = (youngest.order[0], len(youngest.derived)) if youngest else (next(_serials), -1)
        self.value: Any = None  # in the IR, where it was last emitted

    def __lt__(self, other: "Atom") -> bool:
        return self.order < other.order

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.operands))})" if self.operands else self.name


Terms = dict[tuple[Atom, ...], int]


class Polynomial:
    """Never a constant: those are Python's ints."""

    def __init__(self, terms: Terms) -> None:
        self.terms = dict(sorted(terms.items(), key=lambda term: term[0][::-1]))
        ranges = [_range_of(monomial, factor) for monomial, factor in terms.items()]
        self.low, self.high = (_clamped(sum(ends)) for ends in zip(*ranges, strict=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(tuple(self.terms.items()))

    def __repr__(self) -> str:
        products = ([factor] * (factor != 1 or not monomial) + [*monomial] for monomial, factor in self.terms.items())
        return " + ".join("*".join(map(str, product)) for product in products)

    def __add__(self, other: "Dim") -> "Dim":
        terms = dict(self.terms)
        for monomial, factor in _terms(other).items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return _from_terms(terms)

    def __mul__(self, other: "Dim") -> "Dim":
        if len(self.terms) > 1 and len(_terms(other)) > 1:
            corners = [a * b for a in bounds(self) for b in bounds(other)]
            return _atom("mul", self, other, min(corners), max(corners))
        pairs = itertools.product(self.terms.items(), _terms(other).items())
        return _from_terms({tuple(sorted(left + right)): a * b for (left, a), (right, b) in pairs})

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Dim":
        return self * -1

    def __sub__(self, other: "Dim") -> "Dim":
        return self + -other

    def __rsub__(self, other: "Dim") -> "Dim":
        return -self + other


Dim = int | Polynomial


def _clamped(number: int) -> int:
    return max(-LIMIT, min(number, LIMIT))


def _range_of(monomial: tuple[Atom, ...], factor: int) -> tuple[int, int]:
    low = high = factor
    for atom in monomial:
        corners = [a * b for a in (low, high) for b in (atom.low, atom.high)]
        low, high = min(corners), max(corners)
    return low, high


def _terms(x: Dim) -> Terms:
    return {(): x} if isinstance(x, int) else x.terms


def _from_terms(terms: Terms) -> Dim:
    terms = {monomial: factor for monomial, factor in terms.items() if factor}
    return Polynomial(terms) if any(terms) else terms.get((), 0)


def _atom(name: str, a: Dim, b: Dim, low: int, high: int) -> Dim:
    if low == high:
        return low
    youngest = max(atom.youngest for x in (a, b) for monomial in _terms(x) for atom in monomial)
    atom = Atom(name, (a, b), _clamped(low), _clamped(high), youngest)
    return Polynomial({(youngest.derived.setdefault((name, a, b), atom),): 1})


def bounds(x: Dim) -> tuple[int, int]:
    return (x, x) if isinstance(x, int) else (x.low, x.high)


def unknown(name: str, value: Any = None, low: int = -LIMIT, high: int = LIMIT) -> Dim:
    """An input, with the int64 of the IR that holds it."""
    atom = Atom(name, (), low, high, None)
    atom.value = value
    return low if low == high else Polynomial({(atom,): 1})


def input_of(x: Dim) -> Atom | None:
    """The input that `x` is, if it is nothing more."""
    (monomial, factor), *others = _terms(x).items()
    return monomial[0] if len(monomial) == factor == 1 and not others and not monomial[0].operands else None


def minimum(a: Dim, b: Dim) -> Dim:
    low, high = bounds(a - b)
    return a if high <= 0 else b if low >= 0 else _atom("min", a, b, *map(min, bounds(a), bounds(b)))


def maximum(a: Dim, b: Dim) -> Dim:
    low, high = bounds(a - b)
    return b if high <= 0 else a if low >= 0 else _atom("max", a, b, *map(max, bounds(a), bounds(b)))


def clamp(x: Dim, most: Dim) -> Dim:
    return maximum(minimum(x, most), 0)


def divisor(x: Dim) -> Dim:
    """`x`, with a test that it is not 0 wherever the kernel computes it."""
    low, high = bounds(x)
    return x if low == high or not low <= 0 <= high else _atom("divisor", x, 0, low, high)


def divide_upward(a: Dim, b: Dim) -> Dim:
    if bounds(a)[0] >= 0 and bounds(b)[0] >= 0:
        return divide(a + b - 1, b)
    rest = remainder(a, b)
    return divide(a, b) + compare("gt", rest, 0) * compare("gt", b, 0) + compare("lt", rest, 0) * compare("lt", b, 0)


def divide(a: Dim, b: Dim) -> Dim:
    """Truncates, as C does."""
    if not isinstance(b, int):
        return _atom("div", a, b, 0 if min(*bounds(a), *bounds(b)) >= 0 else -LIMIT, LIMIT)
    if b == 0:
        raise ZeroDivisionError("a symbolic scalar is divided by 0")
    if all(factor % b == 0 for factor in _terms(a).values()):
        return _from_terms({monomial: factor // b for monomial, factor in _terms(a).items()})
    return _atom("div", a, b, *sorted(abs(end) // abs(b) * (1 if end * b > 0 else -1) for end in bounds(a)))


def remainder(a: Dim, b: Dim) -> Dim:
    if isinstance(b, int) and (isinstance(quotient := divide(a, b), int) or quotient * b == a):
        return a - quotient * b
    most = max(1, *map(abs, bounds(b))) - 1
    return _atom("rem", a, b, 0 if bounds(a)[0] >= 0 else -most, most)


def compare(name: str, a: Dim, b: Dim) -> Dim:
    """1 or 0. `name` is one of eq, ne, lt, le, gt and ge."""
    low, high = bounds(a - b)
    answers = {int(getattr(operator, name)(difference, 0)) for difference in (low, high, max(low, min(0, high)))}
    return _atom(name, a, b, min(answers), max(answers))


def truth(x: Dim) -> Dim:
    low, high = bounds(x)
    return x if low >= 0 and high <= 1 else compare("ne", x, 0)


_OPERATIONS: dict[str, Callable[[Dim, Dim], Dim]] = {
    "min": minimum,
    "max": maximum,
    "div": divide,
    "rem": remainder,
    "mul": operator.mul,
    "divisor": lambda x, _: divisor(x),
}


def substitute(x: Dim, known: dict[Atom, Dim]) -> Dim:
    """`x` with other values for its inputs. What is worked out on the way is added to `known`."""
    total: Dim = 0
    for monomial, factor in _terms(x).items():
        product: Dim = factor
        for atom in monomial:
            if atom not in known:
                if not atom.operands:
                    raise ValueError(f"the symbolic scalar `{atom}` has no value here")
                a, b = (substitute(operand, known) for operand in atom.operands)
                known[atom] = _OPERATIONS[atom.name](a, b) if atom.name in _OPERATIONS else compare(atom.name, a, b)
            product *= known[atom]
        total += product
    return total


def emit(builder: Any, x: Dim) -> Any:
    """`x` as an int64 of the IR."""
    total = builder.constant(_terms(x).get((), 0), "int64")
    for monomial, factor in _terms(x).items():
        if monomial:
            product = builder.constant(factor, "int64")
            for atom in monomial:
                product = builder.map("mul", product, _emit_atom(builder, atom))
            total = builder.map("add", total, product)
    return total


def _emit_atom(builder: Any, atom: Atom) -> Any:
    if atom.value is None or not builder.is_visible(atom.value):
        if not atom.operands:
            raise ValueError(f"the symbolic scalar `{atom}` has no value here")
        a, b = (emit(builder, x) for x in atom.operands)
        if atom.name == "divisor":
            builder.check(builder.map("ne", a, b), f"a symbolic scalar is divided by `{atom.operands[0]}`, which is 0")
            return a  # It is not kept, since it is visible in places that this test does not come before.
        atom.value = builder.cast(builder.map(atom.name, a, b), "int64")
    return atom.value
