// What every device header needs to know of the compiler. Device headers include no standard header: NVRTC has
// none, and each one costs the host compiler a tenth of a second.
#pragma once

#ifdef __CUDACC_RTC__
#define TOPROPE_CUDA 1
#define TOPROPE_INLINE __forceinline__
#define TOPROPE_OUTLINE __noinline__
#define TOPROPE_COLD __noinline__
#define TOPROPE_UNROLL _Pragma("unroll")
#define TOPROPE_NO_UNROLL _Pragma("unroll 1")
#elif defined(__NVPTX__)
#define TOPROPE_CUDA 1
#define TOPROPE_INLINE inline __attribute__((always_inline))
#define TOPROPE_OUTLINE __attribute__((noinline))
#define TOPROPE_COLD __attribute__((noinline, cold))
#define TOPROPE_UNROLL _Pragma("unroll")
#define TOPROPE_NO_UNROLL _Pragma("unroll 1")
#include "cuda/builtins.h"
#else
#define TOPROPE_CUDA 0
#define TOPROPE_INLINE inline __attribute__((always_inline))
#define TOPROPE_OUTLINE __attribute__((noinline))
#define TOPROPE_COLD __attribute__((noinline, cold))
#define TOPROPE_UNROLL _Pragma("GCC unroll 16")
#define TOPROPE_NO_UNROLL _Pragma("GCC unroll 1")
#endif

#define TOPROPE_ALWAYS __attribute__((always_inline))         // for lambdas
#define TOPROPE_HOOK extern "C" inline __attribute__((used))  // for the front end to call
#define TOPROPE_EXPORT extern "C" __attribute__((visibility("default")))
#define TOPROPE_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TOPROPE_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// The same types that <cstdint> names on 64-bit Linux, so either may come first.
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long;
using intptr_t = long;
using uintptr_t = unsigned long;
using size_t = unsigned long;
using ptrdiff_t = long;
