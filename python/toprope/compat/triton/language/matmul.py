"""Matrix products."""

from typing import Any

from toprope.compat.triton.language import dtypes, math, shapes
from toprope.compat.triton.language.dtypes import float16, float32
from toprope.compat.triton.language.values import cast, tensor, to_tensor
from toprope.frontend import builder, current_trace

__all__ = ["dot", "dot_scaled"]

_PRECISIONS = ("ieee", "hf32", "tf32", "tf32x3")
_FORMATS = {"bf16": dtypes.bfloat16, "fp16": float16, "e4m3": dtypes.float8e4nv, "e5m2": dtypes.float8e5}


def _as_hf32(x: tensor) -> tensor:
    """HF32 keeps 11 bits of the mantissa, and rounds to the nearest even (CANN's pages on allow_hf32 and SetHF32)."""
    bits: Any = cast(x, dtypes.uint32, bitcast=True)
    rounded = (bits + 0x7FF + (bits >> 12 & 1)) & 0xFFFFF000
    return math.where(x != x, x, cast(rounded, float32, bitcast=True))


def dot(
    input: Any,
    other: Any,
    acc: Any = None,
    input_precision: str | None = None,
    allow_tf32: bool | None = None,
    max_num_imprecise_acc: int | None = None,
    out_dtype: Any = float32,
) -> tensor:
    a, b = to_tensor(input), to_tensor(other)
    if getattr(current_trace().language, "vector_core", None) is not None:
        raise NotImplementedError("a dot after sub_vec_id(), which may need both vector cores, is not implemented")
    if allow_tf32:
        raise ValueError("Ascend does not take allow_tf32=True; leave it out, or give input_precision='hf32'")
    if input_precision and input_precision not in _PRECISIONS:
        raise ValueError(f"input_precision is {input_precision!r}; it must be one of {', '.join(_PRECISIONS)}")
    if a.dtype.is_fp8() and b.dtype.is_fp8():
        a, b = cast(a, float16), cast(b, float16)
    if a.dtype != b.dtype:
        raise TypeError(f"dot needs operands of one dtype, got {a.dtype} and {b.dtype}")
    if input_precision in ("hf32", "tf32") and a.dtype == float32:
        a, b = _as_hf32(a), _as_hf32(b)
    if out_dtype == dtypes.bfloat16 and not a.dtype.is_int():
        raise ValueError("dot's out_dtype must be float32 or float16, got bfloat16; convert the result with .to()")
    if acc is None:
        kinds = {float16: out_dtype, dtypes.float64: dtypes.float64}
        acc = shapes.zeros(
            [*a.shape[:-1], *b.shape[-1:]], dtypes.int32 if a.dtype.is_int() else kinds.get(a.dtype, float32)
        )
    return tensor(builder().dot(a.handle, b.handle, to_tensor(acc).handle))


def _rows_scaled(x: tensor, scale: Any, kind: Any) -> tensor:
    """Each run of a row times its power of two. A uint8 exponent is biased by 127, and Ascend's int8 one is not."""
    if scale is None:
        return cast(x, kind)
    if x.shape[:-1] != scale.shape[:-1] or x.shape[-1] % scale.shape[-1]:
        raise ValueError(f"dot_scaled: scales of shape {list(scale.shape)} do not divide rows of {list(x.shape)}")
    exponent: Any = cast(scale, dtypes.int32)
    factor: Any = cast((exponent + 127 * scale.dtype.is_int_signed()) << 23, float32, bitcast=True)
    runs = shapes.reshape(cast(x, float32), *scale.shape, x.shape[-1] // scale.shape[-1])
    return cast(shapes.reshape(factor.expand_dims(-1) * runs, x.shape), kind)


def dot_scaled(
    lhs: tensor,
    lhs_scale: Any,
    lhs_format: str,
    rhs: tensor,
    rhs_scale: Any,
    rhs_format: str,
    acc: Any = None,
    fast_math: bool = False,
    lhs_k_pack: bool = True,
    rhs_k_pack: bool = True,
    out_dtype: Any = float32,
) -> tensor:
    for name in (lhs_format, rhs_format):
        if name not in _FORMATS:
            raise ValueError(f"dot_scaled: the format is {name!r}; it must be one of {', '.join(_FORMATS)}")
    if not (lhs_k_pack and rhs_k_pack):
        raise ValueError("dot_scaled: packing along M or N is not implemented by Toprope")
    kind = float16 if "fp16" in (lhs_format, rhs_format) else dtypes.bfloat16
    swap = [*range(len(rhs.shape) - 2), len(rhs.shape) - 1, len(rhs.shape) - 2]
    a = _rows_scaled(cast(lhs, _FORMATS[lhs_format], bitcast=True), lhs_scale, kind)
    b = _rows_scaled(cast(rhs, _FORMATS[rhs_format], bitcast=True).permute(swap), rhs_scale, kind).permute(swap)
    return cast(dot(a, b, acc), out_dtype)
