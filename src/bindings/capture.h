// Shows kernel launches to the torch.npu.graph that is being captured.
#pragma once

#include <nanobind/nanobind.h>

namespace toprope::bindings {

bool is_capturing();

// Call it just before a launch that `relaunch(*arguments, **keywords)` repeats.
void capture_launch(nanobind::handle relaunch, nanobind::handle arguments, const nanobind::dict& keywords = {});

// `recorder` takes the three arguments above, or is None.
void set_launch_recorder(nanobind::handle recorder);

}  // namespace toprope::bindings
