// Random numbers. An npu generator's state is a seed and an offset, which kernels read for their own Philox streams.
#pragma once

#include <ATen/core/Generator.h>

#include <mutex>

#include "backing.h"

namespace toprope::npu {

at::Generator new_generator(c10::DeviceIndex device);
const at::Generator& default_generator(c10::DeviceIndex device);

// One operator's use of an npu generator, whose offset moves past the numbers drawn.
class Draw {
 public:
  // An operator with no `generator` parameter draws from the backing's default one, which `through_default` sets.
  Draw(at::Generator source, bool through_default);
  ~Draw();
  Draw(const Draw&) = delete;
  Draw& operator=(const Draw&) = delete;

  // A generator of the backing, whose numbers follow from the source's state.
  const at::Generator& generator() const { return stand_in_; }

 private:
  at::Generator source_;
  std::unique_lock<std::mutex> lock_;
  at::Generator stand_in_;
};

}  // namespace toprope::npu
