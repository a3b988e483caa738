"""`triton.tools.tensor_descriptor`: a descriptor that the host makes, and a kernel takes as an argument."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from toprope._core import tile
from toprope.compat.triton.compiler.parameters import Parts
from toprope.compat.triton.language import constexpr, memory
from toprope.compat.triton.runtime.arguments import triton_dtype


class _DescriptorParts(Parts):
    def assembled(self) -> Any:
        return memory.make_tensor_descriptor(*self)


@dataclass(init=False)
class TensorDescriptor(tile.Composite):
    base: Any
    shape: Sequence[int]
    strides: Sequence[int]
    block_shape: Sequence[int]
    padding: str

    def __init__(
        self, base: Any, shape: Sequence[int], strides: Sequence[int], block_shape: Sequence[int], padding: str = "zero"
    ) -> None:
        self.base, self.shape, self.strides, self.block_shape, self.padding = base, shape, strides, block_shape, padding
        kind = triton_dtype(base.dtype)
        if not 1 <= len(shape) == len(strides) == len(block_shape) <= 5:
            raise ValueError(f"a descriptor needs 1 to 5 axes in each of {shape}, {strides} and {block_shape}")
        if strides[-1] != 1 or any(stride * max(kind.itemsize, 1) % 16 for stride in strides[:-1]):
            raise ValueError(f"a descriptor's last stride must be 1 and the others whole 16 bytes, got {strides}")
        if hasattr(base, "data_ptr") and base.data_ptr() % 16:
            raise ValueError(f"a descriptor's base must be aligned to 16 bytes, and is {base.data_ptr() % 16} past")
        if padding not in ("zero", "nan") or (padding == "nan" and not kind.is_floating()):
            raise ValueError(f"padding is {padding!r}; it must be 'zero', or 'nan' for floats")

    @staticmethod
    def from_tensor(tensor: Any, block_shape: Sequence[int], padding: str = "zero") -> "TensorDescriptor":
        return TensorDescriptor(tensor, tensor.shape, tensor.stride(), block_shape, padding)

    def parts(self) -> Parts:
        block_shape = constexpr(tuple(self.block_shape))
        return _DescriptorParts((self.base, tuple(self.shape), tuple(self.strides), block_shape, self.padding))
