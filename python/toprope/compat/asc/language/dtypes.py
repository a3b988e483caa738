"""Element types."""

from typing import Any

import ml_dtypes
import numpy as np


class DataType:
    """There is one object for each type, so they compare by identity."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.numpy = np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)
        self.bitwidth = 8 * self.numpy.itemsize

    def sizeof(self) -> int:
        return self.numpy.itemsize

    def is_float(self) -> bool:
        return "float" in self.name

    def is_int(self) -> bool:
        return "int" in self.name

    def is_signed(self) -> bool:
        return self.name.startswith("int")

    def is_unsigned(self) -> bool:
        return self.name.startswith("uint")

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return named, (self.name,)


int8, int16, int32, int64 = (DataType(f"int{bits}") for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (DataType(f"uint{bits}") for bits in (8, 16, 32, 64))
float16, bfloat16, float32, float64 = map(DataType, ("float16", "bfloat16", "float32", "float64"))
# What comparisons give.
truth = DataType("bool")

BY_NAME = {dtype.name: dtype for dtype in list(globals().values()) if isinstance(dtype, DataType)}

half, int_, float_, bool_ = float16, int32, float32, int8


def named(name: str) -> DataType:
    return BY_NAME[name]


def checked(dtype: Any) -> DataType:
    if not isinstance(dtype, DataType):
        raise TypeError(f"a dtype such as asc.float32 is needed here, got {dtype!r}")
    return dtype
