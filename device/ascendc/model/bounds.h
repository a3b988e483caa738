// Keeps accesses inside local memory and inside the arguments that they derive from.
#pragma once

#include "ascendc/model/engine.h"

namespace toprope::ascendc {

// Whether `address` lies shortly after an address that the first part of this memory holds. Among a launch's own
// parameters, the pointers that have spans do not count. Sizes look like low addresses, so one of those counts only
// above `floor`.
inline TOPROPE_COLD bool follows_address_in(const char* memory, uint64_t bytes, const char* address, uint64_t floor,
                                            const Launch* owner = nullptr) {
  constexpr uint64_t kMostSearched = 64 << 10;
  constexpr uint64_t kLargestTensor = 1UL << 36;
  if (reinterpret_cast<uintptr_t>(memory) % 8 != 0) return false;
  uint32_t span = 0;
  for (uint64_t at = 0; at + 8 <= smaller(bytes, kMostSearched); at += 8) {
    if (owner != nullptr && span < owner->span_count && owner->spans[span].parameter_at == at) {
      ++span;
      continue;
    }
    const auto word = *reinterpret_cast<const uint64_t*>(memory + at);
    const auto target = reinterpret_cast<uint64_t>(address);
    if (word > kLargestTensor ? target - word < kLargestTensor : word > floor && word <= target && target >> 32 == 0) {
      return true;
    }
  }
  return false;
}

// The span that an address derives from: one that holds it, or else the nearest. An address that was read from a
// table of pointers has none.
inline TOPROPE_OUTLINE uint8_t span_of(const char* address) {
  const Launch& launch = engine::launch();
  constexpr int64_t kSpans = Launch::kMostSpans;
  int64_t highest = kLowest<int64_t>;
  TOPROPE_NO_UNROLL
  for (uint32_t i = Squad::rank(); i < launch.span_count; i += Squad::kSize) {
    const Span& span = launch.spans[i];
    const int64_t room = address < span.begin ? address - span.begin : span.begin + span.bytes - address;
    // Of two views of one tensor, the writable one, and then the first.
    const int64_t score = 2 * larger(room, kLowest<int64_t> / (4 * kSpans)) + (span.read_only ? 0 : 1);
    highest = larger(highest, score * kSpans + (kSpans - 1 - i));
  }
  highest = Squad::combine([](int64_t a, int64_t b) { return larger(a, b); }, highest);
  const uint8_t best = launch.span_count == 0 ? Global::kNoSpan : ~highest & (kSpans - 1);
  if (highest >= 0) return best;
  uint64_t floor = engine::lowest_address();
  TOPROPE_NO_UNROLL
  for (uint32_t i = 0; i < launch.span_count; ++i) {
    const Span& span = launch.spans[i];
    if (span.begin < address) floor = larger(floor, reinterpret_cast<uint64_t>(span.begin));
  }
  if (follows_address_in(launch.data, launch.parameter_bytes, address, floor, &launch)) return Global::kNoSpan;
  TOPROPE_NO_UNROLL
  for (uint32_t i = 0; i < launch.span_count; ++i) {
    const Span& span = launch.spans[i];
    if (span.may_hold_addresses && follows_address_in(span.begin, span.bytes, address, floor)) return Global::kNoSpan;
  }
  return best;
}

TOPROPE_INLINE Global locate(const void* pointer) {
  char* address = static_cast<char*>(const_cast<void*>(pointer));
  const uint8_t index = span_of(address);
  if (index == Global::kNoSpan) return {address, reinterpret_cast<char*>(engine::lowest_address()), kHighest<int64_t>};
  const Span& span = engine::launch().spans[index];
  return {address, span.begin, span.bytes, index, span.read_only};
}

// Returns only if the access stays within the slack after its argument.
inline TOPROPE_COLD void require_slack(Call call, const char* address, uint8_t index, uint64_t extent, Use use) {
  if (index == Global::kNoSpan ||
      reinterpret_cast<uint64_t>(address) < smaller<uint64_t>(engine::lowest_address(), 64 << 20)) {
    fail(Rule::OutOfBounds, call,
         "the address is null or was never set; the argument may be None, or SetGlobalBuffer may be missing");
  }
  const Span& span = engine::launch().spans[index];
  if (use != Use::Read && span.read_only) fail(Rule::OutOfBounds, call, "argument {} is read-only", span.argument + 1);
  const int64_t first = address - span.begin;
  if (first >= 0 && extent <= span.bytes + kSlackBytes && first + extent <= span.bytes + kSlackBytes) return;
  fail(Rule::OutOfBounds, call, "bytes {} to {} are out of bounds; argument {} has {} bytes", first, first + extent,
       span.argument + 1, span.bytes);
}

// False if the access runs into the slack, where it has to be cut short.
TOPROPE_INLINE bool is_whole(Call call, const GlobalRows& access) {
  const Global& at = access.at;
  if (TOPROPE_LIKELY(at.allows(access.use, access.extent()))) return true;
  require_slack(call, at.address, at.span, access.extent(), access.use);
  return false;
}

TOPROPE_INLINE Family family_of(Op op) {
  static constexpr Family kFamilies[] = {
  // clang-format off
#define TOPROPE_MAP(...) Family::Map,
#define TOPROPE_INSTRUCTION(name, family, ...) Family::family,
#include "ascendc/instructions.def"
      // clang-format on
  };
  return kFamilies[static_cast<int>(op)];
}

inline TOPROPE_COLD void require_other_space(Call call, Local at, uint64_t extent) {
  const Family family = family_of(call.op);
  const bool is_dump = call.op == Op::DumpTensor || call.op == Op::DumpAccChkPoint;
  if (at.space != Space::Ub && family != Family::Copy && family != Family::Matrix && !is_dump) {
    fail(Rule::ChipLimit, call, "its tensors must be in the UB (VECIN, VECOUT or VECCALC)");
  }
  if (at.offset + extent <= capacity(at.space)) return;
  if (at.offset / kUnsetOffset == 1)
    fail(Rule::OutOfBounds, call, "a LocalTensor was used before it was given any memory");
  fail(Rule::UbOverflow, call,
       at.space == Space::Ub ? "bytes {} to {} are out of bounds; the UB has {} bytes"
                             : "bytes {} to {} are out of bounds; that local memory has {} bytes",
       at.offset, at.offset + extent, capacity(at.space));
}

template <class Access>
TOPROPE_INLINE void require_inside(Call call, const Access& access) {
  if constexpr (!kSame<Access, GlobalRows>) {
    const uint64_t extent = access.extent();
    if (TOPROPE_UNLIKELY(access.at.space != Space::Ub || access.at.offset + extent > kUbBytes)) {
      require_other_space(call, access.at, extent);
    }
  }
}

// Whether an instruction that plainly breaks no rule may run without execute().
#ifdef TOPROPE_CHECKING
inline constexpr bool kTakesShortWays = false;
#else
inline constexpr bool kTakesShortWays = !kIsCubeCore;
#endif

TOPROPE_INLINE bool lies_in_ub(const LocalRows& access) {
  return access.at.space == Space::Ub && access.at.offset + access.extent() <= kUbBytes;
}

template <class Access>
TOPROPE_INLINE bool is_in_ub(const Access& access) {
  if constexpr (!kSame<Access, GlobalRows>) return access.at.space == Space::Ub;
  return false;
}

// Every instruction goes through here, with all that it touches. Global accesses have passed is_whole().
template <class Work, class... Accesses>
TOPROPE_INLINE void execute(Call call, const Work& work, const Accesses&... accesses) {
  // A cube core has no UB, and passes over what is meant for the vector cores.
  if constexpr (kIsCubeCore) {
    if ((is_in_ub(accesses) || ...)) return;
  }
  (require_inside(call, accesses), ...);
  TOPROPE_WATCH(instruction(call, accesses...));
  engine::submit(work, accesses...);
}

}  // namespace toprope::ascendc
