"""Counter-based random numbers: Philox 4x32 (Salmon et al., SC 2011), keyed so as to give Triton's sequence."""

import math
from typing import Any

from toprope.compat.triton.language import dtypes
from toprope.compat.triton.language.dtypes import uint32, uint64
from toprope.compat.triton.language.math import cos, log, maximum, sin, sqrt, umulhi
from toprope.compat.triton.language.values import cast, to_tensor

__all__ = [
    "pair_uniform_to_normal", "philox", "philox_impl", "rand", "rand4x", "randint", "randint4x", "randn",
    "randn4x", "uint_to_uniform_float",
]  # fmt: skip

_ROUNDS = 10
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)


def _words(x: Any) -> list[Any]:
    """The low and high 32 bits."""
    wide: Any = cast(x, uint64)
    return [cast(wide, uint32), cast(wide >> 32, uint32)]


def philox(seed: Any, c0: Any, c1: Any, c2: Any, c3: Any, n_rounds: int = _ROUNDS) -> tuple[Any, ...]:
    if not to_tensor(seed).dtype.is_int():
        raise TypeError(f"a seed must be an integer, got {to_tensor(seed).dtype}")
    low, high = _words(seed)
    return philox_impl(c0, c1, c2, c3, low, high, n_rounds)


def philox_impl(c0: Any, c1: Any, c2: Any, c3: Any, k0: Any, k1: Any, n_rounds: int = _ROUNDS) -> tuple[Any, ...]:
    key: list[Any] = [cast(word, uint32, bitcast=True) for word in (k0, k1)]
    c: list[Any] = [cast(counter, uint32, bitcast=True) for counter in (c0, c1, c2, c3)]
    for _ in range(n_rounds):
        first, second = _MULTIPLIERS
        c = [c[1] ^ key[0] ^ umulhi(second, c[2]), second * c[2], c[3] ^ key[1] ^ umulhi(first, c[0]), first * c[0]]
        key = [word + step for word, step in zip(key, _KEY_STEPS, strict=True)]
    return tuple(c)


def randint4x(seed: Any, offset: Any, n_rounds: int = _ROUNDS) -> tuple[Any, ...]:
    offset = to_tensor(offset)
    low, high = _words(offset) if offset.dtype.primitive_bitwidth > 32 else (cast(offset, uint32), 0)
    return philox(seed, low, high, 0, 0, n_rounds)


def randint(seed: Any, offset: Any, n_rounds: int = _ROUNDS) -> Any:
    return randint4x(seed, offset, n_rounds)[0]


def uint_to_uniform_float(x: Any) -> Any:
    """Folds the sign into the other bits, and scales them by the largest float32 that keeps the result below 1."""
    width = x.dtype.primitive_bitwidth
    signed: Any = cast(x, dtypes.get_int_dtype(width, signed=True))
    return (signed ^ (signed >> (width - 1))) * ((1 - 2.0**-24) * 2.0 ** (1 - width))


def rand4x(seed: Any, offsets: Any, n_rounds: int = _ROUNDS) -> tuple[Any, ...]:
    return tuple(map(uint_to_uniform_float, randint4x(seed, offsets, n_rounds)))


def rand(seed: Any, offset: Any, n_rounds: int = _ROUNDS) -> Any:
    return rand4x(seed, offset, n_rounds)[0]


def pair_uniform_to_normal(u1: Any, u2: Any) -> tuple[Any, Any]:
    """The Box-Muller transform."""
    radius, angle = sqrt(-2.0 * log(maximum(u1, 1e-7))), math.tau * u2
    return radius * cos(angle), radius * sin(angle)


def randn4x(seed: Any, offset: Any, n_rounds: int = _ROUNDS) -> tuple[Any, ...]:
    uniform = rand4x(seed, offset, n_rounds)
    return pair_uniform_to_normal(*uniform[:2]) + pair_uniform_to_normal(*uniform[2:])


def randn(seed: Any, offset: Any, n_rounds: int = _ROUNDS) -> Any:
    return randn4x(seed, offset, n_rounds)[0]
