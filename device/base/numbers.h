// The 16-bit float formats, as plain bits that convert to and from float by rounding to nearest even.
//
// Arithmetic on them goes through float. They work in constant expressions, which CUDA's own types do not.
#pragma once

#include "base/traits.h"

namespace toprope {

inline constexpr float kInfinity = bit_cast<float>(0x7f800000U);
inline constexpr float kNaN = bit_cast<float>(0x7fc00000U);

struct HalfFormat {
  static TOPROPE_INLINE constexpr float decode(uint16_t bits) {
    if (!__builtin_is_constant_evaluated()) {
#if TOPROPE_CUDA
      return decode_natively(bits);
#elif defined(__F16C__) && !defined(__clang__)
      using Shorts = short __attribute__((vector_size(16)));
      return __builtin_ia32_vcvtph2ps(Shorts{static_cast<short>(bits)})[0];
#endif
    }
    const uint32_t shifted = (bits & 0x7fffU) << 13;
    const uint32_t magnitude =
        shifted >= 0x7c00U << 13 ? shifted | 0x7f800000U : bit_cast<uint32_t>(bit_cast<float>(shifted) * 0x1p112F);
    return bit_cast<float>(magnitude | (bits & 0x8000U) << 16);
  }

  static TOPROPE_INLINE constexpr uint16_t encode(float value) {
    if (!__builtin_is_constant_evaluated()) {
#if TOPROPE_CUDA
      return encode_natively(value);
#elif defined(__F16C__)
      using Floats = float __attribute__((vector_size(16)));
      return __builtin_ia32_vcvtps2ph(Floats{value}, 0)[0];
#endif
    }
    const uint32_t sign = bit_cast<uint32_t>(value) >> 16 & 0x8000U;
    const uint32_t magnitude = bit_cast<uint32_t>(value) & 0x7fffffffU;
    if (magnitude >= 0x47800000U) return sign | (magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U);
    // Adding a half leaves a subnormal's rounded bits at the bottom of the sum.
    if (magnitude < 0x38800000U) return sign | (bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5F) & 0x7ffU);
    return sign | (magnitude - 0x38000000U + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
  }

#if TOPROPE_CUDA
  static TOPROPE_INLINE float decode_natively(uint16_t bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }

  static TOPROPE_INLINE uint16_t encode_natively(float value) {
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }
#endif
};

struct BFloat16Format {
  static TOPROPE_INLINE constexpr float decode(uint16_t bits) { return bit_cast<float>(uint32_t{bits} << 16); }

  static TOPROPE_INLINE constexpr uint16_t encode(float value) {
    const auto bits = bit_cast<uint32_t>(value);
    // With no branch, which the checker would not let garbage decide.
    const uint32_t if_nan = -static_cast<uint32_t>(value != value);
    return ((bits + 0x7fffU + (bits >> 16 & 1U)) >> 16 & ~if_nan) | (0x7fffU & if_nan);
  }
};

// The float nearest to `value` with an odd last bit where it is inexact. Rounding that again, to a narrower
// format, gives what one rounding of `value` would.
TOPROPE_INLINE constexpr float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || value != value) return nearest;
  const bool overshot = value < 0 ? nearest < value : nearest > value;
  return bit_cast<float>((bit_cast<uint32_t>(nearest) - overshot) | 1U);
}

#ifdef TOPROPE_BUILTIN_FLOAT16

// In Ascend C they are the compiler's own types, as on the chip: a class cannot be read from another address space.
using Half = _Float16;
using BFloat16 = __bf16;

TOPROPE_HOOK TOPROPE_ALWAYS uint16_t toprope_hook_bfloat_of_float(float value) { return BFloat16Format::encode(value); }
TOPROPE_HOOK uint16_t toprope_hook_bfloat_of_double(double value) {
  return BFloat16Format::encode(round_to_odd(value));
}

#else

template <class Format>
struct Float16 {
  uint16_t bits;

  Float16() = default;
  TOPROPE_INLINE constexpr Float16(float value) : bits(Format::encode(value)) {}
  template <class Number>
  requires(kIsInteger<Number> || kSame<Number, double> || __is_enum(Number))
      TOPROPE_INLINE constexpr Float16(Number value)
      : Float16(round_to_odd(static_cast<double>(value))) {}
  template <class Other>
  TOPROPE_INLINE constexpr explicit Float16(Float16<Other> value) : Float16(static_cast<float>(value)) {}

  TOPROPE_INLINE constexpr operator float() const { return Format::decode(bits); }

  TOPROPE_INLINE constexpr Float16 operator-() const {
    return bit_cast<Float16>(static_cast<uint16_t>(bits ^ 0x8000U));
  }
  TOPROPE_INLINE constexpr Float16& operator+=(float other) { return *this = *this + other; }
  TOPROPE_INLINE constexpr Float16& operator-=(float other) { return *this = *this - other; }
  TOPROPE_INLINE constexpr Float16& operator*=(float other) { return *this = *this * other; }
  TOPROPE_INLINE constexpr Float16& operator/=(float other) { return *this = *this / other; }
};

using Half = Float16<HalfFormat>;
using BFloat16 = Float16<BFloat16Format>;

#endif

template <class T>
inline constexpr bool kIsFloat16 = kOneOf<T, Half, BFloat16>;

template <class T>
inline constexpr bool kIsFloat = kOneOf<T, Half, BFloat16, float, double>;

// The type that arithmetic on T is done in.
template <class T>
using Wide = Choose<kIsFloat16<T>, float, T>;

}  // namespace toprope
