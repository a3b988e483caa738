"""`tensor[...]`, read and written."""

from numbers import Integral
from typing import Any

from toprope.compat.pypto.enums import DataType
from toprope.compat.pypto.error import FeError
from toprope.compat.pypto.lowering import algebra
from toprope.compat.pypto.lowering.algebra import Dim
from toprope.compat.pypto.lowering.contents import Content, Tile, require, scalar
from toprope.compat.pypto.lowering.context import operation
from toprope.compat.pypto.ops import indexing, movement, rules
from toprope.compat.pypto.symbolic_scalar import SymbolicScalar, dim_of
from toprope.compat.pypto.tensors import Tensor, tile_of
from toprope.frontend import builder


def _is_whole(key: Any) -> bool:
    return isinstance(key, slice) and key.start is None and key.stop is None and key.step is None


def _is_gather(key: Any) -> bool:
    return isinstance(key, slice) and isinstance(key.stop, Tensor)


def _one_for_each_axis(key: Any, x: Content) -> list[Any]:
    keys = list(key) if isinstance(key, tuple) else [key]
    if any(item is None for item in keys):
        raise FeError("an index cannot be None; `pypto.unsqueeze` adds a dimension")
    gap = next((i for i, item in enumerate(keys) if item is ...), len(keys))
    before, after = keys[:gap], keys[gap + 1 :]
    if len(before + after) > x.rank:
        raise FeError(f"{x} has rank {x.rank}, got {len(before + after)} indices")
    for item in keys:
        if isinstance(item, slice) and item.step is not None and dim_of(item.step) != 1:
            raise FeError(f"a slice's step must be 1, got {item.step}")
    return before + [slice(None)] * (x.rank - len(before + after)) + after


def _position(given: Any, size: Dim) -> Dim:
    return size + int(given) if isinstance(given, Integral) and int(given) < 0 else dim_of(given)


def _start(key: Any, size: Dim) -> Dim:
    given = key.start if isinstance(key, slice) else key
    start = 0 if given is None else _position(given, size)
    if not isinstance(key, slice) and isinstance(start, int) and isinstance(size, int) and not 0 <= start < size:
        raise FeError(f"the index {key} is out of range for a dimension of {size}")
    return start


def _require_int32(x: Content) -> None:
    if x.dtype is not DataType.DT_INT32:
        raise FeError(f"one element can be read or written only in a tensor of DT_INT32, got {x.dtype}; use a slice")


def _require_inside(starts: list[Dim], x: Content) -> None:
    for start, size in zip(starts, x.shape, strict=True):
        inside = algebra.minimum(algebra.compare("ge", start, 0), algebra.compare("lt", start, size))
        require(inside, f"the index `{start}` is out of range for a dimension of {size}")


@operation
def read(tensor: Tensor, key: Any) -> Any:
    if _is_gather(key):
        return indexing.gather(tensor, key.start, key.stop)
    b, x = builder(), tensor.content
    keys = _one_for_each_axis(key, x)
    if all(map(_is_whole, keys)):
        return tensor if not all(isinstance(size, int) for size in x.shape) else x.loaded("slice")
    starts = [_start(*pair) for pair in zip(keys, x.shape, strict=True)]
    if not any(isinstance(item, slice) for item in keys):
        _require_int32(x)
        if isinstance(x, Tile):
            _require_inside(starts, x)
        value = x.pick([scalar(start) for start in starts], None)
        return SymbolicScalar(algebra.unknown(f"{tensor.name or 'tensor'}{starts}", b.cast(value, "int64")))
    shape = [
        (size if item.stop is None else _position(item.stop, size)) - start if isinstance(item, slice) else 1
        for item, start, size in zip(keys, starts, x.shape, strict=True)
    ]
    if not all(isinstance(size, int) for size in shape):
        raise FeError(f"a slice needs a constant size, got {shape}; use `view` with a valid_shape")
    part = movement.view(x, shape, starts)
    kept = [size for size, item in zip(shape, keys, strict=True) if isinstance(item, slice)]
    return part if kept == shape else movement.reshape(part, kept)


@operation
def write(tensor: Tensor, key: Any, value: Any) -> None:
    if _is_gather(key):
        indexing.scatter_(tensor, key.start, key.stop, value)
        return
    if all(map(_is_whole, key if isinstance(key, tuple) else [key])):
        movement.move(tensor, value)
        return
    x = tensor.content
    keys = _one_for_each_axis(key, x)
    starts = [_start(*pair) for pair in zip(keys, x.shape, strict=True)]
    for axis, item in enumerate(keys):
        if isinstance(item, slice) and item.start is None and item.stop is not None:
            starts[axis] = _position(item.stop, x.shape[axis]) - x.shape[axis]
            if algebra.bounds(starts[axis])[1] < 0:
                raise FeError(f"a write to `[:{item.stop}]` starts at the stop less the dimension; give its start")
    if not rules.is_tensor(value) and not any(isinstance(item, slice) for item in keys):
        _require_int32(x)
        _require_inside(starts, x)  # `assemble` would clip it away.
        value = Tile.of(builder().broadcast(rules.number("write", value, x.dtype), [1] * x.rank))
    source: Any = tile_of(value, "assemble")
    if source.rank == sum(isinstance(item, slice) for item in keys):
        for axis, item in enumerate(keys):
            source = source if isinstance(item, slice) else movement.unsqueeze(source, axis)
    movement.assemble(source, starts, tensor)
