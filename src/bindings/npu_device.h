// `toprope._core.npu`: builds and starts torch's "npu" device, whose sources are in torch_device/.
#pragma once

#include "torch_device/interface.h"

namespace toprope::bindings {

// Null until the device has been started.
const npu::Backend* npu_backend();

}  // namespace toprope::bindings
