"""GlobalTensor, LocalTensor and LocalTensorAuto."""

import functools
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from toprope._core import pyasc
from toprope.compat.asc.language import dtypes, enums
from toprope.compat.asc.language.calls import Object, Passable, call
from toprope.compat.asc.language.dtypes import DataType
from toprope.compat.asc.language.kernel import current_kernel
from toprope.compat.asc.language.values import GlobalAddress, PlainValue, integer, scalar
from toprope.frontend import Staged, Variable, builder
from toprope.frontend.trace import Unusable

Self = TypeVar("Self", bound="Tensor")

_SPACES = {"A2": "L0A", "B2": "L0B", "C2": "Bias", "CO1": "L0C", "C2PIPE2GM": "Fixpipe"}
_SPACES |= dict.fromkeys(("A1", "B1", "C1", "SPM", "TSCM"), "L1")


def space_of(position: Any) -> str:
    """The local memory at a TPosition."""
    return _SPACES.get(enums.checked(position, enums.TPosition).name, "UB")


@dataclass(frozen=True, eq=False)
class View(Staged):
    """What a tensor refers to at one point of the kernel."""

    ir: Any

    @property
    def space(self) -> str:
        return pyasc.space_of(self.ir)

    def leaves(self) -> list[Any]:
        return [self.ir]

    def rebuilt(self, leaves: Iterator[Any]) -> "View":
        return View(next(leaves))

    def accept(self, other: Any) -> "View | None":
        is_alike = isinstance(other, View) and (other.ir.dtype, other.space) == (self.ir.dtype, self.space)
        return other if is_alike else None

    def __repr__(self) -> str:
        return f"a tensor of {self.ir.dtype} in {self.space}"


class Tensor(Staged, Passable):
    _unset: Unusable

    def __init__(self) -> None:
        self.view = Variable("tensor", self._unset)

    @classmethod
    def viewing(cls: type[Self], view: View | Unusable) -> Self:
        tensor: Any = object.__new__(GlobalTensor if issubclass(cls, GlobalTensor) else LocalTensor)
        tensor.view = Variable("tensor", view)
        return tensor

    @property
    def dtype(self) -> DataType:
        return dtypes.named(self.view.get().ir.dtype)

    @property
    def space(self) -> str:
        return self.view.get().space

    def passed(self, element: DataType | None) -> Any:
        return self.view.get().ir

    def leaves(self) -> list[Any]:
        return self.view.raw.leaves() if isinstance(self.view.raw, View) else []

    def rebuilt(self: Self, leaves: Iterator[Any]) -> Self:
        return self.viewing(self.view.raw.rebuilt(leaves)) if self.leaves() else self

    def accept(self, other: Any) -> Any:
        is_alike = isinstance(other, Tensor) and self.leaves() and self.view.raw.accept(other.view.raw)
        return other if is_alike else None

    def settled(self: Self) -> Self:
        return self.viewing(self.view.raw)

    def __getitem__(self: Self, index: Any) -> Self:
        """`t[i]` and `t[i:]` are both the tensor from element i on."""
        if isinstance(index, slice):
            if index.stop is not None or index.step is not None:
                raise IndexError("a tensor's slice has a start only, as in `t[i:]`; the instruction takes the count")
            index = 0 if index.start is None else index.start
        if isinstance(index, int) and index <= 0:
            if index < 0:
                raise IndexError(f"a tensor's offset cannot be negative, got {index}")
            return self.settled()
        return self.viewing(View(call("Subscript", self, integer(index, "an offset"))))

    def __setitem__(self, index: Any, value: Any) -> None:
        raise TypeError("`t[i]` is a tensor and not an element; use `t.set_value(i, value)`")

    def __iter__(self) -> Any:
        raise TypeError("a tensor cannot be iterated; loop over a range, and use `t.get_value(i)`")

    def reinterpret_cast(self: Self, dtype: DataType) -> Self:
        return self.viewing(View(call("ReinterpretCast", self, dtypes.checked(dtype))))

    def get_value(self, index: Any = None, *, offset: Any = None) -> PlainValue:
        return PlainValue(call("GetValue", self, integer(offset if index is None else index, "an index")))

    __call__ = get_value

    def set_value(self, index: Any = None, value: Any = None, *, offset: Any = None) -> None:
        call("SetValue", self, integer(offset if index is None else index, "an index"), scalar(value, self.dtype))

    def get_size(self) -> PlainValue:
        return PlainValue(call("GetSize", self))

    def __repr__(self) -> str:
        return repr(self.view.raw) if self.leaves() else "a tensor without memory"


class GlobalTensor(Tensor):
    _unset = Unusable("has no memory; set_global_buffer must come first")

    def set_global_buffer(self, buffer: GlobalAddress, buffer_size: Any = None) -> None:
        if not isinstance(buffer, GlobalAddress):
            raise TypeError(f"set_global_buffer takes a tensor argument of the kernel, got {buffer!r}")
        size = None if buffer_size is None else integer(buffer_size, "the size")
        self.view.set(View(call("SetGlobalBuffer", buffer, size)))

    def get_phy_addr(self, offset: Any = 0) -> GlobalAddress:
        return GlobalAddress(call("GetPhyAddr", self, integer(offset, "an offset")))

    def set_l2_cache_hint(self, mode: Any = None, rw_mode: Any = None) -> None:
        """A hint that changes no result."""


class LocalTensor(Tensor):
    _unset = Unusable("has no memory; it needs a position, an address and a size, or a queue's alloc_tensor")

    def __init__(self, dtype: DataType, pos: Any = None, addr: Any = 0, tile_size: Any = 0) -> None:
        super().__init__()
        self._dtype = dtypes.checked(dtype)
        if pos is not None:
            arguments = dtype, pos, integer(addr, "the address"), integer(tile_size, "the size")
            self.view.set(View(call("LocalTensor", *arguments, space=space_of(pos))))

    @property
    def dtype(self) -> DataType:
        return super().dtype if self.leaves() or not hasattr(self, "_dtype") else self._dtype

    def get_length(self) -> PlainValue:
        return PlainValue(call("GetLength", self))

    def get_position(self) -> PlainValue:
        return PlainValue(call("GetPosition", self))

    def get_phy_addr(self, offset: Any = 0) -> PlainValue:
        return PlainValue(call("GetPhyAddr", self, integer(offset, "an offset")))

    def _resize(self, method: str, size: Any) -> None:
        self.view.set(View(call(method, self, integer(size, "the size"))))

    def set_size(self, size: Any) -> None:
        self._resize("SetSize", size)

    def set_buffer_len(self, data_len: Any) -> None:
        self._resize("SetBufferLen", data_len)

    def set_addr_with_offset(self, src: "LocalTensor", offset: Any) -> None:
        self.view.set(src[offset].reinterpret_cast(self.dtype).view.get())


def _local_tensors(tensors: Any) -> list[LocalTensor]:
    if not tensors or not all(isinstance(tensor, LocalTensor) for tensor in tensors):
        raise TypeError(f"LocalTensors are needed here, got {list(tensors)}")
    return list(tensors)


def tensor_list(tensors: Any) -> Object:
    """Several tensors of one dtype as one operand."""
    return Object.holding(pyasc.list(builder(), [tensor.passed(None) for tensor in _local_tensors(tensors)]))


class MrgSortSrcList(Passable):
    def __init__(self, *tensors: Any, **named: Any) -> None:
        given = [tensor for tensor in tensors if not isinstance(tensor, DataType)]
        named.pop("dtype", None)
        names = [f"src{len(given) + i + 1}" for i in range(len(named))]
        if set(named) != set(names):
            raise TypeError(f"MrgSortSrcList takes src1 to src4 with no gap, so it needs {names}, got {list(named)}")
        self.tensors = _local_tensors([*given, *(named[name] for name in names)])
        self.dtype = self.tensors[0].dtype

    def passed(self, element: DataType | None) -> Any:
        return call("MrgSortSrcList", *self.tensors)


class LocalTensorAuto(LocalTensor):
    """A tensor in the UB whose memory the compiler finds."""

    def __init__(self, dtype: DataType, shape: Any) -> None:
        super().__init__(dtype)
        self.shape = tuple(shape) if isinstance(shape, list | tuple) else (shape,)
        for extent in self.shape:
            if (known := integer(extent, "an extent").ir.constant) is not None and known < 0:
                raise ValueError(f"an extent cannot be negative, got {known}")
        count = integer(functools.reduce(operator.mul, self.shape) if self.shape else 1, "the size")
        if (count.ir.constant or 0) * dtype.sizeof() >= 2**31:
            raise ValueError(f"{count.ir.constant} elements of {dtype} are far more than the UB holds")
        kernel = current_kernel()
        kernel.has_automatic_tensors = True
        kernel.require_stable_memory()
        self.view.set(View(call("LocalTensorAuto", Object.holding(kernel.pipe), count, dtype)))
