"""Ascend C's enums, under the same names."""

from enum import IntEnum
from functools import cache
from typing import Any

from toprope.compat.asc.language import schema


class Enum(IntEnum):
    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


@cache
def declared(name: str) -> Any:
    title = "PipeID" if name == "pipe_t" else name
    make: Any = Enum
    return make(title, schema.enums()[name].members, module="toprope.compat.asc")


PipeID, HardEvent, TPosition = declared("pipe_t"), declared("HardEvent"), declared("TPosition")
ReducePattern = declared("ReducePattern")
CFG_NZ, CFG_ROW_MAJOR = declared("FixpipeConfig")


def checked(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"a member of asc.{kind.__name__} is needed here, got {value!r}")
    return value
