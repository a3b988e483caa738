// Vectors for the CPU at hand, built on the compiler's vector extensions; <immintrin.h> would triple compile times.
//
// Every function here and in convert.h and math.h takes a vector or a plain scalar, and `a < b ? a : b` works on
// both. So a formula is written once, and a GPU runs it on scalars.
#pragma once

#include "base/numbers.h"

namespace toprope::simd {

template <class V>
concept Vector = requires(V v) {
  v[0];
};

template <class V>
struct Layout {
  using Lane = V;
  static constexpr int kLanes = 1;
  template <class T>
  using Like = T;
};

#if !TOPROPE_CUDA

#if defined(__AVX512BW__) && defined(__AVX512VL__) && defined(__AVX512DQ__)
#define TOPROPE_AVX512 1
inline constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
inline constexpr int kVectorBytes = 32;
#else
inline constexpr int kVectorBytes = 16;
#endif

template <class T, int kLanes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kLanes * sizeof(T))));  // `using` would drop the attribute
};

// Lanes of the 16-bit floats hold their bits; convert.h turns them into floats and back.
template <class T, int kLanes>
using Vec = typename VectorOf<Choose<kIsFloat16<T> || kSame<T, bool>, Unsigned<sizeof(T)>, T>, kLanes>::Type;

template <class T>
T decayed(T);

template <Vector V>
struct Layout<V> {
  using Lane = decltype(decayed(V{}[0]));
  static constexpr int kLanes = sizeof(V) / sizeof(Lane);
  template <class T>
  using Like = Vec<T, kLanes>;
};

// Neither needs alignment.
template <class V>
TOPROPE_INLINE V load(const void* source) {
  V value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}

template <class V>
TOPROPE_INLINE void store(void* target, V value) {
  __builtin_memcpy(target, &value, sizeof value);
}

#ifdef TOPROPE_AVX512
template <class V>
inline constexpr bool kHasMaskedMoves = sizeof(V) == 16 || sizeof(V) == 32 || sizeof(V) == 64;
#endif

// These touch only the first `bytes` bytes, fewer than the vector has; the other lanes load as zero.
template <class V>
TOPROPE_INLINE V load_part(const void* source, size_t bytes) {
  V value{};
#ifdef TOPROPE_AVX512
  if constexpr (kHasMaskedMoves<V>) {
    asm("vmovdqu8 %1, %0%{%2%}%{z%}" : "=v"(value) : "m"(*static_cast<const V*>(source)), "Yk"((1UL << bytes) - 1));
    return value;
  }
#endif
  __builtin_memcpy(&value, source, bytes);
  return value;
}

template <class V>
TOPROPE_INLINE void store_part(void* target, V value, size_t bytes) {
#ifdef TOPROPE_AVX512
  if constexpr (kHasMaskedMoves<V>) {
    asm("vmovdqu8 %1, %0%{%2%}" : "+m"(*static_cast<V*>(target)) : "v"(value), "Yk"((1UL << bytes) - 1));
    return;
  }
#endif
  __builtin_memcpy(target, &value, bytes);
}

#ifdef TOPROPE_AVX512
// Moves the 32-bit lanes whose bit is set to the front.
template <class V>
TOPROPE_INLINE V compress(V value, uint32_t bits) {
  asm("vpcompressd %0, %0%{%1%}" : "+v"(value) : "Yk"(bits));
  return value;
}
#endif

// Writes past the caches, which saves reading the line first. `target` is aligned to the vector's size, and other
// threads see the data only after finish_streaming().
template <class V>
TOPROPE_INLINE void stream(void* target, V value) {
#ifdef __AVX__
  if constexpr (sizeof(V) >= 16 && sizeof(V) <= kVectorBytes) {
    asm("vmovntdq %1, %0" : "=m"(*static_cast<V*>(target)) : "v"(value));
    return;
  }
#endif
  store(target, value);
}

TOPROPE_INLINE void finish_streaming() {
#ifdef __AVX__
  asm volatile("sfence" ::: "memory");
#endif
}

#endif

template <class V>
using Lane = typename Layout<V>::Lane;

template <class V>
inline constexpr int kLanes = Layout<V>::kLanes;

// As many lanes of T as V has.
template <class T, class V>
using Like = typename Layout<V>::template Like<T>;

template <class V>
TOPROPE_INLINE V splat(Lane<V> value) {
  if constexpr (Vector<V>) {
    return value - V{};  // not +, which would lose the sign of -0.0
  } else {
    return value;
  }
}

// 0, 1, 2, ...
template <class V>
TOPROPE_INLINE V iota() {
  if constexpr (Vector<V>) {
    static constexpr auto kNumbers = [] {
      struct {
        Lane<V> lanes[kLanes<V>];
      } numbers{};
      for (int lane = 0; lane < kLanes<V>; ++lane) numbers.lanes[lane] = lane;
      return numbers;
    }();
    return bit_cast<V>(kNumbers);
  } else {
    return 0;
  }
}

#if !TOPROPE_CUDA

// The low half of the lanes, or the high.
template <int kHalf, class V, int... kLane>
TOPROPE_INLINE auto half_of(V x) {
  if constexpr (sizeof(V) > kVectorBytes) {
    struct Halves {
      Vec<Lane<V>, kLanes<V> / 2> of[2];
    };
    return bit_cast<Halves>(x).of[kHalf];
  } else if constexpr (sizeof...(kLane) < kLanes<V> / 2) {
    return half_of<kHalf, V, kLane..., sizeof...(kLane)>(x);
  } else {
    return __builtin_shufflevector(x, x, (kHalf * kLanes<V> / 2 + kLane)...);  // which keeps it out of memory
  }
}

// Lanes of `a` and `b` in turn, from lane kFirst of each on.
template <int kFirst, class V, int... kLane>
TOPROPE_INLINE V zip(V a, V b) {
  if constexpr (sizeof...(kLane) < kLanes<V>) {
    return zip<kFirst, V, kLane..., sizeof...(kLane)>(a, b);
  } else {
    return __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * kLanes<V>)...);
  }
}

// Afterwards the rows, end to end, hold what the columns did. Each round zips the first half of them with the second.
template <class V, int kRows>
TOPROPE_INLINE void transpose(V (&rows)[kRows]) {
  TOPROPE_UNROLL
  for (int round = 0; round < __builtin_ctz(kRows); ++round) {
    V zipped[kRows];
    TOPROPE_UNROLL
    for (int i = 0; i < kRows / 2; ++i) {
      zipped[2 * i] = zip<0>(rows[i], rows[i + kRows / 2]);
      zipped[2 * i + 1] = zip<kLanes<V> / 2>(rows[i], rows[i + kRows / 2]);
    }
    TOPROPE_UNROLL
    for (int i = 0; i < kRows; ++i) rows[i] = zipped[i];
  }
}

// Combines the lanes as a tree.
template <class Combine, class V>
TOPROPE_INLINE Lane<V> fold_lanes(Combine combine, V x) {
  if constexpr (kLanes<V> == 1) {
    return x[0];
  } else if constexpr (kLanes<V> == 2) {
    return combine(Lane<V>{x[0]}, Lane<V>{x[1]});
  } else {
    return fold_lanes(combine, combine(half_of<0>(x), half_of<1>(x)));
  }
}

#endif

// Calls a scalar function on each lane, for what has no vector form.
template <class To, class Function, class V, class... Others>
TOPROPE_INLINE Like<To, V> each_lane(Function function, V first, Others... others) {
  if constexpr (Vector<V>) {
    Like<To, V> result;
    for (int lane = 0; lane < kLanes<V>; ++lane) result[lane] = function(first[lane], others[lane]...);
    return result;
  } else {
    return function(first, others...);
  }
}

}  // namespace toprope::simd
