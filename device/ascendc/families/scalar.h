// The scalar unit's own reads and writes.
#pragma once

#include "ascendc/model/bounds.h"

extern "C" uint64_t toprope_operand(uint64_t bits, int op);

namespace toprope::ascendc {

// For a scalar that goes into each element of an instruction's result, as any garbage in it then does.
template <class T>
TOPROPE_INLINE T as_operand([[maybe_unused]] Op op, T value) {
#ifdef TOPROPE_CHECKING
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = toprope_operand(bits, static_cast<int>(op));
  __builtin_memcpy(&value, &bits, sizeof value);
#endif
  return value;
}

[[noreturn]] inline TOPROPE_COLD void refuse_element(Call call, Local at, uint32_t bytes) {
  require_other_space(call, at, bytes);
  __builtin_unreachable();
}

template <class T>
TOPROPE_INLINE bool is_element(Local at) {
  return (at.space == Space::Ub) & (at.offset <= kUbBytes - sizeof(T));
}

template <class T>
TOPROPE_INLINE void require_element(Call call, Local at) {
  if (TOPROPE_UNLIKELY(!is_element<T>(at))) refuse_element(call, at, sizeof(T));
}

template <class T>
TOPROPE_INLINE T read_scalar(Call call, Local at) {
  if (T value; TOPROPE_LIKELY(engine::read_at_once(at, is_element<T>(at), value))) return value;
  require_element<T>(call, at);
  TOPROPE_WATCH(instruction(call, LocalRows{Use::Read, at, sizeof(T)}));
  return engine::read<T>(at);
}

template <class T>
TOPROPE_INLINE void write_scalar(Call call, Local at, T value) {
  if (kIsCubeCore && at.space == Space::Ub) return;
  if (TOPROPE_LIKELY(engine::write_at_once(at, is_element<T>(at), value))) return;
  require_element<T>(call, at);
  TOPROPE_WATCH(instruction(call, LocalRows{Use::Write, at, sizeof(T)}));
  engine::write(at, value);
}

template <class T>
TOPROPE_INLINE T read_scalar(Call call, const Global& at, bool is_inside = false) {
  const bool whole = TOPROPE_LIKELY(is_inside) || is_whole(call, {Use::Read, at, sizeof(T)});
  TOPROPE_WATCH(instruction(call, GlobalRows{Use::Read, at, sizeof(T)}));
  return whole ? engine::read<T>(at) : T{};
}

template <class T>
TOPROPE_INLINE void write_scalar(Call call, const Global& at, T value, bool is_inside = false) {
  const bool whole = TOPROPE_LIKELY(is_inside) || is_whole(call, {Use::Write, at, sizeof(T)});
  TOPROPE_WATCH(instruction(call, GlobalRows{Use::Write, at, sizeof(T)}));
  if (whole) engine::write(at, value);
}

}  // namespace toprope::ascendc
