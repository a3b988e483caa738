// What both engines need to know of a copy between global and local memory.
#pragma once

#include "ascendc/model/bounds.h"

namespace toprope::ascendc {

// What surrounds each row that a copy brings in. The two lengths are bytes.
struct Padding {
  enum Fill : uint8_t { kNothing, kFirstElement, kValue };

  uint16_t before = 0;
  uint16_t after = 0;
  uint8_t element_bytes = 1;
  Fill fill = kNothing;
  uint64_t value = 0;
};

// One side of a copy is in global memory, where a last stretch may lie in the slack after its argument.
struct Transfer {
  char* global;
  uint64_t global_stride;
  int64_t room;  // bytes from `global` to the storage's end if the copy runs past it, else negative
  Local local;
  uint32_t local_stride;
  uint32_t rows;
  uint32_t bytes;

  TOPROPE_INLINE Transfer(const GlobalRows& far, const LocalRows& near, bool is_whole)
      : global(far.at.address),
        global_stride(far.stride),
        room(is_whole ? -1 : larger<int64_t>(storage_end(far.at) - far.at.address, 0)),
        local(near.at),
        local_stride(near.stride),
        rows(far.rows),
        bytes(far.bytes) {}

  // Calls move(global, local, rows, bytes) once, or for each row with the bytes that it really has.
  template <class Move>
  TOPROPE_INLINE void in_pieces(bool row_by_row, Move move) const {
    const uint32_t batch = room < 0 && !row_by_row ? rows : 1;
    TOPROPE_NO_UNROLL
    for (uint32_t row = 0; row < rows; row += batch) {
      const int64_t start = row * global_stride;
      const uint32_t present = room < 0 ? bytes : smaller<int64_t>(larger<int64_t>(room - start, 0), bytes);
      move(global + start, engine::local(local + row * local_stride), batch, present);
    }
  }
};

struct CopyOut {
  Handler handler;
  Atomic how;
  Transfer transfer;
};

// Tells the engine where the next copy from this argument will read if it keeps its step. A first copy is taken to
// be followed by its neighbour. `end` bounds the guess.
TOPROPE_INLINE void forecast(const GlobalRows& source, const char* end) {
  Stream& stream = core().streams[source.at.span % Core::kStreams];
  const char* address = source.at.address;
  const int64_t step = address - stream.last;
  const uint64_t extent = source.extent();
  const char* next = address + (step == stream.step && step > 0 ? step : extent);
  stream = {address, step};
  const bool is_gapless = extent == source.rows * source.bytes;
  if (is_gapless && next < end) engine::expect_read(address, next, smaller<uint64_t>(extent, end - next));
}

}  // namespace toprope::ascendc
