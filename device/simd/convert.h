// Conversions between lane types.
#pragma once

#include "simd/vector.h"

// GCC 12 splits or scalarises several conversions unless it is given the instruction.
#if defined(__AVX2__) && defined(__F16C__)
#define TOPROPE_X86_CONVERSIONS 1
#elif defined(__aarch64__) && !TOPROPE_CUDA
#define TOPROPE_NEON 1
#endif

namespace toprope::simd {

// As static_cast on each lane.
template <class To, class V>
TOPROPE_INLINE Like<To, V> convert(V value) {
  if constexpr (!Vector<V>) {
    return static_cast<To>(value);
  } else {
#if !TOPROPE_CUDA
    using From = Lane<V>;
    using Result = Like<To, V>;
    constexpr bool kIntegers = kIsInteger<From> && kIsInteger<To>;
#if defined(TOPROPE_X86_CONVERSIONS) && !defined(__clang__)
    if constexpr (kIntegers && sizeof(From) == 2 && sizeof(To) == 4 && sizeof(V) >= 16 && sizeof(V) < kVectorBytes) {
      Result result;
      if constexpr (kIsSigned<From>) {
        asm("vpmovsxwd %1, %0" : "=v"(result) : "vm"(value));
      } else {
        asm("vpmovzxwd %1, %0" : "=v"(result) : "vm"(value));
      }
      return result;
    }
#endif
#if defined(TOPROPE_AVX512) && !defined(__clang__)
    if constexpr (kIntegers && sizeof(From) == 1 && sizeof(To) == 4 && sizeof(V) == 16) {
      Result result;
      if constexpr (kIsSigned<From>) {
        asm("vpmovsxbd %1, %0" : "=v"(result) : "vm"(value));
      } else {
        asm("vpmovzxbd %1, %0" : "=v"(result) : "vm"(value));
      }
      return result;
    }
#endif
    if constexpr (!kIntegers && (sizeof(From) < 4 || sizeof(To) < 4)) {
      return convert<To>(convert<int32_t>(value));
    } else {
      return __builtin_convertvector(value, Result);
    }
#endif
  }
}

#if !TOPROPE_CUDA

// One AVX-512 instruction, in the form for the size of V's lanes.
#define TOPROPE_BY_LANE_SIZE(V, before, byte, word, dword, qword, after, ...)    \
  if constexpr (sizeof(simd::Lane<V>) == 1) asm(before byte after __VA_ARGS__);  \
  if constexpr (sizeof(simd::Lane<V>) == 2) asm(before word after __VA_ARGS__);  \
  if constexpr (sizeof(simd::Lane<V>) == 4) asm(before dword after __VA_ARGS__); \
  if constexpr (sizeof(simd::Lane<V>) == 8) asm(before qword after __VA_ARGS__)

// A bit for each integer lane that is not zero.
template <class V>
TOPROPE_INLINE uint32_t nonzero_lanes(V value) {
  uint32_t bits = 0;
#ifdef TOPROPE_AVX512
  if constexpr (kHasMaskedMoves<V>) {
    TOPROPE_BY_LANE_SIZE(V, "vptestm", "b", "w", "d", "q", " %1, %1, %0", : "=k"(bits) : "v"(value));
    return bits;
  }
#endif
#ifdef __AVX2__
  if constexpr (kLanes<V> == 8) {
    if constexpr (sizeof(Lane<V>) == 8) value |= value >> 32;  // the conversion keeps only the low half
    return __builtin_ia32_movmskps256(bit_cast<Vec<float, 8>>(convert<int32_t>(value) != 0));
  }
#endif
  for (int lane = 0; lane < kLanes<V>; ++lane) bits |= uint32_t{value[lane] != 0} << lane;
  return bits;
}

#endif

// The values that lanes of T stand for, in the type that arithmetic is done in.
template <class T, class V>
TOPROPE_INLINE Like<Wide<T>, V> widen(V stored) {
  using Result = Like<Wide<T>, V>;
  if constexpr (!kIsFloat16<T> || !Vector<V>) {
    return stored;
  } else if constexpr (kSame<T, BFloat16>) {
    return bit_cast<Result>(convert<uint32_t>(stored) << 16);
  } else {
#if defined(TOPROPE_X86_CONVERSIONS) && defined(__clang__)
    using Halves = _Float16 __attribute__((vector_size(sizeof(V))));  // a Vec holds their bits
    return __builtin_convertvector(bit_cast<Halves>(stored), Result);
#elif defined(TOPROPE_X86_CONVERSIONS)
    if constexpr (sizeof(V) >= 16 && sizeof(V) < kVectorBytes) {
      Result result;
      asm("vcvtph2ps %1, %0" : "=v"(result) : "vm"(stored));
      return result;
    }
#elif defined(TOPROPE_NEON)
    if constexpr (sizeof(V) == 8) {
      Result result;
      asm("fcvtl %0.4s, %1.4h" : "=w"(result) : "w"(stored));
      return result;
    }
#endif
    return each_lane<float>(HalfFormat::decode, stored);
  }
}

// The reverse of widen; it rounds to nearest even.
template <class T, class V>
TOPROPE_INLINE Like<T, V> narrow(V value) {
  if constexpr (!kIsFloat16<T> || !Vector<V>) {
    return value;
  } else if constexpr (kSame<T, BFloat16>) {
#if defined(TOPROPE_AVX512) && defined(__AVX512BF16__)
    if constexpr (sizeof(V) == kVectorBytes) {
      // The instruction flushes subnormals, and keeps a NaN's bits.
      bool is_plain;
      uint16_t unusual;
      Like<T, V> result;
      asm("vfpclassps $0xa1, %3, %1; vcvtneps2bf16 %3, %2; kortestw %1, %1"
          : "=@ccz"(is_plain), "=k"(unusual), "=v"(result)
          : "v"(value));
      if (TOPROPE_LIKELY(is_plain)) return result;
    }
#endif
    const auto bits = bit_cast<Like<uint32_t, V>>(value);
    return convert<uint16_t>((value != value ? 0x7fff0000U : bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);
  } else {
#ifdef TOPROPE_X86_CONVERSIONS
    if constexpr (sizeof(V) >= 32 && sizeof(V) <= kVectorBytes) {
      Like<T, V> result;
      asm("vcvtps2ph $0, %1, %0" : "=v"(result) : "v"(value));
      return result;
    }
#elif defined(TOPROPE_NEON)
    if constexpr (sizeof(V) == 16) {
      Like<T, V> result;
      asm("fcvtn %0.4h, %1.4s" : "=w"(result) : "w"(value));
      return result;
    }
#endif
    return each_lane<uint16_t>(HalfFormat::encode, value);
  }
}

}  // namespace toprope::simd
