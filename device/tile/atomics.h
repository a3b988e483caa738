// Atomic updates of one element of the caller's memory. Each returns the old value, or 0 where there is no element.
#pragma once

#include "tile/access.h"

namespace toprope::tile {

template <class T, class Access>
TOPROPE_INLINE bool admits_atomic(uint64_t address, Access access) {
  if (TOPROPE_LIKELY(access.holds(address, sizeof(T)) && address % sizeof(T) == 0)) return true;
  miss_out_of_line(address, kLogSize<T>, access);
  return false;
}

template <class T>
TOPROPE_INLINE bool same_bits(T a, Exactly<T> b) {
  return bit_cast<Unsigned<sizeof(T)>>(a) == bit_cast<Unsigned<sizeof(T)>>(b);
}

// Replaces the element by change(element).
template <class T, class Access, class Change>
TOPROPE_INLINE T atomic_update(uint64_t address, Access access, Change change) {
  using Bits = Unsigned<sizeof(T)>;
  if (!admits_atomic<T>(address, access)) return 0;
#if TOPROPE_CUDA
  // The hardware swaps whole words.
  using Word = Choose<sizeof(T) == 8, unsigned long long, unsigned>;
  auto* word = reinterpret_cast<Word*>(memory_at(address - address % sizeof(Word)));
  const int shift = 8 * (address % sizeof(Word));
  for (Word seen = *static_cast<volatile Word*>(word);;) {
    const auto old = static_cast<Bits>(seen >> shift);
    const Word difference = old ^ bit_cast<Bits>(T{change(bit_cast<T>(old))}), expected = seen;
    seen = atomicCAS(word, expected, expected ^ difference << shift);
    if (seen == expected) return bit_cast<T>(old);
  }
#else
  auto* bits = reinterpret_cast<Bits*>(address);
  Bits old = __atomic_load_n(bits, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(bits, &old, bit_cast<Bits>(T{change(bit_cast<T>(old))}), true, __ATOMIC_ACQ_REL,
                                      __ATOMIC_RELAXED)) {
  }
  return bit_cast<T>(old);
#endif
}

// For integers and floats of 4 or 8 bytes.
template <class T, class Access>
TOPROPE_INLINE T atomic_add(uint64_t address, Access access, T amount) {
#if TOPROPE_CUDA
  using Native = Choose<kIsInteger<T> && sizeof(T) == 8, unsigned long long, T>;
  return admits_atomic<T>(address, access) ? atomicAdd(reinterpret_cast<Native*>(memory_at(address)), Native(amount))
                                           : 0;
#else
  return atomic_update<T>(address, access, [=](T old) { return old + amount; });
#endif
}

template <class T, class Access>
TOPROPE_INLINE T load_volatile(uint64_t address, Access access) {
  return admits_atomic<T>(address, access) ? *reinterpret_cast<volatile T*>(memory_at(address)) : 0;
}

}  // namespace toprope::tile
