// Sparse tensors in coordinate form, which are two dense ones: indices and values.
#pragma once

#include <ATen/core/Tensor.h>

namespace toprope::npu {

// A tensor like `model` on the device of these parts, which it shares.
at::Tensor sparse_like(const at::Tensor& model, const at::Tensor& indices, const at::Tensor& values);

}  // namespace toprope::npu
