#include "generator.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>

#include <cstring>

#include "streams.h"

namespace toprope::npu {
namespace {

// Philox gives four numbers at a time.
constexpr uint64_t kOffsetStep = 4;

class Generator final : public c10::GeneratorImpl {
 public:
  explicit Generator(c10::Device device) : GeneratorImpl(device, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {}

  void set_current_seed(uint64_t seed) override { state_ = {seed, 0}; }
  uint64_t current_seed() const override { return state_.seed; }
  uint64_t get_offset() const override { return state_.offset; }

  void set_offset(uint64_t offset) override {
    TORCH_CHECK(offset % kOffsetStep == 0, "a generator's offset must be a multiple of 4, got ", offset);
    state_.offset = offset;
  }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom(true));
    return state_.seed;
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const at::TensorBase bytes = at::detail::empty_cpu({sizeof state_}, c10::kByte);
    std::memcpy(bytes.mutable_data_ptr(), &state_, sizeof state_);
    return bytes.getIntrusivePtr();
  }

  void set_state(const c10::TensorImpl& bytes) override {
    at::detail::check_rng_state(bytes);
    TORCH_CHECK(bytes.numel() == sizeof state_, "an npu generator's state has 16 bytes, got ", bytes.numel());
    State given{};
    std::memcpy(&given, bytes.data(), sizeof given);
    set_offset(given.offset);
    state_.seed = given.seed;
  }

 private:
  GeneratorImpl* clone_impl() const override {
    auto* twin = new Generator(device());
    twin->state_ = state_;
    return twin;
  }

  struct State {
    uint64_t seed;
    uint64_t offset;
  } state_{c10::default_rng_seed_val, 0};
};

// The CPU's generator cannot skip ahead, and takes 32 bits. No two of a seed's first 2^32 draws get the same ones.
uint32_t host_seed(uint64_t seed, uint64_t offset) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  return static_cast<uint32_t>(((seed + 1) * kOdd >> 32) + offset / kOffsetStep * kOdd);
}

at::Generator backing_generator(bool is_default) {
  if (is_default) return at::globalContext().defaultGenerator(backing());
  thread_local const at::Generator own =
      is_on_gpu() ? at::detail::getCUDAHooks().getNewGenerator(backing().index()) : at::detail::createCPUGenerator();
  return own;
}

}  // namespace

at::Generator new_generator(c10::DeviceIndex device) { return at::make_generator<Generator>(checked(device)); }

const at::Generator& default_generator(c10::DeviceIndex device) {
  static const auto* const generators = [] {
    auto* all = new std::array<at::Generator, kDeviceCount>;
    for (c10::DeviceIndex index = 0; index < kDeviceCount; ++index) ((*all)[index] = new_generator(index)).seed();
    return all;
  }();
  return (*generators)[checked(device).index()];
}

Draw::Draw(at::Generator source, bool through_default)
    : source_(std::move(source)), lock_(source_.mutex()), stand_in_(backing_generator(through_default)) {
  TORCH_CHECK(source_.device().type() == kNpu, "Expected a 'npu' device type for generator but found '",
              source_.device().type(), "'");
  if (is_on_gpu()) {
    stand_in_.set_current_seed(source_.current_seed());
    stand_in_.set_offset(source_.get_offset());
  } else {
    stand_in_.set_current_seed(host_seed(source_.current_seed(), source_.get_offset()));
  }
}

Draw::~Draw() { source_.set_offset(is_on_gpu() ? stand_in_.get_offset() : source_.get_offset() + kOffsetStep); }

}  // namespace toprope::npu
