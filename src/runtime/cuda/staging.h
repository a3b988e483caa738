// Lets a kernel on a GPU work on tensors that live on the host.
#pragma once

#include <list>
#include <span>

#include "runtime/cuda/gpu.h"
#include "runtime/tensor_view.h"

namespace toprope::cuda {

class Staging {
 public:
  // Copies each host tensor's storage to the GPU and points its view at the copy. Tensors that overlap still do.
  Staging(const Gpu& gpu, std::span<TensorView* const> tensors, Stream stream);

  // Waits for the stream and copies the writable tensors back. After a fault it throws and leaves them untouched.
  void copy_back() const;

 private:
  struct Region {
    Region(const Gpu& gpu, char* host, size_t bytes, Stream stream);
    char* host;
    size_t bytes;
    Scratch memory;
    char* copy;
  };

  struct Return {
    char* host;
    const char* copy;
    size_t bytes;
  };

  const Gpu& gpu_;
  Stream stream_;
  std::list<Region> regions_;
  std::list<Return> returns_;
};

}  // namespace toprope::cuda
