#include "sparse.h"

#include <c10/core/DeviceGuard.h>

#include "backing.h"
#include "fallback.h"
#include "registration.h"

namespace toprope::npu {
namespace {

void run_portable_sparse_kernel(const Operator& op, Stack* stack) {
  // A new one gets its empty parts on the current device.
  const auto at = op.schema().argumentIndexWithName("device");
  const c10::OptionalDeviceGuard guard(at ? arguments_of(op, stack)[*at].toOptional<c10::Device>() : std::nullopt);
  op.callBoxedForDispatchKey(c10::DispatchKey::SparseCPU, *stack);
}

// These only arrange the two parts.
bool is_structural(const Operator& op) {
  const std::string_view name = short_name(op);
  return name.starts_with("_sparse_coo_tensor_with_dims") ||
         is_among(name, {"_coalesced_", "_dimI",          "_dimV",
                         "_indices",    "_nnz",           "_values",
                         "clone",       "copy_",          "copy_sparse_to_sparse_",
                         "dense_dim",   "empty",          "empty_like",
                         "indices",     "is_coalesced",   "resize_as_sparse_",
                         "sparse_dim",  "sparse_resize_", "sparse_resize_and_clear_",
                         "values",      "zero_"});
}

}  // namespace

at::Tensor sparse_like(const at::Tensor& model, const at::Tensor& indices, const at::Tensor& values) {
  static const Operator make = find_operator("aten::_sparse_coo_tensor_with_dims_and_tensors");
  return call(make, {model.sparse_dim(), model.dense_dim(), model.sizes(), indices, values, values.scalar_type(),
                     c10::kSparse, values.device(), false, model.is_coalesced()})[0]
      .toTensor();
}

void register_sparse() {
  torch::Library& aten = library("aten", c10::DispatchKey::SparsePrivateUse1);
  for (const Operator& op :
       aten_operators_with(is_on_gpu() ? c10::DispatchKey::SparseCUDA : c10::DispatchKey::SparseCPU)) {
    aten.impl(toString(op.operator_name()).c_str(),
              is_structural(op) ? boxed<run_portable_sparse_kernel>() : boxed<run_on_backing>());
  }
}

}  // namespace toprope::npu
