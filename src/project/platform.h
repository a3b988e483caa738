// The chip, as tiling code asks about it.
#pragma once

#include "runtime/device.h"
#include "tiling/platform/platform_ascendc.h"

namespace toprope::project {

fe::PlatFormInfos platform_on(Device device);

}  // namespace toprope::project
