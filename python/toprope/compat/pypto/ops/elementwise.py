"""Element-wise operations. Nothing is promoted: tensors share a dtype, and a scalar takes it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from toprope.compat.pypto.enums import DataType, LogBaseType, PrecisionType
from toprope.compat.pypto.error import FeError
from toprope.compat.pypto.lowering.contents import Tile, apply
from toprope.compat.pypto.lowering.context import operation
from toprope.compat.pypto.ops import rules
from toprope.compat.pypto.tensors import Element, tile_of
from toprope.frontend import Variable, builder, while_loop
from toprope.frontend.language import IrValue


def compute(name: str, formula: Callable[..., IrValue], *given: Any, kind: str | None = None) -> Tile:
    """A formula that changes the type, to bool or from integers to float32, gives that type."""
    tiles = rules.operands(name, *given)
    dtype = tiles[0].dtype
    if kind:
        rules.require_kind(name, tiles[0], kind)
    inputs = [rules.wide(tile) for tile in tiles]
    value = formula(*inputs)
    valid = rules.broadcast_valid(value.shape, tiles)
    return rules.rounded(value, dtype, valid) if value.dtype == inputs[0].dtype else Tile.of(value, valid)


def _unary(name: str, formula: Any = None, kind: str | None = "float") -> Callable[..., Any]:
    def function(input: Any, precision_type: Any = None) -> Tile:
        rules.require_member(name, precision_type, PrecisionType)
        return compute(name, formula or partial(apply, name), input, kind=kind)

    return operation(function, name)


def _binary(name: str, formula: Any = None, kind: str | None = None) -> Callable[..., Any]:
    def function(input: Any, other: Any, precision_type: Any = None) -> Tile:
        rules.require_member(name, precision_type, PrecisionType)
        return compute(name, formula or partial(apply, name), input, other, kind=kind)

    return operation(function, name)


def _comparison(name: str) -> Callable[..., Any]:
    def function(input: Any, other: Any) -> Tile:
        tiles = rules.operands(name, input, other)
        value = apply(name, *(tile.value for tile in tiles))
        return Tile.of(value, rules.broadcast_valid(value.shape, tiles))

    return operation(function, name)


def _is_float(x: IrValue) -> bool:
    return "float" in x.dtype


def _as_float(x: IrValue) -> IrValue:
    return x if _is_float(x) else builder().cast(x, "float32")


def _as_bool(x: IrValue) -> IrValue:
    return builder().cast(x, "bool")


def _signs_differ(rest: IrValue, divisor: IrValue) -> IrValue:
    return apply("and", apply("ne", rest, 0), apply("xor", apply("lt", rest, 0), apply("lt", divisor, 0)))


def _remainder(a: IrValue, b: IrValue) -> IrValue:
    rest = apply("rem", a, b)
    return apply("select", _signs_differ(rest, b), apply("add", rest, b), rest)


def _floor_div(a: IrValue, b: IrValue) -> IrValue:
    quotient = apply("div", a, b)
    if _is_float(a):
        return apply("floor", quotient)
    return apply("sub", quotient, builder().cast(_signs_differ(apply("rem", a, b), b), a.dtype))


def _ceil_div(a: IrValue, b: IrValue) -> IrValue:
    if _is_float(a):
        return apply("ceil", apply("div", a, b))
    return apply("add", _floor_div(a, b), builder().cast(apply("ne", apply("rem", a, b), 0), a.dtype))


def _euclid(step: Callable[[list[IrValue]], list[IrValue]], start: list[IrValue]) -> IrValue:
    """Repeats `step` until the second tile is 0 everywhere, and gives the first."""
    b = builder()
    shape = apply("eq", start[0], start[1]).shape
    state = Variable("state", [Tile.of(b.broadcast(x, shape)) for x in start])

    def unfinished() -> IrValue:
        return b.reduce("or", b.reshape(apply("ne", state.get()[1].value, 0), [math.prod(shape)]), 0)

    def body() -> IrValue:
        state.set([Tile.of(x) for x in step([tile.value for tile in state.get()])])
        return unfinished()

    while_loop(unfinished(), body, [state])
    return state.get()[0].value


def _gcd(a: IrValue, b: IrValue) -> IrValue:
    def step(x: list[IrValue]) -> list[IrValue]:
        return [apply("select", apply("eq", x[1], 0), x[0], x[1]), apply("rem", x[0], x[1])]

    return apply("abs", _euclid(step, [a, b]))


def _power(base: IrValue, exponent: IrValue) -> IrValue:
    if exponent.constant in (1, 2, 3):
        square = apply("mul", base, base)
        return [base, square, apply("mul", square, base)][int(exponent.constant) - 1]
    if _is_float(base):
        return apply("pow", base, exponent)

    def step(x: list[IrValue]) -> list[IrValue]:
        factor = apply("select", _as_bool(apply("and", x[1], 1)), x[2], 1)
        return [apply("mul", x[0], factor), apply("div", x[1], 2), apply("mul", x[2], x[2])]

    power = _euclid(step, [builder().broadcast(builder().constant(1, base.dtype), base.shape), exponent, base])
    return apply("select", apply("and", apply("lt", exponent, 0), apply("ne", apply("abs", base), 1)), 0, power)


def _signbit(x: IrValue) -> IrValue:
    return apply("lt", builder().bitcast(x, x.dtype.replace("float", "int")), 0)


def _sign(x: IrValue) -> IrValue:
    return apply("sub", *(builder().cast(apply(test, x, 0), x.dtype) for test in ("gt", "lt")))


def _rounding(name: str) -> Callable[..., Any]:
    return _unary(name, lambda x: apply(name, x) if _is_float(x) else x, None)


def _logical(name: str) -> Callable[..., Any]:
    return _binary(f"logical_{name}", lambda a, b: apply(name, _as_bool(a), _as_bool(b)))


def _scaled(name: str) -> Callable[..., Any]:
    def function(input: Any, other: Any, *, alpha: Any = 1) -> Tile:
        if isinstance(alpha, int | float) and alpha == 1:
            return compute(name, partial(apply, name), input, other)
        return compute(name, lambda a, b, scale: apply(name, a, apply("mul", b, scale)), input, other, alpha)

    return operation(function, name)


acos, acosh, asin, asinh, atan, atanh = map(_unary, ["acos", "acosh", "asin", "asinh", "atan", "atanh"])
cos, cosh, sin, sinh, tan, tanh = map(_unary, ["cos", "cosh", "sin", "sinh", "tan", "tanh"])
exp, exp2, expm1, log2, log10, log1p = map(_unary, ["exp", "exp2", "expm1", "log2", "log10", "log1p"])
sqrt, rsqrt, cbrt, erf, erfc = map(_unary, ["sqrt", "rsqrt", "cbrt", "erf", "erfc"])
ceil, floor, trunc = map(_rounding, ["ceil", "floor", "trunc"])
abs, neg = _unary("abs", kind=None), _unary("neg", kind=None)
reciprocal = _unary("reciprocal", lambda x: apply("div", 1, x))
sigmoid = _unary("sigmoid", lambda x: apply("div", 1, apply("add", apply("exp", apply("neg", x)), 1)))
relu = _unary("relu", lambda x: apply("max_nan", x, 0), None)
sign, signbit = _unary("sign", _sign, None), _unary("signbit", _signbit, None)
isnan = _unary("isnan", lambda x: apply("ne", x, x), None)
isfinite = _unary("isfinite", lambda x: apply("eq", apply("sub", x, x), 0), None)
bitwise_not = _unary("bitwise_not", partial(apply, "not"), None)
logical_not = _unary("logical_not", lambda x: apply("not", _as_bool(x)), None)

add, sub, mul = _scaled("add"), _scaled("sub"), _binary("mul")
div = _binary("div", lambda a, b: apply("div", _as_float(a), _as_float(b)))
floor_div, ceil_div = _binary("floor_div", _floor_div), _binary("ceil_div", _ceil_div)
remainder, fmod = _binary("remainder", _remainder), _binary("fmod", partial(apply, "rem"))
maximum, minimum = _binary("maximum", partial(apply, "max_nan")), _binary("minimum", partial(apply, "min_nan"))
pow, gcd = _binary("pow", _power), _binary("gcd", _gcd, "integer")
atan2, hypot, copysign = (_binary(name, kind="float") for name in ("atan2", "hypot", "copysign"))
expand_exp_dif = _binary("expand_exp_dif", lambda a, b: apply("exp", apply("sub", a, b)), "float")
bitwise_and, bitwise_or, bitwise_xor = (_binary(f"bitwise_{x}", partial(apply, x)) for x in ("and", "or", "xor"))
bitwise_left_shift = _binary("bitwise_left_shift", partial(apply, "shl"), "integer")
bitwise_right_shift = _binary("bitwise_right_shift", partial(apply, "shr"), "integer")
logical_and, logical_or, logical_xor = map(_logical, ["and", "or", "xor"])
eq, ne, lt, le, gt, ge = map(_comparison, ["eq", "ne", "lt", "le", "gt", "ge"])


@operation
def log(input: Any, base: Any = LogBaseType.LOG_E, precision_type: Any = None) -> Tile:
    if not isinstance(base, PrecisionType):
        rules.require_member("log", base, LogBaseType)
    name = {LogBaseType.LOG_2: "log2", LogBaseType.LOG_10: "log10"}.get(base, "log")
    return compute("log", partial(apply, name), input, kind="float")


@operation
def round(input: Any, decimals: int = 0) -> Tile:
    def formula(x: IrValue) -> IrValue:
        there, back = ("mul", "div") if decimals >= 0 else ("div", "mul")
        scale = 10.0 ** max(decimals, -decimals)
        return builder().cast(apply(back, apply("rint", apply(there, _as_float(x), scale)), scale), x.dtype)

    return compute("round", lambda x: formula(x) if _is_float(x) or decimals < 0 else x, input)


def _leaky(x: IrValue, slope: Any) -> IrValue:
    return apply("select", apply("ge", x, 0), x, apply("mul", x, slope))


@operation
def lrelu(input: Any, negative_slope: Any = 0.01) -> Tile:
    def formula(x: IrValue) -> IrValue:
        return _leaky(x, rules.number("lrelu", negative_slope, DataType(x.dtype)))

    return compute("lrelu", formula, input, kind="float")


@operation
def prelu(input: Any, weight: Any) -> Tile:
    """One slope for each channel, which is dimension 1."""
    x, slopes = tile_of(input, "prelu"), tile_of(weight, "prelu")
    if slopes.rank != 1:
        raise FeError(f"prelu: the weight must have rank 1, got {slopes}")
    ones = (1,) * max(x.rank - 2, 0)
    slopes = Tile.of(builder().reshape(slopes.value, slopes.shape + ones), slopes.valid + ones)
    return compute("prelu", _leaky, x, slopes, kind="float")


@operation
def clip(input: Any, min: Any = None, max: Any = None) -> Any:
    result = tile_of(input, "clip") if min is None else maximum(input, min)
    return result if max is None else minimum(result, max)


@operation
def where(condition: Any, input: Any, other: Any) -> Tile:
    mask = tile_of(condition, "where")
    rules.require_kind("where", mask, "bool")
    if not rules.is_tensor(input) and not rules.is_tensor(other):
        dtype = next((x.dtype for x in (input, other) if isinstance(x, Element)), DataType.DT_FP32)
        input = Tile.of(rules.number("where", input, dtype))
    tiles = rules.operands("where", input, other)
    value = apply("select", mask.value, *(tile.value for tile in tiles))
    return Tile.of(value, rules.broadcast_valid(value.shape, [mask, *tiles]))
