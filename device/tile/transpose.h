// Transposes a tile in memory on the CPU, a square of vectors at a time.
#pragma once

#include "tile/lanes.h"

namespace toprope::tile {

// The source has `rows` rows of `columns`. Rows of both tiles are padded to whole groups of kLanes.
template <int kLanes, class T>
TOPROPE_OUTLINE void transpose(T* target, int target_pitch, const T* source, int source_pitch, int rows, int columns) {
  constexpr int kSide = smaller<int>(kLanes, simd::kVectorBytes / sizeof(T));
  using V = Lanes<T, kSide>;
  for (int row = 0; row < rows; row += kSide) {
    for (int column = 0; column < columns; column += kSide) {
      V square[kSide];
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i) square[i] = read<V>(source + smaller(row + i, rows - 1) * source_pitch + column);
      simd::transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i) {
        if (column + i < columns) write(target + (column + i) * target_pitch + row, square[i]);
      }
    }
  }
}

}  // namespace toprope::tile
