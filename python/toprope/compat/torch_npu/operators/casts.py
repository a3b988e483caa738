"""Dtypes and memory formats."""

from enum import IntEnum

from toprope.compat.torch_npu.operators.numbers import dtype_of
from toprope.compat.torch_npu.operators.registry import Tensor, operator, require_one_of


class Format(IntEnum):
    UNDEFINED = -1
    NCHW = 0
    NHWC = 1
    ND = 2
    NC1HWC0 = 3
    FRACTAL_Z = 4
    NC1HWC0_C04 = 12
    HWCN = 16
    NDHWC = 27
    FRACTAL_NZ = 29
    NCDHW = 30
    NDC1HWC0 = 32
    FRACTAL_Z_3D = 33
    NC = 35
    NCL = 47


@operator("npu_dtype_cast(Tensor self, int dtype, int? input_dtype=None) -> Tensor", "differentiable")
def dtype_cast(input: Tensor, dtype: int) -> Tensor:
    return input.to(dtype_of("dtype", dtype), copy=True)


_FORMAT_OPTIONS = "int acl_format, *, int? customize_dtype=None, int? input_dtype=None"


@operator(f"npu_format_cast(Tensor self, {_FORMAT_OPTIONS}) -> Tensor", "composite")
def format_cast(input: Tensor, acl_format: int) -> Tensor:
    return input if acl_format == Format.ND else format_cast_in_place(input, acl_format).clone()


@operator(f"npu_format_cast_.acl_format(Tensor(a!) self, {_FORMAT_OPTIONS}) -> Tensor(a!)", "composite")
def format_cast_in_place(input: Tensor, acl_format: int) -> Tensor:
    """A memory format does not change a tensor's values, and here every tensor keeps the plain one."""
    require_one_of("acl_format", acl_format, [int(each) for each in Format])
    return input


@operator("get_npu_format(Tensor self) -> int", "composite")
def get_format(input: Tensor) -> int:
    return int(Format.ND)
