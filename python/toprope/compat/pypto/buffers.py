"""Fits the memory that a program passes to the tensors that a recorded function declares."""

import math
from collections.abc import Sequence
from typing import Any

from toprope.compat.pypto.enums import DataType, TileOpFormat, dtype_of
from toprope.compat.pypto.error import FeError, PyptoRtError
from toprope.compat.pypto.lowering.kernels import Declared
from toprope.compat.pypto.tensors import Tensor


def require_row_major(tensor: Any, name: str) -> None:
    """The chip takes the host's bytes as they lie, and would find other elements in them than Toprope does."""
    if getattr(tensor, "format", None) is TileOpFormat.TILEOP_NZ:
        raise FeError.at_caller(f"`{name}` is TILEOP_NZ, but `pypto.function` supports only TILEOP_ND arguments")


def _fitted(given: Any, name: str, dtype: DataType, shape: Sequence[int | None]) -> Any:
    """The memory of a tensor from `from_torch`, in the declared shape."""
    require_row_major(given, name)
    data = given.data if isinstance(given, Tensor) else given
    if not hasattr(data, "element_size"):
        raise PyptoRtError.at_caller(f"`{name}` has no memory; make it with `pypto.from_torch`")
    actual = given.dtype if isinstance(given, Tensor) else dtype_of(data)
    if actual != dtype or data.element_size() * 8 != dtype.bits:
        raise PyptoRtError.at_caller(f"`{name}` is declared as {dtype}, but its memory is {actual} ({data.dtype})")
    sizes = [-1 if size is None else size for size in shape]
    if -1 not in sizes and data.numel() >= math.prod(sizes):
        return data
    if data.dim() == len(shape) and all(size in (-1, own) for size, own in zip(sizes, data.shape, strict=True)):
        return data
    if sizes.count(-1) == 1 and data.dim() == 1 and data.numel() % math.prod(sizes) == 0:
        return data.view(sizes)
    raise PyptoRtError.at_caller(f"`{name}` is declared with shape {sizes}, but its memory has {list(data.shape)}")


def fitted(function: str, tensors: Sequence[Any], declared: Declared) -> tuple[Any, ...]:
    if len(tensors) != len(declared):
        raise PyptoRtError.at_caller(f"{function} takes {len(declared)} tensors, got {len(tensors)}")
    return tuple(_fitted(given, *each) for given, each in zip(tensors, declared, strict=True))
