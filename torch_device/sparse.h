// Sparse tensors, which are made of dense ones: the values, and one or two of indices.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

namespace toprope::npu {

// In coordinate or compressed form.
bool is_sparse(const at::Tensor& tensor);

// A tensor like `model` that shares `change(part)` for each of its parts, and is on their device.
at::Tensor map_parts(const at::Tensor& model, c10::function_ref<at::Tensor(const at::Tensor&)> change);

// Gives `target` the shape and the elements of `source`.
void assign_sparse(const at::Tensor& target, const at::Tensor& source);

}  // namespace toprope::npu
