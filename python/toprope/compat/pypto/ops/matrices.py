"""Matrix products."""

import math
import struct
from typing import Any

from toprope.compat.pypto.enums import DataType, ReLuType, TransMode
from toprope.compat.pypto.error import FeError
from toprope.compat.pypto.lowering.contents import Tile, apply
from toprope.compat.pypto.lowering.context import operation
from toprope.compat.pypto.ops import conversions, movement, rules
from toprope.compat.pypto.tensors import tile_of
from toprope.frontend import builder
from toprope.frontend.language import IrValue

_EXTENSIONS = ("bias_tensor", "scale", "scale_tensor", "relu_type", "trans_mode")
# A scale, like a TF32 number, keeps 10 bits of a float32's mantissa.
_KEPT_BITS = 0xFFFFE000


def _as_tf32(value: IrValue, mode: Any) -> IrValue:
    b = builder()
    bits = b.bitcast(value, "uint32")
    half = 0x1000 if mode == TransMode.CAST_ROUND else apply("add", apply("and", apply("shr", bits, 13), 1), 0xFFF)
    shortened = b.bitcast(apply("and", apply("add", bits, half), _KEPT_BITS), "float32")
    return apply("select", apply("eq", value, value), shortened, value)


def _product(name: str, left: Tile, right: Tile) -> Tile:
    """In FP32 or INT32."""
    b = builder()
    if not 2 <= left.rank <= 4 or left.rank != right.rank:
        raise FeError(f"{name}: needs two tensors of one rank, from 2 to 4, got {left} and {right}")
    if left.shape[-1] != right.shape[-2]:
        raise FeError(f"{name}: the inner dimensions of {left} and {right} differ, after any transposes")
    if any(1 not in pair and pair[0] != pair[1] for pair in zip(left.shape[:-2], right.shape[:-2], strict=True)):
        raise FeError(f"{name}: the batch dimensions of {left} and {right} must be equal or 1")
    batch = [*map(max, left.shape[:-2], right.shape[:-2])]
    flat = [math.prod(batch)] if math.prod(batch) > 1 else []
    factors = [left.padded(0, [left.rank - 1]), right.padded(0, [right.rank - 2])]
    if left.dtype != right.dtype and left.dtype.is_float and left.dtype.bits == right.dtype.bits == 8:
        factors = [b.cast(x, "bfloat16") for x in factors]
    else:
        rules.require_same(name, left, right)
    factors = [b.reshape(b.broadcast(x, [*batch, *x.shape[-2:]]), [*flat, *x.shape[-2:]]) for x in factors]
    size = [left.shape[-2], right.shape[-1]]
    value = b.dot(*factors, b.constant(0, "float32" if left.dtype.is_float else "int32", flat + size))
    valid = [(left if left.shape[axis] == count else right).valid[axis] for axis, count in enumerate(batch)]
    return Tile.of(b.reshape(value, batch + size), [*valid, left.valid[-2], right.valid[-1]])


def _finished(name: str, total: Tile, out_dtype: DataType, extensions: dict[str, Any]) -> Tile:
    """Bias, ReLU, scale and the cast, in that order."""
    b, value = builder(), total.value
    if unknown := sorted(set(extensions) - set(_EXTENSIONS)):
        raise FeError(f"{name}: extend_params may hold {', '.join(_EXTENSIONS)}, got {', '.join(unknown)}")
    rules.require_member(name, extensions.get("relu_type"), ReLuType)
    rules.require_member(name, extensions.get("trans_mode"), TransMode)
    bias, scales = (extensions.get(key) for key in ("bias_tensor", "scale_tensor"))
    if bias is not None and not bias.is_empty():
        value = apply("add", value, b.broadcast(b.cast(tile_of(bias, name).value, value.dtype), value.shape))
    if extensions.get("relu_type") == ReLuType.RELU:
        value = apply("max_nan", value, 0)
    bits = None
    if scales is not None and not scales.is_empty():
        rules.require_kind(name, scales.content, "integer")
        bits = b.broadcast(b.cast(tile_of(scales, name).value, "uint32"), value.shape)
    elif extensions.get("scale"):
        bits = b.constant(struct.unpack("I", struct.pack("f", extensions["scale"]))[0], "uint32")
    if bits is not None:
        value = apply("mul", b.cast(value, "float32"), b.bitcast(apply("and", bits, _KEPT_BITS), "float32"))
    if out_dtype.is_integer and value.dtype != out_dtype.stored:
        value = apply(
            "min", apply("max", apply("rint", b.cast(value, "float32")), out_dtype.limits[0]), out_dtype.limits[1]
        )
    return total.like(b.cast(value, out_dtype.stored))


def _oriented(name: str, given: Any, transposed: bool) -> Tile:
    x = tile_of(given, name)
    return movement.swapped(x, -1, -2) if transposed and x.rank > 1 else x


@operation
def matmul(
    input: Any,
    mat2: Any,
    out_dtype: DataType,
    a_trans: bool = False,
    b_trans: bool = False,
    c_matrix_nz: bool = False,
    extend_params: dict[str, Any] | None = None,
) -> Tile:
    extensions = extend_params or {}
    factors = [_oriented("matmul", input, a_trans), _oriented("matmul", mat2, b_trans)]
    if extensions.get("trans_mode") and factors[0].dtype is factors[1].dtype is DataType.DT_FP32:
        factors = [x.like(_as_tf32(x.value, extensions["trans_mode"])) for x in factors]
    return _finished("matmul", _product("matmul", *factors), out_dtype, extensions).but(is_nz=c_matrix_nz)


def _unscaled(x: Tile, given: Any, rows_first: bool) -> Tile:
    """`x` is [rows, K], and each 32 elements of a row share a scale: [rows, K / 64, 2] or [K / 64, rows, 2]."""
    b, scales = builder(), tile_of(given, "scaled_mm")
    rows, depth, pairs = x.shape[0], x.shape[-1], -(-x.shape[-1] // 64)
    wanted = (rows, pairs, 2) if rows_first else (pairs, rows, 2)
    if x.rank != 2 or scales.shape != wanted or scales.dtype.stored != "uint8":
        raise FeError(f"scaled_mm: {x} needs DT_FP8E8M0 scales of shape {list(wanted)}, got {scales}")
    factors = conversions.power_of_two(scales.value if rows_first else b.permute(scales.value, [1, 0, 2]))
    factors = b.reshape(b.broadcast(b.reshape(factors, [rows, pairs, 2, 1]), [rows, pairs, 2, 32]), [rows, pairs * 64])
    factors = Tile.of(factors).read([rows, depth], (0, 0), x.valid).value
    # BF16 has the range of FP32 and more precision than FP8, so this is exact.
    return x.like(b.cast(apply("mul", rules.wide(x), factors), "bfloat16"))


@operation
def scaled_mm(
    mat_a: Any,
    mat_b: Any,
    out_dtype: DataType,
    scale_a: Any,
    scale_b: Any,
    *,
    a_trans: bool = False,
    b_trans: bool = False,
    scale_a_trans: bool = False,
    scale_b_trans: bool = False,
    c_matrix_nz: bool = False,
    extend_params: dict[str, Any] | None = None,
) -> Tile:
    left, right = _oriented("scaled_mm", mat_a, a_trans), _oriented("scaled_mm", mat_b, not b_trans)
    if not all(x.dtype in (DataType.DT_FP8E4M3, DataType.DT_FP8E5M2) for x in (left, right)):
        raise FeError(f"scaled_mm: needs DT_FP8E4M3 or DT_FP8E5M2, got {left.dtype} and {right.dtype}")
    left, right = _unscaled(left, scale_a, not scale_a_trans), _unscaled(right, scale_b, scale_b_trans)
    total = _product("scaled_mm", left, movement.swapped(right, 0, 1))
    return _finished("scaled_mm", total, out_dtype, extend_params or {}).but(is_nz=c_matrix_nz)
