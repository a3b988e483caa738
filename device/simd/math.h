// Mathematical functions on float and double, as vectors or scalars, on the CPU and the GPU.
#pragma once

#include "simd/convert.h"

#ifdef __AVX2__
#include <features.h>
#if __GLIBC__ == 2 && __GLIBC_MINOR__ >= 35
#define TOPROPE_LIBMVEC 1
#endif
#endif

namespace toprope::simd {

template <class V>
using BitsOf = Like<Unsigned<sizeof(Lane<V>)>, V>;

template <class V>
inline constexpr Lane<BitsOf<V>> kSignBit = Lane<BitsOf<V>>{1} << (8 * sizeof(Lane<V>) - 1);

// Integers too.
template <class V>
TOPROPE_INLINE V abs(V x) {
  if constexpr (kIsInteger<Lane<V>>) {
    return x < 0 ? -x : x;
  } else {
    return bit_cast<V>(bit_cast<BitsOf<V>>(x) & ~kSignBit<V>);
  }
}

template <class V>
TOPROPE_INLINE V copysign(V magnitude, V sign) {
  return bit_cast<V>(bit_cast<BitsOf<V>>(abs(magnitude)) | (bit_cast<BitsOf<V>>(sign) & kSignBit<V>));
}

// From Hopper on, ptxas 13.0 drops a negation when it merges min(min(-a, -b), -c) into one instruction. Flipping the
// sign bits and comparing with the other signedness keeps a negation out of its sight.
template <bool kMax, class V>
TOPROPE_INLINE V integer_extreme(V a, V b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if constexpr (sizeof(V) <= 4) {
    using Other = Choose<kIsSigned<V>, uint32_t, int32_t>;
    const auto flip = [](Other x) {
      asm("xor.b32 %0, %0, 0x80000000;" : "+r"(x));
      return x;
    };
    const Other x = flip(a), y = flip(b);
    return flip((kMax ? x > y : x < y) ? x : y);
  }
#endif
  if constexpr (kMax) {
    return a > b ? a : b;
  } else {
    return a < b ? a : b;
  }
}

// IEEE 754's maximum and minimum: a NaN wins, and -0 is below +0. Integers too.
template <class V>
TOPROPE_INLINE V max_nan(V a, V b) {
  if constexpr (kIsInteger<Lane<V>>) {
    return integer_extreme<true>(a, b);
  } else {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (kSame<V, float>) {
      asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      return a;
    }
#endif
#ifdef TOPROPE_AVX512
    if constexpr (kSame<Lane<V>, float> && sizeof(V) >= 16 && sizeof(V) <= kVectorBytes) {
      V result;
      uint16_t unordered;
      asm("vcmpunordps %3, %2, %1; vrangeps $5, %3, %2, %0; vaddps %3, %2, %0%{%1%}"
          : "=&v"(result), "=&Yk"(unordered)
          : "v"(a), "v"(b));
      return result;
    }
#endif
    const V either = bit_cast<V>(bit_cast<BitsOf<V>>(a > b ? a : b) & bit_cast<BitsOf<V>>(b > a ? b : a));
    return a != a ? a : (b != b ? b : either);
  }
}

template <class V>
TOPROPE_INLINE V min_nan(V a, V b) {
  if constexpr (kIsInteger<Lane<V>>) {
    return integer_extreme<false>(a, b);
  } else {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (kSame<V, float>) {
      asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      return a;
    }
#endif
    // Where either is a NaN the two choices differ, and the bits of a NaN survive an OR.
    return bit_cast<V>(bit_cast<BitsOf<V>>(a < b ? a : b) | bit_cast<BitsOf<V>>(b < a ? b : a));
  }
}

// The C library's function, on each lane.
#ifdef __CUDACC_RTC__
#define TOPROPE_LIBM(function) ::function
#else
#define TOPROPE_LIBM(function) __builtin_##function
#endif
#define TOPROPE_ON_EACH_LANE(name, ...)           \
  each_lane<Lane<V>>(                             \
      [](auto... lanes) {                         \
        if constexpr (kSame<Lane<V>, float>) {    \
          return TOPROPE_LIBM(name##f)(lanes...); \
        } else {                                  \
          return TOPROPE_LIBM(name)(lanes...);    \
        }                                         \
      },                                          \
      __VA_ARGS__)

// Functions that x86 has an instruction for.
#ifdef __AVX2__
#define TOPROPE_TRY_INSTRUCTION(text, ...)                                               \
  if constexpr (kSame<Lane<V>, float> && sizeof(V) >= 16 && sizeof(V) <= kVectorBytes) { \
    V result;                                                                            \
    asm(text " %1, %0" : "=v"(result) : __VA_ARGS__);                                    \
    return result;                                                                       \
  }
#else
#define TOPROPE_TRY_INSTRUCTION(...)
#endif
#ifdef TOPROPE_AVX512
#define TOPROPE_ROUND_INSTRUCTION "vrndscaleps"
#else
#define TOPROPE_ROUND_INSTRUCTION "vroundps"
#endif
#define TOPROPE_EXACT_FUNCTION(name, instruction) \
  template <class V>                              \
  TOPROPE_INLINE V name(V x) {                    \
    TOPROPE_TRY_INSTRUCTION(instruction, "v"(x))  \
    return TOPROPE_ON_EACH_LANE(name, x);         \
  }

TOPROPE_EXACT_FUNCTION(sqrt, "vsqrtps")
TOPROPE_EXACT_FUNCTION(rint, TOPROPE_ROUND_INSTRUCTION " $8,")
TOPROPE_EXACT_FUNCTION(floor, TOPROPE_ROUND_INSTRUCTION " $9,")
TOPROPE_EXACT_FUNCTION(ceil, TOPROPE_ROUND_INSTRUCTION " $10,")
TOPROPE_EXACT_FUNCTION(trunc, TOPROPE_ROUND_INSTRUCTION " $11,")

// These give `b` where either is a NaN. GCC would merge their comparison into a neighbouring one, which is slower.
template <class V>
TOPROPE_INLINE V min_or_last(V a, V b) {
  TOPROPE_TRY_INSTRUCTION("vminps %2,", "v"(a), "v"(b))
  return a < b ? a : b;
}

template <class V>
TOPROPE_INLINE V max_or_last(V a, V b) {
  TOPROPE_TRY_INSTRUCTION("vmaxps %2,", "v"(a), "v"(b))
  return a > b ? a : b;
}

// Ties go away from zero.
template <class V>
TOPROPE_INLINE V round(V x) {
  const V whole = trunc(x);
  return abs(x - whole) >= Lane<V>{0.5} ? whole + copysign(splat<V>(1), x) : whole;
}

// a * b + c with one rounding.
template <class V>
TOPROPE_INLINE V fma(V a, V b, V c) {
#ifdef TOPROPE_AVX512
  // Unlike the assembly below, this lets the compiler choose which operand to overwrite.
  if constexpr (kSame<Lane<V>, float> && sizeof(V) == 64) return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4);
#endif
#if defined(__AVX2__) && defined(__FMA__)
  if constexpr (kSame<Lane<V>, float> && sizeof(V) >= 16 && sizeof(V) <= kVectorBytes) {
    asm("vfmadd231ps %2, %1, %0" : "+v"(c) : "v"(a), "vm"(b));
    return c;
  }
#endif
  return TOPROPE_ON_EACH_LANE(fma, a, b, c);
}

// Functions that glibc's libmvec has for whole vectors, to within 4 ulp. `parameters` is a "v" for each one.
#ifdef TOPROPE_LIBMVEC
using Floats = Vec<float, kVectorBytes / 4>;
#ifdef TOPROPE_AVX512
#define TOPROPE_LIBMVEC_PREFIX "_ZGVeN16"
#else
#define TOPROPE_LIBMVEC_PREFIX "_ZGVdN8"
#endif
#define TOPROPE_DECLARE_LIBMVEC(name, parameters, ...) \
  __attribute__((const)) Floats libmvec_##name(__VA_ARGS__) asm(TOPROPE_LIBMVEC_PREFIX parameters "_" #name "f");
#define TOPROPE_TRY_LIBMVEC(name, ...) \
  if constexpr (kSame<V, Floats>) return libmvec_##name(__VA_ARGS__);
#else
#define TOPROPE_DECLARE_LIBMVEC(...)
#define TOPROPE_TRY_LIBMVEC(...)
#endif

#define TOPROPE_UNARY_FUNCTION(name)         \
  TOPROPE_DECLARE_LIBMVEC(name, "v", Floats) \
  template <class V>                         \
  TOPROPE_INLINE V name(V x) {               \
    TOPROPE_TRY_LIBMVEC(name, x)             \
    return TOPROPE_ON_EACH_LANE(name, x);    \
  }
#define TOPROPE_BINARY_FUNCTION(name)                 \
  TOPROPE_DECLARE_LIBMVEC(name, "vv", Floats, Floats) \
  template <class V>                                  \
  TOPROPE_INLINE V name(V x, V y) {                   \
    TOPROPE_TRY_LIBMVEC(name, x, y)                   \
    return TOPROPE_ON_EACH_LANE(name, x, y);          \
  }

TOPROPE_UNARY_FUNCTION(acos)
TOPROPE_UNARY_FUNCTION(acosh)
TOPROPE_UNARY_FUNCTION(asin)
TOPROPE_UNARY_FUNCTION(asinh)
TOPROPE_UNARY_FUNCTION(atan)
TOPROPE_UNARY_FUNCTION(atanh)
TOPROPE_UNARY_FUNCTION(cbrt)
TOPROPE_UNARY_FUNCTION(cos)
TOPROPE_UNARY_FUNCTION(cosh)
TOPROPE_UNARY_FUNCTION(erf)
TOPROPE_UNARY_FUNCTION(erfc)
TOPROPE_UNARY_FUNCTION(exp10)
TOPROPE_UNARY_FUNCTION(exp2)
TOPROPE_UNARY_FUNCTION(expm1)
TOPROPE_UNARY_FUNCTION(log)
TOPROPE_UNARY_FUNCTION(log10)
TOPROPE_UNARY_FUNCTION(log1p)
TOPROPE_UNARY_FUNCTION(log2)
TOPROPE_UNARY_FUNCTION(sin)
TOPROPE_UNARY_FUNCTION(sinh)
TOPROPE_UNARY_FUNCTION(tan)
TOPROPE_UNARY_FUNCTION(tanh)
TOPROPE_BINARY_FUNCTION(atan2)
TOPROPE_BINARY_FUNCTION(hypot)
TOPROPE_BINARY_FUNCTION(pow)

#ifdef TOPROPE_AVX512
// As `exp` below, but a register holds 2^(i/16), which leaves a much shorter series.
TOPROPE_INLINE Vec<float, 16> exp_by_table(Vec<float, 16> x) {
  using V = Vec<float, 16>;
  constexpr V kSixteenths = {1.0F,        1.04427373F, 1.09050775F, 1.13878858F, 1.18920708F, 1.24185777F,
                             1.29683959F, 1.35425556F, 1.41421354F, 1.47682619F, 1.54221082F, 1.61049032F,
                             1.68179286F, 1.75625217F, 1.8340081F,  1.91520655F};
  uint16_t counts;
  asm("vcmpnltps %3, %2, %1; vminps %2, %4, %0%{%1%}%{z%}"
      : "=v"(x), "=Yk"(counts)
      : "v"(x), "v"(splat<V>(-104.0F)), "v"(splat<V>(89.0F)));
  const V shifted = fma(x, splat<V>(0x1.715476p0F), splat<V>(0x1.8p19F)), power = shifted - 0x1.8p19F;
  const V rest = fma(power, splat<V>(-0x1.7f7d1cp-20F), fma(power, splat<V>(-0x1.62e4p-1F), x));
  V near;
  asm("vpermps %2, %1, %0" : "=v"(near) : "v"(shifted), "v"(kSixteenths));
  V sum = fma(near * rest, fma(fma(rest, splat<V>(1.0F / 6), splat<V>(0.5F)), rest, splat<V>(1.0F)), near);
  asm("vscalefps %1, %0, %0%{%2%}%{z%}" : "+v"(sum) : "v"(power), "Yk"(counts));
  return sum;
}
#endif

// Float vectors take an inline form, good to 2 ulp: softmax lives on exp, and libmvec goes lane by lane as soon
// as one underflows, which masked scores always do.
template <class V>
TOPROPE_INLINE V exp(V x) {
#ifdef TOPROPE_AVX512
  if constexpr (kSame<V, Vec<float, 16>>) return exp_by_table(x);
#endif
  if constexpr (Vector<V> && kSame<Lane<V>, float>) {
    const auto multiply_add = [](V a, V b, V c) {
#if defined(__FMA__) || defined(__aarch64__)
      return fma(a, b, c);
#else
      return a * b + c;
#endif
    };
    // Results below -104 are zero. Computing them would cost Intel's cores an underflow assist.
    const auto vanishes = x < -104.0F;
    x = vanishes ? V{} : min_or_last(splat<V>(89.0F), x);
    const V shifted = multiply_add(x, splat<V>(0x1.715476p0F), splat<V>(0x1.8p23F));
    const V power = shifted - 0x1.8p23F;
    const V rest = multiply_add(power, splat<V>(-0x1.7f7d1cp-20F), multiply_add(power, splat<V>(-0x1.62e4p-1F), x));
    V sum = splat<V>(1.0F / 5040);
    constexpr float kSeries[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F};
    TOPROPE_UNROLL
    for (const float term : kSeries) sum = multiply_add(sum, rest, splat<V>(term));
    // Two factors, since 2^power alone may lie outside float's range.
    const auto whole = bit_cast<Like<int32_t, V>>(shifted) - 0x4b400000;
    const auto half = whole >> 1;
    return vanishes ? V{} : sum * bit_cast<V>((half + 127) << 23) * bit_cast<V>((whole - half + 127) << 23);
  } else {
    return TOPROPE_ON_EACH_LANE(exp, x);
  }
}

}  // namespace toprope::simd
