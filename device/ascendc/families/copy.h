// The copy family: rows of bytes between global and local memory, and within local memory.
//
// The functions are templates so that a GPU build holds only the work that its kernel uses.
#pragma once

#include "ascendc/families/reduce.h"
#include "ascendc/families/transfer.h"
#include TOPROPE_BY_ENGINE("cpu/families/copy.h", "cuda/families/copy.h")

namespace toprope::ascendc {

using engine::Direction;

// Rows that follow each other on both sides are one row.
template <class A, class B>
TOPROPE_INLINE void join_rows(A& target, B& source) {
  if (target.stride != source.bytes || source.stride != source.bytes) return;
  target.bytes = source.bytes *= source.rows;
  target.rows = source.rows = 1;
  target.stride = source.stride = 0;
}

// The length of a copy that is one run of bytes on both sides and breaks no rule; else 0. Such copies take a short way
// that is inlined, since describing a small one costs more than making it.
TOPROPE_INLINE uint32_t plain_length(const LocalRows& near, const GlobalRows& far) {
  const uint64_t bytes = far.rows * far.bytes;
  const bool is_one_run =
      (near.bytes == far.bytes) & ((far.rows == 1) | ((near.stride == far.bytes) & (far.stride == far.bytes)));
  const bool is_inside =
      (near.at.space == Space::Ub) & (near.at.offset + bytes <= kUbBytes) & far.at.allows(far.use, bytes);
  return kTakesShortWays && is_one_run && is_inside ? bytes : 0;
}

// `target` takes in the padding; `end` is that of the tensor which the source belongs to.
template <class Lazy = void>
TOPROPE_OUTLINE void copy_rows_in(Call call, LocalRows target, GlobalRows source, const char* end, Padding padding) {
  if (source.rows == 0 || source.bytes == 0) return;
  TOPROPE_WATCH(copy_rows(call, source.rows));
  const bool is_padded = padding.before + padding.after != 0;
  if (!is_padded) join_rows(target, source);
  const bool whole = is_whole(call, source);
  require_inside(call, target);
  if (!whole || is_padded || !engine::start_copy_in(target, source)) {
    Transfer transfer(source, target, whole);
    transfer.local.offset += padding.before;
    const auto work = [transfer, padding, is_padded](Team team) {
      transfer.in_pieces(false, [&](const char* from, char* to, uint32_t rows, uint32_t bytes) TOPROPE_ALWAYS {
        engine::move_rows<Direction::In>(team, to, transfer.local_stride, from, transfer.global_stride, rows, bytes);
        TOPROPE_NO_UNROLL
        for (uint32_t at = bytes + team.rank(); at < transfer.bytes; at += Team::kSize) to[at] = 0;
      });
      if (is_padded && padding.fill != Padding::kNothing) engine::pad_rows(transfer, padding);
    };
    TOPROPE_WATCH(pads(padding.before, padding.after, padding.fill == Padding::kNothing));
    execute(call, work, target, source);
    forecast(source, end);
  }
}

template <class Lazy = void>
TOPROPE_INLINE void copy_in(Call call, const LocalRows& target, const GlobalRows& source, const char* end,
                            Padding padding = {}) {
  const GlobalRows run{Use::Read, source.at, plain_length(target, source)};
  if (TOPROPE_LIKELY(run.bytes != 0 && engine::copy_run_in(target.at, run, end))) return;
  copy_rows_in<Lazy>(call, target, source, end, padding);
}

template <class Lazy>
struct PlainCopyOut : CopyOut {
  TOPROPE_INLINE void operator()(Team team) const {
    const Transfer transfer = this->transfer;
    transfer.in_pieces(false, [&](char* to, const char* from, uint32_t rows, uint32_t bytes) TOPROPE_ALWAYS {
      engine::move_rows<Direction::Out>(team, to, transfer.global_stride, from, transfer.local_stride, rows, bytes);
    });
  }
};

template <class T>
struct AtomicCopyOut : CopyOut {
  TOPROPE_INLINE void operator()(Team team) const {
    transfer.in_pieces(true, [&](char* to, const char* from, uint32_t /*rows*/, uint32_t bytes) TOPROPE_ALWAYS {
      if (how == Atomic::Add) engine::combine_atomically<T>(team, to, from, bytes / sizeof(T), Sum{});
      if (how == Atomic::Max) engine::combine_atomically<T>(team, to, from, bytes / sizeof(T), Largest{});
      if (how == Atomic::Min) engine::combine_atomically<T>(team, to, from, bytes / sizeof(T), Smallest{});
    });
  }
};

template <class Lazy = void>
TOPROPE_OUTLINE void copy_rows_out(Call call, GlobalRows target, LocalRows source) {
  if (source.rows == 0 || source.bytes == 0) return;
  TOPROPE_WATCH(copy_rows(call, source.rows));
  join_rows(target, source);
  const Atomic how = core().state.atomic;
  if (how != Atomic::None) {
    target.use = Use::Update;
    const uint32_t element_bytes = core().state.atomic_bytes;
    if (((reinterpret_cast<uintptr_t>(target.at.address) | target.stride) & (element_bytes - 1)) != 0) {
      fail(Rule::Misaligned, call, "an atomic copy's address and gaps must be multiples of its element size, {} bytes",
           element_bytes);
    }
  }
  const Handler handler = how == Atomic::None ? engine::handler_of<PlainCopyOut<Lazy>>() : core().state.atomic_copy;
  execute(call, CopyOut{handler, how, {target, source, is_whole(call, target)}}, target, source);
}

template <class Lazy = void>
TOPROPE_INLINE void copy_out(Call call, const GlobalRows& target, const LocalRows& source) {
  const uint32_t bytes = plain_length(source, target);
  const auto alignment =
      static_cast<uint32_t>(reinterpret_cast<uintptr_t>(target.at.address) | source.at.offset | bytes);
  const bool is_plain = (bytes != 0) & (alignment % engine::kPackAlignment == 0);
  if (TOPROPE_LIKELY(is_plain && engine::copy_run_out<Lazy>(target.at, source.at, bytes))) return;
  copy_rows_out<Lazy>(call, target, source);
}

template <class Lazy = void>
TOPROPE_OUTLINE void copy_within(Call call, LocalRows target, LocalRows source) {
  if (source.rows == 0 || source.bytes == 0) return;
  TOPROPE_WATCH(copy_rows(call, source.rows));
  join_rows(target, source);
  const auto work = [target, source](Team team) {
    engine::move_rows<Direction::Within>(team, engine::local(target.at), target.stride, engine::local(source.at),
                                         source.stride, source.rows, source.bytes);
  };
  execute(call, work, target, source);
}

}  // namespace toprope::ascendc
