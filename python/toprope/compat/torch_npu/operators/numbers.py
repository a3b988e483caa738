"""The number formats of the quantised operators."""

from typing import Any

import torch

from toprope.compat.torch_npu.operators.registry import Tensor, require, require_one_of, wide

INT4 = torch.quint4x2
# torch_npu's own dtypes are plain numbers: aclDataType's plus 256.
OWN_DTYPES = {"int4": 285, "hifloat8": 290, "float8_e5m2": 291, "float8_e4m3fn": 292, "float8_e8m0fnu": 293}
OWN_DTYPES |= {"float4_e2m1fn_x2": 296, "float4_e1m2fn_x2": 297}

# A schema's `int` receives one of torch's dtypes as its number in c10::ScalarType.
_DTYPES = dict(enumerate((torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.half, torch.float)))
_DTYPES |= {7: torch.double, 9: torch.cfloat, 10: torch.cdouble, 11: torch.bool, 12: torch.qint8, 13: torch.quint8}
_DTYPES |= {14: torch.qint32, 15: torch.bfloat16, 16: torch.quint4x2, 23: torch.float8_e5m2, 24: torch.float8_e4m3fn}
_DTYPES |= {OWN_DTYPES[name]: getattr(torch, name) for name in ("float8_e5m2", "float8_e4m3fn")}
_DTYPES[OWN_DTYPES["int4"]] = INT4

# A sum of this many products of int8 is exact in fp32.
_EXACT_TERMS = 1024


def dtype_of(name: str, number: Any, implemented: Any = None, default: Any = None) -> Any:
    dtype = default if number is None else _DTYPES.get(number, number)
    require_one_of(name, dtype, implemented or dict.fromkeys(_DTYPES.values()))
    return dtype


def _nibbles(like: Tensor) -> Tensor:
    return torch.arange(0, 32, 4, dtype=torch.int32, device=like.device)


def pack_int4(x: Tensor) -> Tensor:
    """Eight to an int32 along the last axis, the first in the lowest bits."""
    require(x.shape[-1] % 8 == 0, f"the last dimension of int4 data must be a multiple of 8, got {x.shape[-1]}")
    return ((x.int().unflatten(-1, (-1, 8)) & 15) << _nibbles(x)).sum(-1).int()


def unpack_int4(x: Tensor) -> Tensor:
    return ((x[..., None] << (28 - _nibbles(x))) >> 28).flatten(-2).to(torch.int8)


def unpacked_weight(weight: Tensor, depth: int) -> Tensor:
    """[..., depth, n] in int8. One that was packed and then transposed is short along its depth."""
    if weight.dtype != torch.int32:
        return weight
    return unpack_int4(weight) if weight.shape[-2] == depth else unpack_int4(weight.mT).mT


def narrowed(x: Tensor, dtype: Any) -> Tensor:
    """To an integer type it rounds to even and saturates."""
    if dtype == INT4:
        return pack_int4(x.round().clamp(-8, 7))
    if dtype.is_floating_point:
        return x.to(dtype)
    limits = torch.iinfo(dtype)
    # Fp32 cannot hold the largest int32.
    return x.round().clamp(limits.min, limits.max).long().clamp(max=limits.max).to(dtype)


def quantized_rows(x: Tensor, dtype: Any = torch.int8) -> tuple[Tensor, Tensor]:
    """Each row over its own scale, and those scales. A row of zeros has the scale 0."""
    scale = x.float().abs().amax(-1, keepdim=True) / (7 if dtype == INT4 else 127)
    return narrowed(torch.where(scale == 0, 0, x / scale), dtype), scale.squeeze(-1)


def integer_matmul(a: Tensor, b: Tensor) -> Tensor:
    """Of int8 values, in int32, which torch's GPU operators lack."""
    require(a.shape[-1] == b.shape[-2], f"shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied")
    parts = zip(a.split(_EXACT_TERMS, -1), b.split(_EXACT_TERMS, -2), strict=True)
    return sum((left.float() @ right.float()).int() for left, right in parts)


def packed_scale(scale: Tensor, offset: Tensor, rounds: bool) -> Tensor:
    """The cube's form: an fp32's top 19 bits, a 9-bit offset at bit 37, and bit 46 set."""
    bits = scale.float().contiguous().view(torch.int32).long()
    if rounds:
        bits = bits + 0xFFF + (bits >> 13 & 1)
    bits = bits & 0xFFFFE000 | 1 << 46
    return bits if offset is None else bits | (offset.round().clamp(-256, 255).long() & 0x1FF) << 37


def scaled(x: Tensor, scale: Tensor) -> Tensor:
    """`scale` holds floats, or is packed and then also adds its offset."""
    if scale.is_floating_point():
        return x * wide(scale)
    require(scale.dtype.itemsize == 8, f"a scale must be a float or come from npu_trans_quant_param, got {scale.dtype}")
    bits = scale.view(torch.int64)
    return x * (bits & 0xFFFFE000).int().view(torch.float32) + (bits << 18 >> 55)


def dequantized_weight(weight: Tensor, scale: Tensor, offset: Tensor, group_size: int) -> Tensor:
    """(weight + offset) * scale. With a `group_size`, each row of those two serves that many rows of the weight."""

    def spread(x: Tensor) -> Tensor:
        return x.repeat_interleave(group_size, 0)[: weight.shape[0]] if group_size else x

    return (weight.float() if offset is None else weight.float() + spread(offset)) * spread(scale)
