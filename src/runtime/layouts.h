// How the elements of tensors lie in memory.
#pragma once

#include <string>
#include <vector>

#include "runtime/tensor_view.h"
#include "tile/bounds.h"

namespace toprope {

// Such as "[2, 3]".
std::string shape_of(const TensorView& view);

// The axes by rising stride, without those of one element.
std::vector<int> by_stride(const TensorView& view);

// Whether two positions may be one element, as in an expanded tensor.
bool may_repeat_elements(const TensorView& view);

// Where axes interleave, or more than Gaps::kMostLevels leave gaps, the finer gaps count as part of the view.
tile::Gaps gaps_of(const TensorView& view);

// Slices of one buffer, such as its left and right halves, interleave without sharing an element.
bool may_overlap(const TensorView& a, const TensorView& b);

}  // namespace toprope
