// Each thread's current device and streams, and events.
//
// Streams have their own identities but share one queue, so work runs in the order it was issued, which satisfies any
// wait between them.
#pragma once

#include "backing.h"

namespace toprope::npu {

c10::Device current_device();

// The device with this index, or the current one for -1. Throws if there is none.
c10::Device checked(c10::DeviceIndex index);

void register_streams();

}  // namespace toprope::npu
