// Runs a launch's cores on the CPU's threads.
#pragma once

#include "ascendc/module.h"

namespace toprope::ascendc {

// Each core runs to its end, on whichever thread is free. Where the launch has a rendezvous, as many cores as the chip
// has run at once, as fibers, so that they may wait for each other.
void run_cores(CoreFunction* function, Launch& launch);

void run_cores(CoreFunction* function, const Launch& launch, const watch::ExplicitLaunch::WatchCore& watch_core);

}  // namespace toprope::ascendc
