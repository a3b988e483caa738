"""pyasc: Ascend C spelled in Python. Instructions, enums and parameter structs come from Ascend C's schema."""

# ruff: noqa: F401
from typing import Any

from toprope.compat.asc import adv, lib
from toprope.compat.asc.language import names as _names
from toprope.compat.asc.language.buffers import (
    LocalMemAllocator,
    TBuf,
    TBufPool,
    TPipe,
    TQue,
    TQueBind,
    TQueSync,
    get_tpipe_ptr,
)
from toprope.compat.asc.language.dtypes import (
    DataType,
    bfloat16,
    bool_,
    float16,
    float32,
    float64,
    float_,
    half,
    int8,
    int16,
    int32,
    int64,
    int_,
    uint8,
    uint16,
    uint32,
    uint64,
)
from toprope.compat.asc.language.enums import CFG_NZ, CFG_ROW_MAJOR, HardEvent, PipeID, ReducePattern, TPosition
from toprope.compat.asc.language.loops import range, static_range
from toprope.compat.asc.language.structs import Field, Struct, StructField
from toprope.compat.asc.language.system import GroupBarrier, ascend_is_aic, ascend_is_aiv, concat, printf
from toprope.compat.asc.language.tensors import GlobalTensor, LocalTensor, LocalTensorAuto, MrgSortSrcList
from toprope.compat.asc.language.values import ConstExpr, GlobalAddress, PlainValue, ceildiv
from toprope.compat.asc.runtime.jit import JITFunction, jit


def __getattr__(name: str) -> Any:
    return globals().setdefault(name, _names.find("asc", name))


def __dir__() -> list[str]:
    return sorted({*globals(), *_names.function_names()})
