// The CPU-debug launch style. Its kernels run as any others do, on either device.
#pragma once

#include "acl/acl.h"
#include "kernel_operator.h"
#include "securec.h"
#include "toprope/launch.h"

enum class KernelMode { MIX_MODE, AIC_MODE, AIV_MODE, MIX_AIC_1_1 };

namespace AscendC {

using ::KernelMode;

inline void* GmAlloc(size_t bytes) { return toprope::host::allocate_shared(bytes); }
inline void GmFree(void* address) { aclrtFree(address); }

// The kernel's source says which cores it needs.
inline void SetKernelMode(KernelMode /*mode*/) {}

}  // namespace AscendC

// Through a pointer, since the entry may have been declared as a plain function or not.
#define ICPU_RUN_KF(kernel, blocks, ...) \
  (::toprope::host::push_configuration(blocks), (+kernel)(__VA_ARGS__), static_cast<void>(aclrtSynchronizeDevice()))
#define ICPU_SET_TILING_KEY(key) ::toprope::host::set_tiling_key(key)
