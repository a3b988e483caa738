// The CPU's part of the copy family.
#pragma once

#include "ascendc/families/transfer.h"

namespace toprope::ascendc::engine {

// Repeats the low `period` bytes of the pattern, a power of two.
TOPROPE_INLINE void fill_bytes(char* target, uint32_t bytes, uint64_t pattern, uint32_t period) {
  for (; period < 8; period *= 2) pattern = (pattern & ((1UL << 8 * period) - 1)) | pattern << 8 * period;
  const auto block = bit_cast<Pack<uint8_t, kBlockBytes>>(simd::splat<Pack<uint64_t, kBlockBytes / 8>>(pattern));
  for (uint32_t at = 0; at < bytes; at += kBlockBytes) store(target + at, block, bytes - at);
}

inline TOPROPE_OUTLINE void pad_rows(Transfer transfer, Padding padding) {
  char* row = local(transfer.local);
  for (uint32_t left = transfer.rows; left > 0; --left, row += transfer.local_stride) {
    const uint64_t value = padding.fill == Padding::kValue ? padding.value : load_one<uint64_t>(row);
    fill_bytes(row - padding.before, padding.before, value, padding.element_bytes);
    fill_bytes(row + transfer.bytes, padding.after, value, padding.element_bytes);
  }
}

// These two take plain numbers, for the reason that DenseInRegisters does.
inline TOPROPE_OUTLINE void move_in(uint32_t target, char* source, uint32_t bytes, uint8_t span, const char* end) {
  if (bytes >= kShortestLongRun && launch().is_large)
    forecast({Use::Read, {.address = source, .span = span}, bytes}, end);
  move_run<Direction::In>(ub(target), source, bytes);
}

inline TOPROPE_OUTLINE void move_out(char* target, uint32_t source, uint32_t bytes, uint8_t span) {
  // Lines that have just been read are in the caches, so nothing is saved by writing around them.
  if (bytes >= kShortestLongRun && launch().is_large && core().streams[span % Core::kStreams].last == target) {
    return move_lines<false>(target, ub(source), bytes);
  }
  move_run<Direction::Out>(target, ub(source), bytes);
}

TOPROPE_INLINE bool copy_run_in(Local target, const GlobalRows& source, const char* end) {
  move_in(target.offset, source.at.address, source.bytes, source.at.span, end);
  return true;
}

template <class Lazy>
TOPROPE_INLINE bool copy_run_out(const Global& target, Local source, uint32_t bytes) {
  if (TOPROPE_UNLIKELY(core().state.atomic != Atomic::None)) return false;
  move_out(target.address, source.offset, bytes, target.span);
  return true;
}

}  // namespace toprope::ascendc::engine
