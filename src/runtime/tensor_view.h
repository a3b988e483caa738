// A caller's tensor, borrowed for one launch.
#pragma once

#include <cstdint>

#include "runtime/device.h"
#include "runtime/dtype.h"

namespace toprope {

struct TensorView {
  static constexpr int kMostAxes = 16;

  char* data;  // the first element
  Device device;
  DType dtype;
  bool read_only;
  int npu;  // the index of the npu that `device` stands for, or -1 for a tensor of that device itself
  int item_bytes;
  int rank;
  int64_t shape[kMostAxes];
  int64_t strides[kMostAxes];  // in elements

  // From `data`, the lowest byte of any element and one past the highest. Both are zero for an empty tensor.
  int64_t span_begin;
  int64_t span_end;
  int64_t elements;
  bool contiguous;  // in row-major order with no gaps
  // What the tensor's storage owns below and above the span. Zero until it has been looked for.
  int64_t bytes_before;
  int64_t bytes_after;

  // The storage, measured like the span.
  int64_t storage_begin() const { return span_begin - bytes_before; }
  int64_t storage_end() const { return span_end + bytes_after; }

  // Derives the fields from `span_begin` on from the others.
  void measure() {
    bytes_before = bytes_after = 0;
    span_begin = 0;
    span_end = item_bytes;
    elements = 1;
    contiguous = true;
    for (int axis = rank - 1; axis >= 0; --axis) {
      contiguous &= shape[axis] == 1 || strides[axis] == elements;
      elements *= shape[axis];
      (strides[axis] < 0 ? span_begin : span_end) += (shape[axis] - 1) * strides[axis] * item_bytes;
    }
    if (elements == 0) {
      span_begin = span_end = 0;
      contiguous = true;
    }
  }
};

}  // namespace toprope
