#include "sparse.h"

#include <ATen/SparseCsrTensorImpl.h>
#include <c10/core/DeviceGuard.h>

#include "backing.h"
#include "fallback.h"
#include "registration.h"

namespace toprope::npu {
namespace {

template <c10::DispatchKey kCpuKey>
void run_portable_sparse_kernel(const Operator& op, Stack* stack) {
  // A new one gets its empty parts on the current device.
  const auto at = op.schema().argumentIndexWithName("device");
  const c10::OptionalDeviceGuard guard(at ? arguments_of(op, stack)[*at].toOptional<c10::Device>() : std::nullopt);
  op.callBoxedForDispatchKey(kCpuKey, *stack);
}

// These only arrange the parts.
bool is_structural(const Operator& op) {
  const std::string_view name = short_name(op);
  return name.starts_with("_sparse_coo_tensor_with_dims") || is_among(name, {"_coalesced_",
                                                                             "_dimI",
                                                                             "_dimV",
                                                                             "_indices",
                                                                             "_nnz",
                                                                             "_values",
                                                                             "ccol_indices",
                                                                             "clone",
                                                                             "col_indices",
                                                                             "copy_",
                                                                             "copy_sparse_to_sparse_",
                                                                             "crow_indices",
                                                                             "dense_dim",
                                                                             "empty",
                                                                             "empty_like",
                                                                             "indices",
                                                                             "is_coalesced",
                                                                             "resize_",
                                                                             "resize_as_sparse_",
                                                                             "row_indices",
                                                                             "select",
                                                                             "sparse_dim",
                                                                             "sparse_resize_",
                                                                             "sparse_resize_and_clear_",
                                                                             "values",
                                                                             "zero_"});
}

template <c10::DispatchKey kCpuKey>
void register_layout(c10::DispatchKey npu_key, c10::DispatchKey gpu_key) {
  torch::Library& aten = library("aten", npu_key);
  for (const Operator& op : aten_operators_with(is_on_gpu() ? gpu_key : kCpuKey)) {
    aten.impl(toString(op.operator_name()).c_str(),
              is_structural(op) ? boxed<run_portable_sparse_kernel<kCpuKey>>() : boxed<run_on_backing>());
  }
}

at::SparseCsrTensorImpl& compressed(const at::Tensor& tensor) {
  return *static_cast<at::SparseCsrTensorImpl*>(tensor.unsafeGetTensorImpl());
}

}  // namespace

bool is_sparse(const at::Tensor& tensor) {
  return tensor.is_sparse() || tensor.unsafeGetTensorImpl()->is_sparse_compressed();
}

at::Tensor map_parts(const at::Tensor& model, c10::function_ref<at::Tensor(const at::Tensor&)> change) {
  if (model.is_sparse()) {
    static const Operator make = find_operator("aten::_sparse_coo_tensor_with_dims_and_tensors");
    const at::Tensor values = change(model._values());
    return call(make, {model.sparse_dim(), model.dense_dim(), model.sizes(), change(model._indices()), values,
                       values.scalar_type(), c10::kSparse, values.device(), false, model.is_coalesced()})[0]
        .toTensor();
  }
  static const Operator make = find_operator("aten::_sparse_compressed_tensor_unsafe");
  const at::SparseCsrTensorImpl& parts = compressed(model);
  const at::Tensor values = change(parts.values());
  return call(make, {change(parts.compressed_indices()), change(parts.plain_indices()), values, model.sizes(),
                     values.scalar_type(), model.layout(), values.device(), false})[0]
      .toTensor();
}

void assign_sparse(const at::Tensor& target, const at::Tensor& source) {
  if (target.is_sparse()) {
    target.copy_(source);
    return;
  }
  // `copy_` would insist on the same number of elements.
  const at::SparseCsrTensorImpl& parts = compressed(source);
  compressed(target).set_member_tensors(parts.compressed_indices(), parts.plain_indices(), parts.values(),
                                        source.sizes());
}

void register_sparse() {
  using enum c10::DispatchKey;
  register_layout<SparseCPU>(SparsePrivateUse1, SparseCUDA);
  register_layout<SparseCsrCPU>(SparseCsrPrivateUse1, SparseCsrCUDA);
}

}  // namespace toprope::npu
