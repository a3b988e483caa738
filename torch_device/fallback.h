// Runs torch's operators on npu tensors, with the kernels of the backing.
#pragma once

#include "operators.h"

namespace toprope::npu {

// Refuses arguments on different devices, lends them, and calls the operator again.
void run_on_backing(const Operator& op, Stack* stack);

// For an operator whose CPU kernel touches no memory, or only calls other operators, and so serves any device.
void run_portable_kernel(const Operator& op, Stack* stack);

// Call it last: it leaves alone the operators that have an npu kernel.
void register_fallback();

}  // namespace toprope::npu
