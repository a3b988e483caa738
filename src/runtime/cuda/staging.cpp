#include "runtime/cuda/staging.h"

#include <algorithm>
#include <vector>

namespace toprope::cuda {
namespace {

// A copy keeps its original's place within this many bytes, so that alignment is the same on both sides.
constexpr size_t kAlignment = 256;

char* begin_of(const TensorView* tensor) { return tensor->data + tensor->storage_begin(); }
char* end_of(const TensorView* tensor) { return tensor->data + tensor->storage_end(); }

}  // namespace

Staging::Region::Region(const Gpu& gpu, char* host, size_t bytes, Stream stream)
    : host(host),
      bytes(bytes),
      memory(gpu, bytes + kAlignment, stream),
      copy(memory.data() + reinterpret_cast<uintptr_t>(host) % kAlignment) {
  if (bytes > 0) gpu.copy(copy, host, bytes, stream);
}

Staging::Staging(const Gpu& gpu, std::span<TensorView* const> tensors, Stream stream) : gpu_(gpu), stream_(stream) {
  std::vector<TensorView*> waiting;
  for (TensorView* tensor : tensors) {
    if (!tensor->device.is_cuda()) waiting.push_back(tensor);
  }
  std::sort(waiting.begin(), waiting.end(), [](auto* a, auto* b) { return begin_of(a) < begin_of(b); });
  for (auto first = waiting.begin(); first != waiting.end();) {
    char* end = end_of(*first);
    auto last = first + 1;
    for (; last != waiting.end() && begin_of(*last) < end; ++last) end = std::max(end, end_of(*last));
    const Region& region = regions_.emplace_back(gpu, begin_of(*first), end - begin_of(*first), stream);
    for (; first != last; ++first) {
      TensorView* tensor = *first;
      char* const host = tensor->data + tensor->span_begin;
      tensor->data = region.copy + (tensor->data - region.host);
      if (!tensor->read_only && tensor->elements > 0) {
        returns_.push_back(
            {host, tensor->data + tensor->span_begin, static_cast<size_t>(tensor->span_end - tensor->span_begin)});
      }
    }
  }
}

void Staging::copy_back() const {
  if (regions_.empty()) return;
  gpu_.synchronize(stream_);
  for (const auto& [host, copy, bytes] : returns_) gpu_.copy(host, copy, bytes, stream_);
  gpu_.synchronize(stream_);
}

}  // namespace toprope::cuda
