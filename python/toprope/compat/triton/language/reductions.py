"""Reductions, scans and sorting."""

from collections.abc import Callable
from typing import Any

from toprope.compat.triton.language import math, shapes
from toprope.compat.triton.language.dtypes import float32, int1, int32, uint32
from toprope.compat.triton.language.values import cast, checked_axis, method, static_int, tensor, to_tensor
from toprope.frontend import builder

__all__ = [
    "argmax", "argmin", "associative_scan", "bitonic_merge", "cumprod", "cumsum", "histogram", "max", "min", "reduce",
    "reduce_or", "softmax", "sort", "sum", "topk", "xor_sum",
]  # fmt: skip


def _along(inputs: Any, axis: Any, keep_dims: bool, reducer: Callable[[list[Any], int], Any]) -> tuple[Any, ...]:
    """Settles the axis, where None means all of them, and the results' shape. `reducer` drops one axis."""
    operands = [to_tensor(x) for x in inputs]
    shape = operands[0].shape
    if axis is None:
        results, kept = reducer([shapes.ravel(x) for x in operands], 0), [1] * len(shape)
    else:
        axis = checked_axis(axis, len(shape))
        results, kept = reducer(operands, axis), [*shape[:axis], 1, *shape[axis + 1 :]]
    return tuple(shapes.reshape(x, kept) if keep_dims else x for x in results)


def _reduced(function: str, x: Any, axis: Any, keep_dims: bool) -> Any:
    return _along([x], axis, keep_dims, lambda xs, axis: [tensor(builder().reduce(function, xs[0].handle, axis))])[0]


def _combiner(operands: list[tensor], combine_fn: Callable[..., Any]) -> list[Any]:
    """Opens a region, and gives the scalars that `combine_fn` makes in it."""
    results = combine_fn(*map(tensor, builder().begin_combiner([x.handle for x in operands])))
    results = results if isinstance(results, tuple | list) else [results]
    if len(results) != len(operands):
        raise TypeError(f"combine_fn must return {len(operands)} values, got {len(results)}")
    return [cast(result, x.dtype).handle for result, x in zip(results, operands, strict=True)]


@method
def reduce(input: Any, axis: Any, combine_fn: Callable[..., Any], keep_dims: bool = False) -> Any:
    if not isinstance(input, tuple | list):
        return reduce([input], axis, combine_fn, keep_dims)[0]
    return _along(input, axis, keep_dims, lambda xs, n: map(tensor, builder().end_reduce(_combiner(xs, combine_fn), n)))


@method
def associative_scan(input: Any, axis: int, combine_fn: Callable[..., Any], reverse: bool = False) -> Any:
    if not isinstance(input, tuple | list):
        return associative_scan([input], axis, combine_fn, reverse)[0]
    axis = checked_axis(axis, len(input[0].shape))
    return tuple(map(tensor, builder().end_scan(_combiner(list(input), combine_fn), axis, bool(reverse))))


@method
def sum(input: Any, axis: Any = None, keep_dims: bool = False, dtype: Any = None) -> Any:
    """As on Ascend, small integers are not widened and `dtype` has no effect. Bools are counted."""
    x = to_tensor(input)
    return _reduced("add", cast(x, int32) if x.dtype == int1 else x, axis, keep_dims)


@method
def xor_sum(input: Any, axis: Any = None, keep_dims: bool = False) -> Any:
    return _reduced("xor", input, axis, keep_dims)


@method
def reduce_or(input: Any, axis: Any, keep_dims: bool = False) -> Any:
    return _reduced("or", input, axis, keep_dims)


def _extreme(function: str, input: Any, axis: Any, return_indices: bool, keep_dims: bool) -> Any:
    x = math.without_bfloat16(input)
    if not return_indices:
        is_narrow = x.dtype.is_floating() and x.dtype.primitive_bitwidth < 32
        return _reduced(function, cast(x, float32) if is_narrow else x, axis, keep_dims)

    def with_first_position(operands: list[Any], axis: int) -> list[Any]:
        (x,) = operands
        best = _reduced(function, x, axis, False)
        spread: Any = shapes.expand_dims(best, axis)
        found = (x == spread) | ((x != x) & (spread != spread)) if x.dtype.is_floating() else x == spread
        return [best, _reduced("min", math.where(found, shapes.coordinate(x.shape, axis), x.shape[axis]), axis, False)]

    return _along([x], axis, keep_dims, with_first_position)


@method
def max(
    input: Any,
    axis: Any = None,
    return_indices: bool = False,
    return_indices_tie_break_left: bool = True,
    keep_dims: bool = False,
    propagate_nan: Any = False,
) -> Any:
    function = "max_nan" if propagate_nan in (True, math.PropagateNan.ALL) else "max"
    return _extreme(function, input, axis, return_indices, keep_dims)


@method
def min(
    input: Any,
    axis: Any = None,
    return_indices: bool = False,
    return_indices_tie_break_left: bool = True,
    keep_dims: bool = False,
) -> Any:
    return _extreme("min", input, axis, return_indices, keep_dims)


@method
def argmax(input: Any, axis: Any, tie_break_left: bool = True, keep_dims: bool = False) -> Any:
    return _extreme("max", input, axis, True, keep_dims)[1]


@method
def argmin(input: Any, axis: Any, tie_break_left: bool = True, keep_dims: bool = False) -> Any:
    return _extreme("min", input, axis, True, keep_dims)[1]


@method
def softmax(x: Any, dim: int | None = None, keep_dims: bool = False, ieee_rounding: bool = False) -> Any:
    weights = math.exp(x - max(x, dim or 0, keep_dims=keep_dims))
    return math.fdiv(weights, sum(weights, dim or 0, keep_dims=keep_dims))


def _running(input: Any, axis: int, combine_fn: Callable[[Any, Any], Any], reverse: bool) -> Any:
    # The running value stays in float32, so that a long scan does not stall at float16's precision.
    is_narrow = input.dtype.is_floating() and input.dtype.primitive_bitwidth < 32
    return cast(associative_scan(cast(input, float32) if is_narrow else input, axis, combine_fn, reverse), input.dtype)


@method
def cumsum(input: Any, axis: int = 0, reverse: bool = False, dtype: Any = None) -> Any:
    x = math.without_bfloat16(input)
    if dtype is None and x.dtype.is_int() and x.dtype.int_bitwidth < 32:
        dtype = int32 if x.dtype.is_int_signed() else uint32
    return _running(cast(x, dtype or x.dtype), axis, lambda a, b: a + b, reverse)


@method
def cumprod(input: Any, axis: int = 0, reverse: bool = False) -> Any:
    return _running(math.without_bfloat16(input), axis, lambda a, b: a * b, reverse)


@method
def sort(x: tensor, dim: int | None = None, descending: bool = False) -> tensor:
    last = checked_axis(-1, len(x.shape))
    if dim is not None and checked_axis(dim, len(x.shape)) != last:
        raise ValueError(f"sort works along the last axis, {last}, got dim={dim}")
    return shapes.gather(x, tensor(builder().argsort(x.handle, bool(descending))), last)


def bitonic_merge(x: Any, dim: int | None = None, descending: bool = False) -> tensor:
    """Sorts rows that rise and then fall. Any other row gets the same exchanges, and stays unsorted."""
    rank, extent = len(x.shape), x.shape[-1]
    if checked_axis(-1 if dim is None else dim, rank) != rank - 1 or extent.bit_count() != 1:
        raise ValueError(f"bitonic_merge works along the last axis, a power of two, got dim={dim} of {x}")
    place = shapes.coordinate(x.shape, rank - 1)
    for bit in reversed(range(extent.bit_length() - 1)):
        other = shapes.gather(x, place ^ 1 << bit, rank - 1)
        wants_larger = (place >> bit & 1) != int(descending)
        x = math.where(math.where(wants_larger, other > x, other < x), other, x)
    return x


@method
def topk(x: tensor, k: int, dim: int | None = None) -> tensor:
    ordered, rank = sort(x, dim, descending=True), len(x.shape)
    if not 1 <= static_int(k, "topk's k") <= x.shape[-1]:
        raise ValueError(f"topk's k must be from 1 to {x.shape[-1]}, got {k}")
    return shapes.extract_slice(ordered, [0] * rank, [*x.shape[:-1], k], [1] * rank)


@method
def histogram(input: tensor, num_bins: int, mask: Any = None) -> tensor:
    if not input.dtype.is_int():
        raise TypeError(f"histogram needs integers, got {input.dtype}")
    # The table of comparisons may be larger than a block, and is never stored, so it is made in the IR directly.
    b = builder()
    values, bins = (cast(x, math.typed(input, 0)[0].dtype) for x in (input, shapes.arange(0, num_bins)))
    hits = b.map("eq", shapes.reshape(values, input.numel, 1).handle, bins.handle)
    if mask is not None:
        hits = b.map("and", hits, shapes.reshape(shapes.broadcast_to(mask, input.shape), input.numel, 1).handle)
    return tensor(b.reduce("add", b.cast(hits, "int32"), 0))
