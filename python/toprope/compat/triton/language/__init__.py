"""`triton.language`, as Ascend's fork has it. Each function adds to the IR of the kernel being compiled."""

from builtins import slice, tuple  # noqa: F401
from typing import Any

from toprope.compat.imports import unimplemented
from toprope.compat.triton.language import core, extra, math, random, standard, target_info  # noqa: F401
from toprope.compat.triton.language.block_pointers import *  # noqa: F403
from toprope.compat.triton.language.debugging import *  # noqa: F403
from toprope.compat.triton.language.dtypes import (  # noqa: F401
    bfloat16,
    block_type,
    const,
    constexpr,
    dtype,
    float8e4b8,
    float8e4b15,
    float8e4nv,
    float8e5,
    float8e5b16,
    float16,
    float32,
    float64,
    get_int_dtype,
    int1,
    int8,
    int16,
    int32,
    int64,
    pi32_t,
    pointer_type,
    uint8,
    uint16,
    uint32,
    uint64,
    void,
)  # fmt: skip
from toprope.compat.triton.language.extra.cann.extension import parallel  # noqa: F401
from toprope.compat.triton.language.loops import *  # noqa: F403
from toprope.compat.triton.language.math import *  # noqa: F403
from toprope.compat.triton.language.matmul import *  # noqa: F403
from toprope.compat.triton.language.memory import *  # noqa: F403
from toprope.compat.triton.language.random import *  # noqa: F403
from toprope.compat.triton.language.reductions import *  # noqa: F403
from toprope.compat.triton.language.shapes import *  # noqa: F403
from toprope.compat.triton.language.values import (  # noqa: F401
    TRITON_MAX_TENSOR_NUMEL,
    add,
    cast,
    mul,
    sub,
    tensor,
    to_tensor,
)  # fmt: skip

__getattr__: Any = unimplemented("triton.language")
