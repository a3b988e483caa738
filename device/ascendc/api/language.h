// The keywords, types and macros that the vendor's compiler gives every kernel.
#pragma once

#include "ascendc/families/scalar.h"
#include "ascendc/keywords.h"

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

using half = toprope::Half;
using bfloat16_t = toprope::BFloat16;
using float32_t = float;

// Kernels use this type of clang's as half. On our targets clang could only store it.
#define __fp16 half

// The C library's short names, for a kernel that does not include it.
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;

// Two share a byte, so only tensors of it mean anything.
struct int4b_t {
  uint8_t pair;
};

// Each key is compiled by itself.
#ifndef TILING_KEY_VAR
#define TILING_KEY_VAR 0
#endif
inline constexpr uint64_t toprope_tiling_key = TILING_KEY_VAR;
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))

// The front end declares toprope_tiling_type for a tiling header, and finds it here for a kernel that names its own.
#define REGISTER_TILING_DEFAULT(type) using toprope_tiling_type = type
#define REGISTER_TILING_FOR_TILINGKEY(condition, type)
#define GET_TILING_DATA_WITH_STRUCT(type, name, address) type name = toprope::ascendc::read_tiling<type>(address)
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(toprope_tiling_type, name, address)
#define GET_TILING_DATA_MEMBER(type, member, name, address) \
  auto name = toprope::ascendc::read_tiling<type>(address).member

enum KernelMetaType : uint8_t {
  KERNEL_TYPE_AIV_ONLY __vector__,
  KERNEL_TYPE_AIC_ONLY __cube__,
  KERNEL_TYPE_MIX_AIV_1_0 __vector__,
  KERNEL_TYPE_MIX_AIC_1_0 __cube__,
  KERNEL_TYPE_MIX_AIC_1_1 __mix__(1, 1),
  KERNEL_TYPE_MIX_AIC_1_2 __mix__(1, 2),
  KERNEL_TYPE_AICORE,  // from here on, those of older chips, which declare nothing
  KERNEL_TYPE_VECTORCORE,
  KERNEL_TYPE_MIX_AICORE,
  KERNEL_TYPE_MIX_VECTOR_CORE,
};

// The front end looks for these.
constexpr bool toprope_task(KernelMetaType /*type*/) { return true; }
constexpr bool toprope_task(KernelMetaType /*type*/, uint64_t /*ours*/, uint64_t /*key*/) { return true; }
#define KERNEL_TASK_TYPE_DEFAULT(type) static_assert(toprope_task(type));
#define KERNEL_TASK_TYPE(key, type) static_assert(toprope_task(type, TILING_KEY_VAR, key));

namespace AscendC {

using ::int4b_t;

constexpr int32_t MIX = 0;
constexpr int32_t AIC = 1;
constexpr int32_t AIV = 2;

constexpr uint16_t ONE_BLK_SIZE = 32;
constexpr uint16_t ONE_REPEAT_BYTE_SIZE = 256;
constexpr uint8_t DEFAULT_BLK_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
constexpr uint8_t DEFAULT_BLK_NUM = 8;
constexpr uint8_t MAX_REPEAT_TIMES = 255;
constexpr uint32_t TOTAL_UB_SIZE = toprope::ascendc::kUbBytes;

template <class A, class B>
struct IsSameType {
  static constexpr bool value = toprope::kSame<A, B>;
};

template <class T>
using PrimT = T;

}  // namespace AscendC

// A source that asks has code for vector cores.
TOPROPE_VECTOR_MARK constexpr int32_t g_coreType = toprope::ascendc::kIsCubeCore ? AscendC::AIC : AscendC::AIV;
#define ASCEND_IS_AIV constexpr(g_coreType == AscendC::AIV)
#define ASCEND_IS_AIC constexpr(g_coreType == AscendC::AIC)
#define ASCEND_IS_NOT_AIV constexpr(g_coreType != AscendC::AIV)
#define ASCEND_IS_NOT_AIC constexpr(g_coreType != AscendC::AIC)

// Scalar built-ins. As templates that end in an empty pack they yield to any other function of their name: the C
// library's, the standard's, and the user's.
template <class A, class B, class... None>
requires(sizeof...(None) == 0) TOPROPE_INLINE constexpr auto min(A a, B b, None...) { return b < a ? b : a; }

template <class A, class B, class... None>
requires(sizeof...(None) == 0) TOPROPE_INLINE constexpr auto max(A a, B b, None...) { return a < b ? b : a; }

template <class T, class... None>
requires(sizeof...(None) == 0) TOPROPE_INLINE auto abs(T x, None...) { return toprope::simd::abs<toprope::Wide<T>>(x); }

template <class T, class... None>
requires(sizeof...(None) == 0) TOPROPE_INLINE auto sqrt(T x, None...) {
  if constexpr (toprope::kIsInteger<T>) {
    return static_cast<T>(toprope::simd::sqrt(static_cast<double>(x)));
  } else {
    return toprope::simd::sqrt<toprope::Wide<T>>(x);
  }
}

namespace toprope::ascendc {

// A field of a parameter struct. It takes any number, so that a brace list never counts as narrowing.
template <class T>
struct Loosely {
  T value;
#ifdef TOPROPE_CHECKING
  template <class Number>
  TOPROPE_INLINE constexpr Loosely(Number number, Site site = Site::here()) : value(static_cast<T>(number)) {
    if constexpr (kOneOf<T, uint8_t, uint16_t> && kIsInteger<Number>) {
      if (__builtin_is_constant_evaluated() || number < 0) return;
      watch::limit(site, sizeof(T) == 1 ? "an 8-bit parameter" : "a 16-bit parameter", number, kHighest<T>);
    }
  }
#else
  template <class Number>
  TOPROPE_INLINE constexpr Loosely(Number number) : value(static_cast<T>(number)) {}
#endif
  TOPROPE_INLINE constexpr operator T() const { return value; }
};

// The chip keeps eight bits of it, and the checker reports the loss of the rest.
#ifdef TOPROPE_CHECKING
struct RepeatCount {
  uint8_t value;
  template <class Number>
  requires requires(Number number, uint8_t bits) { bits = number; }
  TOPROPE_INLINE RepeatCount(Number number, Site site = Site::here()) : value(number) {
    watch::limit(site, "the repeat count", larger<int64_t>(number, 0), kHighest<uint8_t>);
  }
  TOPROPE_INLINE operator uint8_t() const { return value; }
};
#else
using RepeatCount = uint8_t;
#endif

// An entry that reaches a call of one of these runs on that kind of core, unless it declares its cores.
TOPROPE_CUBE_MARK TOPROPE_INLINE void use_cube_core() {}
TOPROPE_VECTOR_MARK TOPROPE_INLINE void use_vector_core() {}
TOPROPE_MARK("toprope.served") TOPROPE_INLINE void use_served_matmuls() {}

template <class T, class Byte>
TOPROPE_INLINE T read_tiling(Byte* address, Site site = Site::here()) {
  const Call call = call_of<uint8_t>(Op::GET_TILING_DATA, site);
  const Global at = locate(address);
  if (!is_whole(call, {Use::Read, at, sizeof(T)})) {
    fail(Rule::OutOfBounds, call, "the tiling struct has {} bytes; the argument has {}", sizeof(T),
         at.begin + at.bytes - at.address);
  }
  return read_scalar<T>(call, at);
}

}  // namespace toprope::ascendc
