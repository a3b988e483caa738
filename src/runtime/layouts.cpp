#include "runtime/layouts.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace toprope {

std::string shape_of(const TensorView& view) {
  return fmt::format("[{}]", fmt::join(std::span(view.shape, view.rank), ", "));
}

std::vector<int> by_stride(const TensorView& view) {
  std::vector<int> axes;
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.shape[axis] != 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, [&](int axis) { return std::abs(view.strides[axis]); });
  return axes;
}

bool may_repeat_elements(const TensorView& view) {
  if (view.contiguous) return false;
  int64_t reach = 0;
  for (const int axis : by_stride(view)) {
    if (std::abs(view.strides[axis]) <= reach) return view.elements > 0;
    reach += (view.shape[axis] - 1) * std::abs(view.strides[axis]);
  }
  return false;
}

tile::Gaps gaps_of(const TensorView& view) {
  tile::Gaps gaps{};
  uint64_t reach = view.item_bytes;
  for (const int axis : by_stride(view)) {
    const uint64_t pitch = std::abs(view.strides[axis]) * view.item_bytes;
    if (pitch == 0) continue;
    // Copies of the finer axes keep their gaps in the same places only if they lie whole periods apart, or are told
    // apart by a level of their own.
    const bool is_in_step = !gaps.exist() || pitch % gaps.levels[0].pitch == 0;
    if (pitch > reach || (pitch == reach && !is_in_step)) {
      const bool continues = gaps.exist() && is_in_step && pitch - reach <= gaps.levels[0].pitch - gaps.levels[0].kept;
      if (!continues) {
        std::ranges::copy_backward(std::span(gaps.levels, tile::Gaps::kMostLevels - 1), std::end(gaps.levels));
        gaps.levels[0] = {pitch, reach};
      }
    } else if (!is_in_step) {
      gaps = {};
    }
    reach += (view.shape[axis] - 1) * pitch;
  }
  return gaps;
}

bool may_overlap(const TensorView& a, const TensorView& b) {
  if (a.data + a.span_begin >= b.data + b.span_end || b.data + b.span_begin >= a.data + a.span_end) return false;
  if (a.elements == 0 || b.elements == 0) return false;
  for (int outer = 0; outer < a.rank; ++outer) {
    const int64_t period = a.strides[outer] * a.item_bytes;
    if (period <= 0) continue;
    const auto reach = [&](const TensorView& view) {
      int64_t bytes = view.item_bytes;
      for (int axis = 0; axis < view.rank; ++axis) {
        const int64_t step = view.strides[axis] * view.item_bytes;
        if (step % period != 0) bytes += (view.shape[axis] - 1) * (step < 0 ? period : step);
      }
      return bytes;
    };
    const int64_t gap = ((b.data - a.data) % period + period) % period;
    if (reach(a) <= gap && gap + reach(b) <= period) return false;
  }
  return true;
}

}  // namespace toprope
