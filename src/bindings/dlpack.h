// The layouts of DLPack 1.x that Toprope reads. nanobind supplies the tensor's own.
#pragma once

#include <nanobind/ndarray.h>

#include "runtime/dtype.h"

namespace toprope::dlpack {

using Tensor = nanobind::dlpack::dltensor;

enum DeviceType : int32_t { kCpu = 1, kCuda = 2, kCudaHost = 3, kCudaManaged = 13 };

struct Version {
  uint32_t major;
  uint32_t minor;
};

// In a capsule named "dltensor_versioned". One named "dltensor" starts with the Tensor.
struct VersionedTensor {
  static constexpr uint64_t kReadOnly = 1;
  static constexpr uint64_t kCopied = 2;

  Version version;
  void* manager;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  Tensor tensor;
};

// A type's __dlpack_c_exchange_api__. Functions return 0, or set a Python error.
struct ExchangeApi {
  Version version;
  const ExchangeApi* older;
  void* allocate;
  void* managed_from_object;
  void* managed_to_object;
  int (*borrow)(void* object, Tensor* out);  // may be null
  int (*current_stream)(int32_t device_type, int32_t device_id, void** out);
};

inline DType dtype_of(nanobind::dlpack::dtype type) {
  using enum DType;
  constexpr DType kByCodeAndSize[][4] = {{Int8, Int16, Int32, Int64},
                                         {UInt8, UInt16, UInt32, UInt64},
                                         {Other, Float16, Float32, Float64},
                                         {Other, Other, Other, Other},
                                         {Other, BFloat16, Other, Other}};
  if (type.lanes != 1 || type.bits < 8 || type.bits > 64) return Other;
  if (type.code < 5) return kByCodeAndSize[type.code][__builtin_ctz(type.bits / 8)];
  return type.code == 6 ? Bool : type.code == 10 ? Float8E4M3 : type.code == 12 ? Float8E5M2 : Other;
}

}  // namespace toprope::dlpack
