#include "loan.h"

#include "memory.h"
#include "sparse.h"

namespace toprope::npu {
namespace {

void copy_layout(const at::Tensor& source, const at::Tensor& target) {
  c10::TensorImpl& impl = *target.unsafeGetTensorImpl();
  impl.set_sizes_and_strides(source.sizes(), source.strides(), source.storage_offset());
  impl._set_conj(source.is_conj());
  impl._set_neg(source.is_neg());
}

at::Tensor laid_out_like(const at::Tensor& model, c10::Storage storage, c10::DispatchKey key) {
  at::Tensor tensor = tensor_on(std::move(storage), key, model.dtype());
  copy_layout(model, tensor);
  return tensor;
}

void release_lender(void* storage) { c10::raw::intrusive_ptr::decref(static_cast<c10::StorageImpl*>(storage)); }

}  // namespace

at::Tensor tensor_on(c10::Storage storage, c10::DispatchKey key, caffe2::TypeMeta dtype) {
  return at::detail::make_tensor<c10::TensorImpl>(std::move(storage), c10::DispatchKeySet(key), dtype);
}

c10::Storage Loan::lend(const c10::Storage& storage) {
  for (const auto& [own, lent] : storages_) {
    if (own.is_alias_of(storage)) return lent;
  }
  // It keeps the lender alive, since a kernel may keep its arguments.
  c10::DataPtr memory(storage.mutable_data(), c10::Storage(storage).unsafeReleaseStorageImpl(), release_lender,
                      backing());
  c10::Storage lent(c10::Storage::use_byte_size_t(), storage.nbytes(), std::move(memory), backing_allocator(),
                    storage.resizable());
  storages_.push_back({storage, lent});
  return lent;
}

at::Tensor Loan::lend(const at::Tensor& tensor, bool is_written) {
  for (LentTensor& known : tensors_) {
    if (!known.own.is_same(tensor)) continue;
    known.is_written |= is_written;
    return known.lent;
  }
  at::Tensor lent = is_sparse(tensor) ? map_parts(tensor, [&](const at::Tensor& part) { return lend(part, false); })
                                      : laid_out_like(tensor, lend(tensor.storage()), backing_key());
  lent._set_zero(tensor._is_zerotensor());
  tensors_.push_back({tensor, lent, is_written});
  return lent;
}

void Loan::settle() {
  for (const auto& [own, lent] : storages_) {
    if (lent.data_ptr().get_deleter() == release_lender) continue;
    own.set_data_ptr_noswap(adopt(lent, own.device()));
    own.set_nbytes(lent.nbytes());
  }
  for (const auto& [own, lent, is_written] : tensors_) {
    if (!is_written) continue;
    if (is_sparse(own)) {
      assign_sparse(own, take_sparse(lent, own.device()));
      continue;
    }
    c10::Storage storage = take(lent.storage(), own.device());
    if (!storage.is_alias_of(own.storage())) own.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
    if (own.sizes() != lent.sizes() || own.strides() != lent.strides() ||
        own.storage_offset() != lent.storage_offset() || own.is_conj() != lent.is_conj()) {
      copy_layout(lent, own);
    }
  }
}

c10::Storage Loan::take(const c10::Storage& storage, c10::Device device) {
  for (const auto& [own, lent] : storages_) {
    if (lent.is_alias_of(storage)) return own;
  }
  c10::Storage own(c10::Storage::use_byte_size_t(), storage.nbytes(), adopt(storage, device), npu_allocator(), true);
  storages_.push_back({own, storage});
  return own;
}

at::Tensor Loan::take_sparse(const at::Tensor& tensor, c10::Device device) {
  return map_parts(tensor, [&](const at::Tensor& part) { return take(part, device); });
}

at::Tensor Loan::take(const at::Tensor& result, c10::Device device) {
  // A GPU's operator leaves some small results on the host.
  if (!result.defined() || result.device().type() != backing().type()) return result;
  for (const LentTensor& known : tensors_) {
    if (known.lent.is_same(result)) return known.own;
  }
  if (is_sparse(result)) return take_sparse(result, device);
  TORCH_CHECK_NOT_IMPLEMENTED(result.layout() == c10::kStrided && !result.is_quantized() && !result.is_nested(),
                              "the npu has only dense and sparse tensors, and this result has the keys ",
                              result.key_set());
  return laid_out_like(result, take(result.storage(), device), c10::DispatchKey::PrivateUse1);
}

}  // namespace toprope::npu
