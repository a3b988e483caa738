// What an operator's tiling and inference functions are given.
#pragma once

#include "exe_graph/runtime/runtime_attrs.h"
#include "exe_graph/runtime/tensor.h"
#include "tiling/platform/platform_ascendc.h"

namespace toprope::host {

// The inputs or the outputs of one call.
struct Tensors {
  // By position among all tensors. One that is absent keeps its place, which real operators count on.
  gert::Tensor* at(size_t index) {
    for (size_t parameter = 0, begin = 0; parameter < ends.size(); begin = ends[parameter++]) {
      const size_t places = ends[parameter] == begin ? 1 : ends[parameter] - begin;
      if (index < places) return at(parameter, index);
      index -= places;
    }
    return nullptr;
  }

  // By position in the definition, and then in that parameter's list.
  gert::Tensor* at(size_t parameter, size_t item) {
    if (parameter >= ends.size()) return nullptr;
    const size_t index = (parameter == 0 ? 0 : ends[parameter - 1]) + item;
    return index < ends[parameter] ? &given[index] : nullptr;
  }

  std::vector<gert::Tensor> given;
  std::vector<size_t> ends;
};

struct OperatorCall {
  const char* name;
  Tensors inputs;
  Tensors outputs;
  gert::RuntimeAttrs attributes;
  fe::PlatFormInfos* platform;
  void* compile_info;
};

}  // namespace toprope::host

namespace gert {

class ExtendedKernelContext {
 public:
  explicit ExtendedKernelContext(toprope::host::OperatorCall& call) : call_(call) {}

  const char* GetNodeName() const { return call_.name; }
  const char* GetNodeType() const { return call_.name; }
  const RuntimeAttrs* GetAttrs() const { return &call_.attributes; }
  fe::PlatFormInfos* GetPlatformInfo() const { return call_.platform; }
  size_t GetComputeNodeInputNum() const { return call_.inputs.given.size(); }
  size_t GetComputeNodeOutputNum() const { return call_.outputs.given.size(); }

  const Tensor* GetInputTensor(size_t index) const { return call_.inputs.at(index); }
  const Tensor* GetRequiredInputTensor(size_t index) const { return call_.inputs.at(index, 0); }
  const Tensor* GetOptionalInputTensor(size_t index) const { return call_.inputs.at(index, 0); }
  const Tensor* GetDynamicInputTensor(size_t index, size_t item) const { return call_.inputs.at(index, item); }

  using Desc = CompileTimeTensorDesc;
  const Desc* GetInputDesc(size_t index) const { return call_.inputs.at(index); }
  const Desc* GetRequiredInputDesc(size_t index) const { return call_.inputs.at(index, 0); }
  const Desc* GetOptionalInputDesc(size_t index) const { return call_.inputs.at(index, 0); }
  const Desc* GetDynamicInputDesc(size_t index, size_t item) const { return call_.inputs.at(index, item); }
  const Desc* GetOutputDesc(size_t index) const { return call_.outputs.at(index); }

 protected:
  toprope::host::OperatorCall& call_;
};

class InferShapeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  const Shape* GetInputShape(size_t index) const { return of(call_.inputs.at(index)); }
  const Shape* GetRequiredInputShape(size_t index) const { return of(call_.inputs.at(index, 0)); }
  const Shape* GetOptionalInputShape(size_t index) const { return of(call_.inputs.at(index, 0)); }
  const Shape* GetDynamicInputShape(size_t index, size_t item) const { return of(call_.inputs.at(index, item)); }
  Shape* GetOutputShape(size_t index) { return of(call_.outputs.at(index)); }

 private:
  static Shape* of(Tensor* tensor) { return tensor == nullptr ? nullptr : &tensor->shape.MutableShape(); }
};

class InferDataTypeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  ge::DataType GetInputDataType(size_t index) const { return of(call_.inputs.at(index)); }
  ge::DataType GetRequiredInputDataType(size_t index) const { return of(call_.inputs.at(index, 0)); }
  ge::DataType GetOptionalInputDataType(size_t index) const { return of(call_.inputs.at(index, 0)); }
  ge::DataType GetDynamicInputDataType(size_t index, size_t item) const { return of(call_.inputs.at(index, item)); }
  ge::DataType GetOutputDataType(size_t index) const { return of(call_.outputs.at(index)); }

  ge::graphStatus SetOutputDataType(size_t index, ge::DataType type) {
    Tensor* output = call_.outputs.at(index);
    if (output == nullptr) return ge::GRAPH_FAILED;
    output->type = type;
    return ge::GRAPH_SUCCESS;
  }

 private:
  static ge::DataType of(const Tensor* tensor) { return tensor == nullptr ? ge::DT_UNDEFINED : tensor->type; }
};

class TilingParseContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  const char* GetCompiledJson() const { return "{}"; }

  template <class T>
  T* GetCompiledInfo() {
    return static_cast<T*>(call_.compile_info);
  }
};

class TilingData {
 public:
  static constexpr size_t kCapacity = 64 << 10;

  void* GetData() { return bytes_; }
  const void* GetData() const { return bytes_; }
  size_t GetCapacity() const { return kCapacity; }
  size_t GetDataSize() const { return size_; }
  void SetDataSize(size_t size) {
    size_ = size;
    if (size > largest_) largest_ = size;
  }

  // For the next call. Zeroing the whole capacity would take as long as the rest of a small one.
  TilingData& cleared() {
    std::memset(bytes_, 0, largest_ < kCapacity ? largest_ : kCapacity);
    size_ = largest_ = 0;
    return *this;
  }

  template <class T>
  ge::graphStatus Append(const T* values, size_t count) {
    if (size_ > kCapacity || count > (kCapacity - size_) / sizeof(T)) return ge::GRAPH_FAILED;
    std::memcpy(bytes_ + size_, values, count * sizeof(T));
    SetDataSize(size_ + count * sizeof(T));
    return ge::GRAPH_SUCCESS;
  }

  template <class T>
  ge::graphStatus Append(const T& value) {
    return Append(&value, 1);
  }

 private:
  alignas(64) char bytes_[kCapacity] = {};
  size_t largest_ = 0;  // size since it was cleared
  size_t size_ = 0;
};

class TilingContext : public ExtendedKernelContext {
 public:
  static constexpr size_t kMostWorkspaces = 16;

  TilingContext(toprope::host::OperatorCall& call, TilingData& data) : ExtendedKernelContext(call), data_(data) {}

  const StorageShape* GetInputShape(size_t index) const { return of(call_.inputs.at(index)); }
  const StorageShape* GetRequiredInputShape(size_t index) const { return of(call_.inputs.at(index, 0)); }
  const StorageShape* GetOptionalInputShape(size_t index) const { return of(call_.inputs.at(index, 0)); }
  const StorageShape* GetDynamicInputShape(size_t index, size_t item) const { return of(call_.inputs.at(index, item)); }
  const StorageShape* GetOutputShape(size_t index) const { return of(call_.outputs.at(index)); }

  template <class T = void>
  const T* GetCompileInfo() const {
    return static_cast<const T*>(call_.compile_info);
  }

  uint32_t GetBlockDim() const { return blocks_; }
  uint64_t GetTilingKey() const { return key_; }
  ge::graphStatus SetBlockDim(uint32_t blocks) { return blocks_ = blocks, ge::GRAPH_SUCCESS; }
  ge::graphStatus SetTilingKey(uint64_t key) { return key_ = key, ge::GRAPH_SUCCESS; }

  // These tune the chip's scheduler, and change no result.
  ge::graphStatus SetScheduleMode(uint32_t /*mode*/) { return ge::GRAPH_SUCCESS; }
  ge::graphStatus SetLocalMemorySize(uint32_t /*bytes*/) { return ge::GRAPH_SUCCESS; }
  int32_t GetDeterministic() const { return 0; }

  // Whether outputs marked InitValue get it.
  bool NeedAtomic() const { return needs_initial_values_; }
  ge::graphStatus SetNeedAtomic(bool needs) { return needs_initial_values_ = needs, ge::GRAPH_SUCCESS; }

  size_t GetWorkspaceNum() const { return workspace_count_; }
  size_t* GetWorkspaceSizes(size_t count) {
    if (count > kMostWorkspaces) return nullptr;
    workspace_count_ = count;
    return workspaces_;
  }

  TilingData* GetRawTilingData() { return &data_; }

  template <class T>
  T* GetTilingData() {
    static_assert(sizeof(T) <= TilingData::kCapacity, "the tiling data may have 65536 bytes at most");
    data_.SetDataSize(sizeof(T));
    return static_cast<T*>(data_.GetData());
  }

 private:
  static const StorageShape* of(const Tensor* tensor) { return tensor == nullptr ? nullptr : &tensor->shape; }

  uint32_t blocks_ = 0;
  uint64_t key_ = 0;
  bool needs_initial_values_ = true;
  size_t workspace_count_ = 0;
  size_t workspaces_[kMostWorkspaces] = {};
  TilingData& data_;
};

}  // namespace gert
