"""What a tensor holds: a tile, which is a value, or memory. Either has a valid box at its origin."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from toprope.compat.pypto.enums import DataType
from toprope.compat.pypto.error import FeError
from toprope.compat.pypto.lowering import algebra
from toprope.compat.pypto.lowering.algebra import Dim
from toprope.frontend import Staged, builder
from toprope.frontend.language import IrValue

Box = tuple[Dim, ...]


def scalar(x: Dim) -> IrValue:
    return algebra.emit(builder(), x)


def require(condition: Dim, message: str) -> None:
    """Raises KernelError if the kernel gets here with a condition of 0."""
    if condition != 1:
        builder().check(builder().cast(scalar(condition), "bool"), message)


def apply(function: str, *operands: Any) -> IrValue:
    """An element-wise function of the IR. Python numbers take the dtype of the last value among the operands."""
    b = builder()
    dtype = [x for x in operands if not isinstance(x, int | float)][-1].dtype
    return b.map(function, *(b.constant(x, dtype) if isinstance(x, int | float) else x for x in operands))


def coordinate(shape: Sequence[int], axis: int, dtype: str = "int32") -> IrValue:
    return builder().cast(builder().coordinate(shape, axis), dtype)


def box_mask(shape: Sequence[int], box: Sequence[Dim]) -> IrValue:
    return builder().box_mask(shape, [scalar(extent) for extent in box])


@dataclass(frozen=True, eq=False, repr=False)
class Content(Staged):
    dtype: DataType
    shape: Any
    valid: Box
    value: IrValue  # a tile's elements, or the pointer to memory
    # The axes whose valid extent a run-time loop or branch changes, and so carries.
    varying: frozenset[int] = frozenset()

    def __repr__(self) -> str:
        return f"{self.dtype} {list(self.shape)}"

    @property
    def rank(self) -> int:
        return len(self.shape)

    def but(self, **changes: Any) -> Any:
        return dataclasses.replace(self, **changes)

    def note_overhang(self, source: "Tile", offsets: Box) -> None:
        """Tells the checker whether a write was clipped. A plain run drops this as dead code."""
        extents = [*map(algebra.minimum, source.valid, source.shape)]
        overhangs: Dim = 0
        for extent, size, offset in zip(extents, self.shape, offsets, strict=True):
            overhangs = algebra.maximum(overhangs, algebra.compare("gt", offset + extent, size))
        for extent in extents:
            overhangs = algebra.minimum(overhangs, algebra.compare("gt", extent, 0))
        if overhangs != 0:
            builder().mark(builder().cast(scalar(overhangs), "bool"), f"overhang {self}")

    def leaves(self) -> list[IrValue]:
        return [scalar(self.valid[axis]) for axis in sorted(self.varying)]

    def rebuilt(self, leaves: Iterator[IrValue]) -> Any:
        carried = {axis: algebra.unknown("valid", next(leaves)) for axis in sorted(self.varying)}
        return self.but(valid=tuple(carried.get(axis, extent) for axis, extent in enumerate(self.valid)))

    def _is_like(self, other: Any) -> bool:
        return isinstance(other, Content) and (self.dtype, self.shape) == (other.dtype, other.shape)

    def _differences(self, other: "Content") -> set[int]:
        return {axis for axis in range(self.rank) if self.valid[axis] != other.valid[axis]}

    def accept(self, other: Any) -> Any:
        if not self._is_like(other) or not self._differences(other) <= self.varying:
            return None
        return other.but(varying=self.varying)

    def joined(self, other: Any) -> Any:
        return self.but(varying=self.varying | self._differences(other)) if self._is_like(other) else self


@dataclass(frozen=True, eq=False, repr=False)
class Tile(Content):
    """What lies outside the valid box is unspecified, unless `zero_padded`."""

    zero_padded: bool = False
    # The float32 that a BF16 result was rounded from. Like the chip, the next arithmetic goes on from that.
    unrounded: IrValue = None
    # The chip would lay it out in fractals. Its elements are the same.
    is_nz: bool = False

    @staticmethod
    def of(value: IrValue, valid: Sequence[Dim] | None = None, dtype: DataType | None = None) -> "Tile":
        return Tile(dtype or DataType(value.dtype), value.shape, tuple(value.shape if valid is None else valid), value)

    def like(self, value: IrValue) -> "Tile":
        return Tile.of(value, self.valid)

    def mask(self) -> IrValue:
        return box_mask(self.shape, self.valid)

    def is_ragged(self, axis: int) -> bool:
        return algebra.bounds(self.valid[axis])[0] < self.shape[axis]

    def padded(self, filler: Any, axes: Sequence[int], value: IrValue = None) -> IrValue:
        """The elements, or `value` in their place, with `filler` beyond the valid extent of these axes."""
        value = self.value if value is None else value
        if not any(map(self.is_ragged, axes)) or (self.zero_padded and filler == 0):
            return value
        box = [self.valid[axis] if axis in axes else size for axis, size in enumerate(self.shape)]
        return apply("select", box_mask(self.shape, box), value, filler)

    def read(self, shape: Sequence[int], offsets: Box, valid: Box) -> "Tile":
        value = self.value
        if tuple(shape) != self.shape or any(offset != 0 for offset in offsets):
            value = builder().slice(value, [scalar(offset) for offset in offsets], shape, [1] * self.rank)
        return Tile.of(value, valid, self.dtype)

    def pick(self, indices: Sequence[IrValue], mask: IrValue) -> IrValue:
        return builder().index(self.value, indices)

    def written(self, source: "Tile", offsets: Box) -> "Tile":
        b = builder()
        indices, inside = [], b.constant(True, "bool")
        for axis, offset in enumerate(offsets):
            index = coordinate(self.shape, axis)
            if offset != 0:
                index = apply("sub", index, b.cast(scalar(offset), "int32"))
                inside = apply("and", inside, apply("ge", index, 0))
            if offset != 0 or source.valid[axis] != self.shape[axis]:
                extent = scalar(algebra.minimum(source.valid[axis], source.shape[axis]))
                inside = apply("and", inside, apply("lt", index, b.cast(extent, "int32")))
            indices.append(index)
        return Tile.of(apply("select", inside, b.index(source.value, indices), self.value), self.valid, self.dtype)

    def leaves(self) -> list[IrValue]:
        return [self.value, *super().leaves()]

    def rebuilt(self, leaves: Iterator[IrValue]) -> "Tile":
        value = next(leaves)
        return super().rebuilt(leaves).but(value=value, zero_padded=False, unrounded=None)

    def accept(self, other: Any) -> "Tile | None":
        accepted = super().accept(other)
        return accepted and accepted.loaded("a loop or branch").but(varying=self.varying)

    def loaded(self, operation: str) -> "Tile":
        return self


@dataclass(frozen=True, eq=False, repr=False)
class Memory(Content):
    """An argument or a workspace, in row-major order."""

    is_argument: bool = False

    @property
    def strides(self) -> list[Dim]:
        strides: list[Dim] = [1]
        for size in self.shape[:0:-1]:
            strides.insert(0, strides[0] * size)
        return strides

    def addresses(self, indices: Sequence[IrValue], offsets: Sequence[Dim] = ()) -> IrValue:
        b, strides = builder(), self.strides
        start = sum((offset * stride for offset, stride in zip(offsets, strides, strict=False)), start=0)
        pointer = b.offset(self.value, scalar(start))
        for index, stride in zip(indices, strides, strict=False):
            pointer = b.offset(pointer, apply("mul", b.cast(index, "int64"), scalar(stride)))
        return pointer

    def box_addresses(self, shape: Sequence[int], offsets: Box) -> IrValue:
        return self.addresses([coordinate(shape, axis) for axis in range(self.rank)], offsets)

    def room(self, source: Tile, offsets: Box) -> Box:
        """The part of the source's valid box that lies inside this tensor."""
        return tuple(map(algebra.minimum, source.valid, (a - b for a, b in zip(self.shape, offsets, strict=True))))

    def read(self, shape: Sequence[int], offsets: Box, valid: Box) -> Tile:
        value = builder().load(self.box_addresses(shape, offsets), box_mask(shape, valid))
        return Tile(self.dtype, tuple(shape), tuple(valid), value, zero_padded=True)

    def pick(self, indices: Sequence[IrValue], mask: IrValue) -> IrValue:
        return builder().load(self.addresses(indices), mask)

    def written(self, source: Tile, offsets: Box) -> "Memory":
        mask = box_mask(source.shape, self.room(source, offsets))
        builder().store(self.box_addresses(source.shape, offsets), source.value, mask)
        return self

    def accept(self, other: Any) -> "Memory | None":
        return super().accept(other) if isinstance(other, Memory) and other.value is self.value else None

    def joined(self, other: Any) -> Content:
        if isinstance(other, Tile) and self._is_like(other):
            return self.loaded("a loop or branch").joined(other)
        return super().joined(other)

    def loaded(self, operation: str) -> Tile:
        for axis, size in enumerate(self.shape):
            if not isinstance(size, int):
                raise FeError(
                    f"{operation}: dimension {axis} of {self} is dynamic, and an operand needs a static shape; "
                    "take a view of fixed size first (ErrCode: F21008)"
                )
        shape = [max(size, 1) for size in self.shape]
        return self.read(shape, (0,) * self.rank, self.valid)
