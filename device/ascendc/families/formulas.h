// The functions of the schema's TOPROPE_MAP rows.
#pragma once

#include "ascendc/model/engine.h"

namespace toprope::ascendc {

template <class V>
TOPROPE_INLINE simd::BitsOf<V> bits(V value) {
  return bit_cast<simd::BitsOf<V>>(value);
}

template <class V>
TOPROPE_INLINE V with_bits(V /*like*/, simd::BitsOf<V> pattern) {
  return bit_cast<V>(pattern);
}

// Integers give 0 where the host would trap.
template <class V>
TOPROPE_INLINE V divide(V a, V b) {
  if constexpr (kIsInteger<simd::Lane<V>>) {
    const auto negates = kIsSigned<simd::Lane<V>> ? b == simd::splat<V>(-1) : V{} != 0;
    const V quotient = a / ((b == 0) | negates ? simd::splat<V>(1) : b);
    return b == 0 ? V{} : negates ? V(V{} - a) : quotient;
  } else {
    return a / b;
  }
}

// A shift by the width or more moves every bit out.
template <class V>
TOPROPE_INLINE V shift_left(V a, V b) {
  constexpr int kLast = 8 * sizeof(simd::Lane<V>) - 1;
  return bits(b) > kLast ? V{} : with_bits(a, bits(a) << (bits(b) & kLast));
}

template <class V>
TOPROPE_INLINE V shift_right(V a, V b) {
  constexpr int kLast = 8 * sizeof(simd::Lane<V>) - 1;
  return bits(b) > kLast ? V(a >> kLast >> 1) : V(a >> (b & kLast));
}

template <class V>
TOPROPE_INLINE V sign(V x) {
  return x > 0 ? simd::splat<V>(1) : x < 0 ? simd::splat<V>(-1) : V{};
}

template <class V>
TOPROPE_INLINE V sigmoid(V x) {
  return 1 / (1 + simd::exp(-x));
}

// The approximation by tanh.
template <class V>
TOPROPE_INLINE V gelu(V x) {
  return x * sigmoid(1.5957691216F * (x + 0.044715F * x * x * x));
}

// Here erf is a piece of a parabola.
template <class V>
TOPROPE_INLINE V quadratic_gelu(V x) {
  const V rest = simd::min_nan(simd::abs(x * 0.7071F), simd::splat<V>(1.769F)) - 1.769F;
  const V tail = 0.1444F * rest * rest;
  return x * (x < 0 ? tail : 1 - tail);
}

namespace formula {
using simd::each_lane, simd::Lane;
#define TOPROPE_MAP(name, form, a2, a5, formula, ...)                                                          \
  struct name {                                                                                                \
    static constexpr Op kOp = Op::name;                                                                        \
    template <class V>                                                                                         \
    static TOPROPE_INLINE V of([[maybe_unused]] V a, [[maybe_unused]] V b = V{}, [[maybe_unused]] V d = V{}) { \
      return formula;                                                                                          \
    }                                                                                                          \
  };
#include "ascendc/instructions.def"

template <class Formula>
inline constexpr bool kIsSlow =
    kOneOf<Formula, Exp, Ln, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Erf, Erfc, Log,
           Log2, Log10, Sigmoid, Silu, Gelu, FasterGelu, GeGLU>;
}  // namespace formula

// Formulas on bits take 16-bit floats as they are stored.
template <class Formula, class T>
using Computed = Choose<kIsFloat16<T> && kOneOf<Formula, formula::Not, formula::And, formula::Or>, uint16_t, T>;

// Widens the operands, applies a formula and rounds once. Sources come in the formula's order.
template <class Formula, class Out, class In = Out>
struct OnTensors {
  static constexpr bool kIsSlow = formula::kIsSlow<Formula>;

  template <int kCount, class A, class... More>
  TOPROPE_INLINE Lanes<Out, kCount> of(uint32_t /*index*/, A a, More... more) const {
    using Result = Lanes<Out, kCount>;
    if constexpr (sizeof...(More) == 2) {
      return update<Result>(a, more...);
    } else {
      using T = Computed<Formula, Out>;
      using Stored = Lanes<T, kCount>;
      return bit_cast<Result>(Stored(simd::narrow<T>(
          Formula::of(simd::widen<T>(bit_cast<Stored>(a)), simd::widen<T>(bit_cast<Stored>(more))...))));
    }
  }

 private:
  template <class Result, class A>
  static TOPROPE_INLINE Result update(A a, A b, Result d) {
    return simd::narrow<Out>(Formula::of(simd::widen<In>(a), simd::widen<In>(b), simd::widen<Out>(d)));
  }
};

template <class Formula, class Out, class In = Out>
struct WithScalar {
  Wide<In> scalar;

  template <int kCount, class... Old>
  TOPROPE_INLINE Lanes<Out, kCount> of(uint32_t /*index*/, Lanes<In, kCount> a, Old... d) const {
    using V = Lanes<Wide<In>, kCount>;
    V x = simd::widen<In>(a), factor = simd::splat<V>(scalar);
    // Real kernels with exact references need this product rounded to the result's type.
    if constexpr (kSame<Formula, formula::Axpy> && kIsFloat16<Out>) {
      x = simd::widen<Out>(simd::narrow<Out>(x * factor)), factor = simd::splat<V>(1);
    }
    return simd::narrow<Out>(Formula::of(x, factor, simd::widen<Out>(d)...));
  }
};

// A value in every lane, bit for bit.
template <class T, int kCount>
TOPROPE_INLINE Lanes<T, kCount> broadcast(T value) {
  using Bits = Unsigned<sizeof(T)>;
  return bit_cast<Lanes<T, kCount>>(simd::splat<Lanes<Bits, kCount>>(bit_cast<Bits>(value)));
}

}  // namespace toprope::ascendc
