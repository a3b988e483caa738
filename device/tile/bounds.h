// The memory that a pointer may reach: docs/tile-compiler.md has the rule, and the interpreter, the checker and
// generated code all take it from here.
#pragma once

#include "base/fault.h"
#include "base/traits.h"

namespace toprope::tile {

// What a fault of an access says: each is a place among its notices.
enum Miss : uint8_t { kOutOfRange, kMisaligned, kInGap };

struct Span {
  uint64_t begin;
  uint64_t bytes;

  TOPROPE_INLINE bool holds(int64_t address, uint64_t size) const {
    return (address >= static_cast<int64_t>(begin)) & (address <= static_cast<int64_t>(begin + bytes - size));
  }
  TOPROPE_INLINE int64_t bytes_from(uint64_t address) const {
    return address - begin < bytes ? begin + bytes - address : 0;
  }
  TOPROPE_INLINE bool meets(const Span& other) const {
    return begin < other.begin + other.bytes && other.begin < begin + bytes;
  }
  // The padding that a chip's allocator would leave after it. The null pointer of an empty tensor has none.
  TOPROPE_INLINE Span slack() const { return {begin + bytes, begin != 0 ? uint64_t{kSlackBytes} : 0}; }
};

// One axis of a tile in memory.
struct Steps {
  int64_t bytes;
  int64_t count;
};

// What a strided view leaves out of its span. Offsets are from the span's start.
struct Gaps {
  static constexpr int kMostLevels = 3;

  // The view lies within the first `kept` of every `pitch` bytes. Both are 0 where there is no such level.
  struct Level {
    uint64_t pitch;
    uint64_t kept;
  };

  Level levels[kMostLevels];  // each within the one before

  TOPROPE_INLINE bool exist() const { return levels[0].pitch != 0; }

  // How many bytes lie before the next gap, up to `most`.
  TOPROPE_INLINE int64_t bytes_from(uint64_t offset, int64_t most) const {
    TOPROPE_UNROLL
    for (const Level& level : levels) {
      if (level.pitch == 0) break;
      offset %= level.pitch;
      most = smaller<int64_t>(most, level.kept - offset);
    }
    return larger<int64_t>(most, 0);
  }

  // True only if a tile, whose lowest element is at `offset`, touches no gap.
  template <int kAxes>
  TOPROPE_INLINE bool spare(uint64_t offset, uint64_t size, const Steps (&axes)[kAxes]) const {
    uint64_t strides[kAxes];
    TOPROPE_UNROLL
    for (int axis = 0; axis < kAxes; ++axis) strides[axis] = larger(axes[axis].bytes, -axes[axis].bytes);
    bool spares = true;
    TOPROPE_UNROLL
    for (const Level& level : levels) {
      if (level.pitch == 0) break;
      offset %= level.pitch;
      uint64_t end = offset + size;
      TOPROPE_UNROLL
      for (int axis = 0; axis < kAxes; ++axis) {
        if (strides[axis] >= level.pitch) strides[axis] %= level.pitch;
        end += strides[axis] * (axes[axis].count - 1);
      }
      spares &= end <= level.kept;
    }
    return spares;
  }
};

// A read may go anywhere in an argument's storage, and a write anywhere in its span, from its lowest element to its
// highest.
template <bool kWrites>
struct Reach {
  Span span, storage;

  TOPROPE_INLINE Span gapless() const { return kWrites ? span : storage; }
  TOPROPE_INLINE bool holds(uint64_t address, uint64_t size) const { return gapless().holds(address, size); }
  TOPROPE_INLINE int64_t bytes_from(uint64_t address) const { return gapless().bytes_from(address); }
  // Of a tile that lies within `size` bytes, and has elements of `item` bytes.
  template <int kAxes>
  TOPROPE_INLINE bool holds_tile(uint64_t least, uint64_t size, int /*item*/, const Steps (&/*axes*/)[kAxes]) const {
    return holds(least, size);
  }
};

// The same for a write to a view that may have gaps. Its tests divide, so only launches that need it are built with it.
struct ReachBetweenGaps {
  Span span, storage;
  Gaps gaps;

  TOPROPE_INLINE Span gapless() const { return gaps.exist() ? Span{} : span; }
  TOPROPE_INLINE bool holds(uint64_t address, uint64_t size) const {
    return static_cast<uint64_t>(bytes_from(address)) >= size;
  }
  TOPROPE_INLINE int64_t bytes_from(uint64_t address) const {
    return gaps.bytes_from(address - span.begin, span.bytes_from(address));
  }
  template <int kAxes>
  TOPROPE_INLINE bool holds_tile(uint64_t least, uint64_t size, int item, const Steps (&axes)[kAxes]) const {
    return span.holds(least, size) && gaps.spare(least - span.begin, item, axes);
  }
};

}  // namespace toprope::tile
