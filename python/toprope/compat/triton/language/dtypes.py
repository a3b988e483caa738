"""Triton's types, and the rules by which two of them meet in an operation."""

import enum
import math
from collections.abc import Callable, Sequence
from typing import Any

_IR_FLOATS = {
    "fp8e4nv": ("float8_e4m3fn", 8, 3),
    "fp8e5": ("float8_e5m2", 8, 2),
    "fp16": ("float16", 16, 10),
    "bf16": ("bfloat16", 16, 7),
    "fp32": ("float32", 32, 23),
    "fp64": ("float64", 64, 52),
}
_INTEGERS = ["int1", *(f"{sign}int{width}" for sign in ("", "u") for width in (8, 16, 32, 64))]
# A program may name these and compare with them, but no value has one.
_FOREIGN = {"fp8e4b8": 8, "fp8e4b15": 8, "fp8e5b16": 8, "void": 0}


def _one_of(*names: str) -> Callable[["dtype"], bool]:
    return lambda self: self.name in names


class dtype:
    """An element type. `ir_name` is the IR's, and numpy's, name for it."""

    SINT_TYPES, UINT_TYPES, FP_TYPES = _INTEGERS[1:5], ["int1", *_INTEGERS[5:]], [*_IR_FLOATS]
    SIGNEDNESS = enum.Enum("SIGNEDNESS", "SIGNED UNSIGNED", start=0)
    KIND = enum.Enum("KIND", "BOOLEAN INTEGRAL FLOATING", start=0)

    def __init__(self, name: str) -> None:
        self.name = name
        if name in _IR_FLOATS:
            self.ir_name, self.primitive_bitwidth, self.fp_mantissa_width = _IR_FLOATS[name]
            self.exponent_bias = 2 ** (self.primitive_bitwidth - self.fp_mantissa_width - 2) - 1
        elif name in _INTEGERS:
            self.ir_name = "bool" if name == "int1" else name
            self.primitive_bitwidth = self.int_bitwidth = int(name.partition("int")[2])
            self.int_signedness = self.SIGNEDNESS(int(name in self.UINT_TYPES))
        elif name in _FOREIGN:
            self.primitive_bitwidth = _FOREIGN[name]
        else:
            raise ValueError(f"the dtype is {name!r}; it must be one of {', '.join([*_INTEGERS, *_IR_FLOATS])}")
        self.itemsize = self.primitive_bitwidth // 8

    is_bool = is_int1 = _one_of("int1")
    is_int8, is_int16, is_int32, is_int64 = map(_one_of, _INTEGERS[1:5])
    is_uint8, is_uint16, is_uint32, is_uint64 = map(_one_of, _INTEGERS[5:])
    is_fp8e4nv, is_fp8e5, is_fp16, is_bf16, is_fp32, is_fp64 = map(_one_of, _IR_FLOATS)
    is_fp8 = _one_of("fp8e4nv", "fp8e5")
    is_fp8e4b8, is_fp8e4b15, is_fp8e5b16, is_void = map(_one_of, _FOREIGN)
    is_const = _one_of()
    is_int = _one_of(*_INTEGERS)
    is_int_signed = _one_of(*_INTEGERS[1:5])
    is_int_unsigned = _one_of("int1", *_INTEGERS[5:])
    is_floating = _one_of(*_IR_FLOATS)
    is_standard_floating = _one_of("fp16", "bf16", "fp32", "fp64")

    @staticmethod
    def is_dtype(type_str: Any) -> bool:
        return type_str in (*_INTEGERS, *_IR_FLOATS, *_FOREIGN)

    def kind(self) -> Any:
        return self.KIND(category(self))

    def codegen_name(self) -> str:
        """Its name in `triton.language`."""
        return self.name.replace("fp", "float").replace("bf", "bfloat")

    def mangle(self) -> str:
        """Its name in a signature, such as "i32" or "*fp16"."""
        return "u1" if self.is_bool() else self.name.replace("uint", "u").replace("int", "i")

    @property
    def cache_key_part(self) -> str:
        return self.name

    def with_element_ty(self, element_ty: "dtype") -> "dtype":
        return element_ty

    def is_ptr(self) -> bool:
        return isinstance(self, pointer_type)

    def is_block(self) -> bool:
        return isinstance(self, block_type)

    @property
    def scalar(self) -> "dtype":
        return self

    def get_int_min_value(self) -> int:
        return -(1 << self.int_bitwidth - 1) if self.is_int_signed() else 0

    def get_int_max_value(self) -> int:
        return self.get_int_min_value() + (1 << self.int_bitwidth) - 1

    def __eq__(self, other: object) -> bool:
        other = unwrapped(other)
        return isinstance(other, dtype) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"triton.language.{self.codegen_name() if self.is_dtype(self.name) else self.name}"


class pointer_type(dtype):
    def __init__(self, element_ty: dtype, address_space: int = 1, const: bool = False) -> None:
        self.element_ty = checked_dtype(unwrapped(element_ty))
        self.name = f"pointer<{self.element_ty}>"

    def mangle(self) -> str:
        return f"*{self.element_ty.mangle()}"


class block_type(dtype):
    def __init__(self, element_ty: dtype, shape: Sequence[int]) -> None:
        self.element_ty = element_ty
        self.shape = tuple(shape)
        self.numel = math.prod(self.shape)
        self.name = f"{element_ty}{list(shape)}"

    @property
    def scalar(self) -> dtype:
        return self.element_ty

    @property
    def nbytes(self) -> int:
        return self.numel * self.element_ty.itemsize

    def get_block_shapes(self) -> tuple[int, ...]:
        return self.shape

    def with_element_ty(self, element_ty: dtype) -> dtype:
        return block_type(element_ty, self.shape)


# One object for each, since kernels compare them with `is`.
_BY_NAME = {name: dtype(name) for name in (*_INTEGERS, *_IR_FLOATS)}
int1, int8, int16, int32, int64, uint8, uint16, uint32, uint64 = (_BY_NAME[name] for name in _INTEGERS)
float8e4nv, float8e5, float16, bfloat16, float32, float64 = (_BY_NAME[name] for name in _IR_FLOATS)
float8e4b8, float8e4b15, float8e5b16, void = map(dtype, _FOREIGN)
BY_IR_NAME = {kind.ir_name: kind for kind in _BY_NAME.values()}


class const:
    """As an annotation, a promise that the kernel does not write through a pointer."""


class constexpr:
    """A compile-time value. Inside a kernel it is its plain value; this wrapper lives in the host's code only."""

    def __init__(self, value: Any) -> None:
        self.value = unwrapped(value)

    def __class_getitem__(cls, item: Any) -> type:
        return cls

    def __repr__(self) -> str:
        return f"constexpr[{self.value}]"

    def __bool__(self) -> bool:
        return bool(self.value)

    def __eq__(self, other: object) -> bool:
        return type(self.value) is type(unwrapped(other)) and bool(self.value == unwrapped(other))

    def __hash__(self) -> int:
        return hash(self.value)


def unwrapped(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(unwrapped, value))
    return value.value if isinstance(value, constexpr) else value


def _forward_to_value(method: str) -> None:
    def forwarded(self: constexpr, *others: Any) -> Any:
        value, others = self.value, unwrapped(others)
        if others and isinstance(others[0], float) and isinstance(value, int):
            value = float(value)
        return getattr(value, method)(*others)

    setattr(constexpr, method, forwarded)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"):
    _forward_to_value(f"__{_name}__")
    _forward_to_value(f"__r{_name}__")
for _name in ("lt", "le", "gt", "ge", "neg", "pos", "invert", "index", "int", "float", "iter", "getitem", "call"):
    _forward_to_value(f"__{_name}__")


def checked_dtype(value: Any) -> dtype:
    if not isinstance(value, dtype):
        raise TypeError(f"a dtype must be one of Triton's, such as tl.float32, got {value!r}")
    if value.name in _FOREIGN:
        raise TypeError(f"a value of {value} is not implemented by Toprope")
    return value.scalar


pi32_t = pointer_type(int32)


def get_int_dtype(bitwidth: int, signed: bool) -> dtype:
    return _BY_NAME[dtype(f"{'' if signed or bitwidth == 1 else 'u'}int{bitwidth}").name]


def dtype_of_number(number: bool | int | float) -> dtype:
    if isinstance(number, bool):
        return int1
    if isinstance(number, float):
        is_normal = 2.0**-126 <= abs(number) <= (2 - 2.0**-23) * 2.0**127
        return float32 if is_normal or number == 0 or not math.isfinite(number) else float64
    for kind in (int32, uint32, int64, uint64):
        if kind.get_int_min_value() <= number <= kind.get_int_max_value():
            return kind
    raise ValueError(f"the integer {number} does not fit 64 bits")


def category(kind: dtype) -> int:
    """Bools, then integers, then floats. A Python number takes the dtype of a tensor of its category or a later one."""
    return 2 if kind.is_floating() else int(not kind.is_bool())


def promoted(a: dtype, b: dtype) -> dtype:
    if a == b:
        return a
    if a.is_ptr() or b.is_ptr():
        raise TypeError(f"{a} and {b} have no common type")
    if a.is_int() and b.is_int():
        return max(a, b, key=lambda kind: (kind.int_bitwidth, kind.is_int_unsigned()))
    for kind, result in ((float64, float64), (float32, float32), (float16, float16), (bfloat16, float32)):
        if kind in (a, b):
            return result
    if a.is_fp8() and b.is_fp8():
        return float16
    raise TypeError(f"{a} and {b} have no common type; convert one with .to()")
