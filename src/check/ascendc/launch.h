// Checks one launch of an Ascend C kernel.
#pragma once

#include "watch/observer.h"

namespace toprope::check {

// Runs it with a watcher on each core, and logs the findings. A fault that stops the kernel is one of them.
void run_checked(const watch::ExplicitLaunch& kernel);

}  // namespace toprope::check
