// The real device behind all eight npu devices: the CPU or one GPU.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/DispatchKey.h>
#include <c10/core/Stream.h>

#include "interface.h"

namespace toprope::npu {

constexpr c10::DeviceType kNpu = c10::DeviceType::PrivateUse1;

// Set once, at the start.
Settings& settings();

// These start nothing, so a process that has only imported torch can still fork.
bool is_on_gpu();
c10::DispatchKey backing_key();

// These make the GPU ready for the calling thread.
c10::Device backing();
c10::Allocator* backing_allocator();
c10::Stream backing_stream();

// Raises `toprope.KernelError` if a finished launch faulted. Call it before the host sees any result.
void raise_kernel_fault();

// Waits for all work, and then does the same.
void synchronize();

}  // namespace toprope::npu
