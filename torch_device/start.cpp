// Makes "npu" torch's PrivateUse1 device.
#include <ATen/detail/PrivateUse1HooksInterface.h>

#include "fallback.h"
#include "generator.h"
#include "loan.h"
#include "memory.h"
#include "registration.h"
#include "streams.h"

namespace toprope::npu {
namespace {

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex /*device*/) const override { return true; }

  c10::DeviceIndex deviceCount() const override { return kDeviceCount; }
  c10::DeviceIndex getCurrentDevice() const override { return current_device().index(); }
  void setCurrentDevice(c10::DeviceIndex device) const override { exchangeDevice(device); }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex device) const override { return exchangeDevice(device); }

  c10::DeviceIndex exchangeDevice(c10::DeviceIndex device) const override {
    return c10::impl::getDeviceGuardImpl(kNpu)->exchangeDevice({kNpu, device}).index();
  }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex device) const override { return default_generator(device); }
  at::Generator getNewGenerator(c10::DeviceIndex device) const override { return new_generator(device); }

  c10::Allocator* getPinnedMemoryAllocator() const override { return pinned_allocator(); }
  bool isPinnedPtr(const void* address) const override { return is_pinned(address); }

  c10::Device getDeviceFromPtr(void* address) const override {
    Memory memory{};
    TORCH_CHECK(find_allocation(address, memory), "the address ", address, " is in no npu allocation");
    return {kNpu, static_cast<c10::DeviceIndex>(memory.device)};
  }

  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
    resize_storage(storage, bytes);
  }
};

int dlpack_code(c10::ScalarType dtype) {
  if (c10::isIntegralType(dtype, false)) return c10::isSignedType(dtype) ? 0 : 1;
  if (dtype == c10::kHalf || dtype == c10::kFloat || dtype == c10::kDouble) return 2;
  if (dtype == c10::kBFloat16) return 4;
  if (dtype == c10::kBool) return 6;
  return dtype == c10::kFloat8_e4m3fn ? 10 : dtype == c10::kFloat8_e5m2 ? 12 : 3;
}

bool describe(void* tensor, TensorFacts& facts) {
  c10::TensorImpl& impl = *static_cast<c10::TensorImpl*>(tensor);
  if (!impl.is_privateuseone() || !has_own_memory(impl)) return false;
  const c10::Storage& storage = impl.storage();
  char* begin = static_cast<char*>(storage.mutable_data());
  const auto item_bytes = static_cast<int>(impl.itemsize());
  facts = {.storage = {begin, static_cast<int64_t>(storage.nbytes()), impl.device().index()},
           .data = begin == nullptr ? nullptr : begin + impl.storage_offset() * item_bytes,
           .rank = static_cast<int>(impl.dim()),
           .shape = impl.sizes().data(),
           .strides = impl.strides().data(),
           .type_code = dlpack_code(impl.dtype().toScalarType()),
           .item_bytes = item_bytes,
           .is_lazy = impl.is_neg() || impl.is_conj()};
  return true;
}

void get_default_generator(const Operator& /*op*/, Stack* stack) {
  stack->back() = default_generator(static_cast<c10::DeviceIndex>(stack->back().toInt()));
}

}  // namespace

extern "C" __attribute__((visibility("default"))) const Backend* toprope_start_npu(const Settings& chosen) {
  settings() = chosen;
  c10::SetAllocator(kNpu, npu_allocator());
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  register_streams();
  register_tensors();
  register_leniencies();
  register_attention();
  register_autocast();
  register_norms();
  register_sparse();
  register_fallback();
  static auto* const own = new torch::Library(torch::Library::FRAGMENT, "toprope_npu", {}, __FILE__, __LINE__);
  own->def("default_generator(int device) -> Generator", boxed<get_default_generator>());
  static constexpr Backend kBackend{describe, find_allocation};
  return &kBackend;
}

}  // namespace toprope::npu
