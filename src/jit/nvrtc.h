// Builds CUDA C++ with NVRTC, which is opened at run time and needs no GPU.
//
// TOPROPE_NVRTC names the library; by default it is looked for in NVIDIA's pip packages and in the CUDA toolkit.
#pragma once

#include <string>
#include <vector>

namespace toprope::jit {

// The cubin for generated source that includes only device headers, from the cache if it is there. `architecture`
// is a name such as "sm_90a". Functions are device functions by default, and multiply-adds are not fused.
std::string load_cubin(const std::string& source, const std::string& architecture,
                       const std::vector<std::string>& options = {});

// Throws an Error that says how to get it.
const std::string& nvrtc_path();

}  // namespace toprope::jit
