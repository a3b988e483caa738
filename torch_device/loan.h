// Lends npu tensors to one operator of the backing, as tensors of its own over the same bytes.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <c10/util/SmallVector.h>

#include "backing.h"

namespace toprope::npu {

// While it lives, operators go straight to their kernels: autograd and autocast have seen the npu's call already.
class OnBacking {
  c10::impl::ExcludeDispatchKeyGuard excluded_{c10::autograd_dispatch_keyset_with_ADInplaceOrView |
                                               c10::autocast_dispatch_keyset};
};

inline bool is_npu(const at::Tensor& tensor) { return tensor.defined() && tensor.is_privateuseone(); }

// False for a sparse tensor, and for a wrapper such as torch.compile's and torch.func's.
inline bool has_own_memory(const c10::TensorImpl& tensor) {
  const c10::DispatchKeySet wrappers({c10::DispatchKey::Functionalize, c10::DispatchKey::FuncTorchGradWrapper});
  return tensor.has_storage() && !tensor.key_set().has_any(wrappers) && !tensor.has_symbolic_sizes_strides() &&
         tensor.storage().device_type() != c10::kMeta;
}

// It has no elements until it is given a shape.
at::Tensor tensor_on(c10::Storage storage, c10::DispatchKey key, caffe2::TypeMeta dtype);

class Loan {
 public:
  // Tensors that are one, or share a storage, still do as the backing sees them.
  at::Tensor lend(const at::Tensor& tensor, bool is_written);

  // Gives the written tensors the shapes and the memory that the operator left them with.
  void settle();

  // A result as the caller sees it: a lent tensor itself, a view of one, or a new tensor on `device`.
  at::Tensor take(const at::Tensor& result, c10::Device device);

 private:
  struct LentTensor {
    at::Tensor own, lent;
    bool is_written;
  };

  struct LentStorage {
    c10::Storage own, lent;
  };

  c10::Storage lend(const c10::Storage& storage);
  c10::Storage take(const c10::Storage& storage, c10::Device device);
  at::Tensor take_sparse(const at::Tensor& tensor, c10::Device device);

  c10::SmallVector<LentTensor, 6> tensors_;
  c10::SmallVector<LentStorage, 6> storages_;
};

}  // namespace toprope::npu
