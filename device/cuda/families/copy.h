// The GPU's part of the copy family.
#pragma once

#include "ascendc/families/transfer.h"

namespace toprope::ascendc::engine {

inline TOPROPE_OUTLINE void pad_rows(Transfer transfer, Padding padding) {
  const uint32_t around = padding.before + padding.after;
  Team::sync();
  Team::each(transfer.rows * around, [&](uint32_t item) {
    char* row = local(transfer.local + item / around * transfer.local_stride);
    const uint32_t byte = item % around;
    const uint32_t in_element = byte & (padding.element_bytes - 1);
    row[static_cast<int32_t>(byte - padding.before + (byte < padding.before ? 0 : transfer.bytes))] =
        padding.fill == Padding::kValue ? static_cast<char>(padding.value >> 8 * in_element) : row[in_element];
  });
}

// False if the copy has to be described as work after all.
TOPROPE_INLINE bool copy_run_in(Local target, const GlobalRows& source, const char* /*end*/) {
  return start_copy_in({Use::Write, target, source.bytes}, source);
}

template <class Lazy>
struct AlignedCopyOut : CopyOut {
  TOPROPE_INLINE void operator()(Team team) const {
    const Transfer own = transfer;
    __builtin_assume(__isGlobal(own.global));
    team.sweep<16>(
        own.bytes, [&](uint32_t at) { return load<uint32_t, 4>(ub(own.local.offset + at)); },
        [&](uint32_t at, Pack<uint32_t, 4> words, uint32_t /*left*/) { store(own.global + at, words, 4); });
  }
};

template <class Lazy>
TOPROPE_INLINE bool copy_run_out(const Global& target, Local source, uint32_t bytes) {
  const GlobalRows far{Use::Write, target, bytes};
  const LocalRows near{Use::Read, source, bytes};
  const Atomic how = core().state.atomic;
  const Handler atomic_copy = core().state.atomic_copy;
  submit(CopyOut{how == Atomic::None ? handler_of<AlignedCopyOut<Lazy>>() : atomic_copy, how, {far, near, true}}, far,
         near);
  return true;
}

}  // namespace toprope::ascendc::engine
