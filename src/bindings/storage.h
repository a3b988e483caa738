// Finds the memory that a tensor is a view of: torch's storage, or what a numpy array's chain of bases ends in.
#pragma once

#include <nanobind/nanobind.h>

#include "runtime/tensor_view.h"

namespace toprope::bindings {

// Widens the storage of a measured view from its span to all that `tensor` keeps alive. A tensor of another library
// keeps its span, and so does one without an address.
void find_storage(nanobind::handle tensor, const char* name, TensorView& view);

}  // namespace toprope::bindings
