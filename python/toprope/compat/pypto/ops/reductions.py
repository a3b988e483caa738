"""Operations along one dimension. Each sees only the valid elements."""

import math
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

from toprope.compat.pypto.enums import DataType
from toprope.compat.pypto.error import FeError
from toprope.compat.pypto.lowering import algebra
from toprope.compat.pypto.lowering.contents import Tile, apply, coordinate, scalar
from toprope.compat.pypto.lowering.context import operation
from toprope.compat.pypto.ops import movement, rules
from toprope.compat.pypto.tensors import tile_of
from toprope.frontend import builder
from toprope.frontend.language import IrValue


def _identity(function: str, dtype: DataType) -> Any:
    return {"add": 0, "mul": 1, "max_nan": dtype.limits[0], "min_nan": dtype.limits[1]}[function]


def reduced(function: str, x: Tile, axis: int, value: IrValue) -> IrValue:
    """Reduces `value`, which has the shape and valid box of `x`, and keeps the dimension."""
    b = builder()
    value = x.but(zero_padded=False).padded(_identity(function, DataType(value.dtype)), [axis], value)
    return b.reshape(b.reduce(function, value, axis), [*x.shape[:axis], 1, *x.shape[axis + 1 :]])


def _result(x: Tile, axes: Sequence[int], value: IrValue, keepdim: bool, dtype: DataType) -> Tile:
    kept = [axis for axis in range(x.rank) if keepdim or axis not in axes]
    value = builder().reshape(value, [value.shape[axis] for axis in kept] or [1])
    return rules.rounded(value, dtype, [1 if axis in axes else x.valid[axis] for axis in kept] or [1])


def _operand(name: str, input: Any, dim: int) -> tuple[Tile, int]:
    x = tile_of(input, name)
    return x, rules.axis_of(name, dim, x.rank)


def _require_summable(name: str, function: str, x: Tile) -> None:
    if function == "add" and x.dtype is DataType.DT_BOOL:
        raise FeError(f"{name}: a DT_BOOL cannot hold a count; cast the tensor first")


def _reduction(name: str, function: str) -> Callable[..., Any]:
    def reduce(input: Any, dim: int, keepdim: bool = False) -> Tile:
        x, axis = _operand(name, input, dim)
        _require_summable(name, function, x)
        return _result(x, [axis], reduced(function, x, axis, rules.wide(x)), keepdim, x.dtype)

    return operation(reduce, name)


def _position_of(name: str, function: str) -> Callable[..., Any]:
    def find(input: Any, dim: int, keepdim: bool = False) -> Tile:
        x, axis = _operand(name, input, dim)
        value = rules.wide(x.but(unrounded=None))
        is_best = apply("or", apply("eq", value, reduced(function, x, axis, value)), apply("ne", value, value))
        places = apply("select", is_best, coordinate(x.shape, axis), x.shape[axis])
        first = reduced("min_nan", x, axis, places)
        return _result(
            x, [axis], apply("select", apply("lt", first, x.shape[axis]), first, 0), keepdim, DataType.DT_INT32
        )

    return operation(find, name)


def _scan(name: str, function: str) -> Callable[..., Any]:
    def scan(input: Any, dim: int) -> Tile:
        b, (x, axis) = builder(), _operand(name, input, dim)
        _require_summable(name, function, x)
        value = b.cast(x.value, "int64") if x.dtype.is_integer else rules.wide(x)
        (value,) = b.end_scan([apply(function, *b.begin_combiner([value]))], axis)
        return rules.rounded(value, x.dtype, x.valid)

    return operation(scan, name)


sum, prod = _reduction("sum", "add"), _reduction("prod", "mul")
amax, amin = _reduction("amax", "max_nan"), _reduction("amin", "min_nan")
argmax, argmin = _position_of("argmax", "max_nan"), _position_of("argmin", "min_nan")
cumsum, cumprod = _scan("cumsum", "add"), _scan("cumprod", "mul")


def _count(x: Tile, axes: Sequence[int], dtype: str) -> IrValue:
    return builder().cast(scalar(movement.product([algebra.clamp(x.valid[i], x.shape[i]) for i in axes])), dtype)


@operation
def var(input: Any, dim: Any = None, *, correction: float = 1, keepdim: bool = False) -> Tile:
    x = tile_of(input, "var")
    rules.require_kind("var", x, "float")
    dims = [dim] if isinstance(dim, Integral) else dim or range(x.rank)
    axes = sorted({rules.axis_of("var", each, x.rank) for each in dims}, reverse=True)

    def total(value: IrValue) -> IrValue:
        for axis in axes:
            value = reduced("add", x.like(value), axis, value)
        return value

    value = rules.wide(x)
    count = _count(x, axes, value.dtype)
    deviation = apply("sub", value, apply("div", total(value), count))
    freedom = apply("max", apply("sub", count, correction), 0)
    return _result(x, axes, apply("div", total(apply("mul", deviation, deviation)), freedom), keepdim, x.dtype)


@operation
def softmax(input: Any, dim: int) -> Tile:
    x, axis = _operand("softmax", input, dim)
    rules.require_kind("softmax", x, "float")
    weights = apply("exp", apply("sub", rules.wide(x), reduced("max_nan", x, axis, rules.wide(x))))
    return rules.rounded(apply("mul", weights, apply("div", 1, reduced("add", x, axis, weights))), x.dtype, x.valid)


@operation
def rms_norm(input: Any, gamma: Any = None, epsilon: float = 1e-6) -> Tile:
    x, axis = _operand("rms_norm", input, -1)
    rules.require_kind("rms_norm", x, "float")
    value = rules.wide(x)
    mean = apply("div", reduced("add", x, axis, apply("mul", value, value)), _count(x, [axis], value.dtype))
    value = apply("mul", value, apply("rsqrt", apply("add", mean, epsilon)))
    if gamma is not None:
        value = apply("mul", value, builder().cast(tile_of(gamma, "rms_norm").value, value.dtype))
    return rules.rounded(value, x.dtype, x.valid)


def _order(x: Tile, descending: bool) -> IrValue:
    """Along the last dimension. The padding sorts last, and being stable keeps it behind equal values."""
    last = x.dtype.limits[0] if descending else math.nan if x.dtype.is_float else x.dtype.limits[1]
    return builder().argsort(x.padded(last, [x.rank - 1]), descending)


@operation
def argsort(input: Any, dim: int = -1, descending: bool = False) -> Tile:
    x, axis = _operand("argsort", input, dim)
    rows = movement.swapped(x, axis, -1)
    return movement.swapped(rows.like(_order(rows, descending)), axis, -1)


@operation
def topk(input: Any, k: int, dim: int | None = None, largest: bool = True, algo: Any = None) -> tuple[Tile, Tile]:
    x, axis = _operand("topk", input, -1 if dim is None else dim)
    if axis != x.rank - 1 or not 1 <= k <= x.shape[-1]:
        raise FeError(f"topk: needs the last dimension and k from 1 to {x.shape[-1]}, got dimension {dim} and k = {k}")
    valid = (*x.valid[:-1], algebra.minimum(x.valid[-1], k))
    places = x.like(_order(x, largest)).read([*x.shape[:-1], k], (0,) * x.rank, valid)
    return places.like(builder().gather(x.value, places.value, axis)), places
