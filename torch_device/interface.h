// What Toprope and its torch device say to each other. The device is built against the user's torch at first use, so
// only plain types cross here.
#pragma once

#include <cstdint>

namespace toprope::npu {

constexpr int kDeviceCount = 8;

struct Capacity {
  uint64_t free_bytes;
  uint64_t total_bytes;
};

struct Settings {
  int gpu;                     // the CUDA device that holds npu memory, or -1 for the host
  bool (*has_kernel_fault)();  // whether a finished launch on a GPU left one that nobody has seen
  Capacity (*capacity)();
};

struct Memory {
  char* begin;
  int64_t bytes;
  int device;
};

struct TensorFacts {
  Memory storage;
  char* data;
  int rank;
  const int64_t* shape;
  const int64_t* strides;
  int type_code;  // DLPack's, or its "opaque" for a dtype that no kernel language has
  int item_bytes;
  bool is_lazy;  // negated or conjugated, which its memory does not show
};

struct Backend {
  // False unless `tensor`, a c10::TensorImpl, is a dense npu tensor with memory of its own.
  bool (*describe)(void* tensor, TensorFacts& facts);

  // False unless a live allocation holds this address.
  bool (*find_allocation)(const void* address, Memory& memory);
};

// The library's one export, `toprope_start_npu`. Call it once.
using Start = const Backend*(const Settings& settings);

}  // namespace toprope::npu
