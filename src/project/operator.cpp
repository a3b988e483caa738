// The host's part of an operator's call; operator_launch.cpp has the rest.
#include "project/operator.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "project/platform.h"
#include "project/user_code.h"

namespace toprope::project {
namespace {

void require_present(const std::vector<ops::OpParamDef>& parameters, const std::vector<Operands>& given) {
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].option == ops::REQUIRED && given[i].empty()) fail("`{}` is required", parameters[i].name);
  }
}

gert::Tensor describe(const Operand& operand, const Element& element) {
  gert::Tensor tensor;
  tensor.type = element.type;
  tensor.format = element.format;
  gert::Shape& shape = tensor.shape.MutableShape();
  shape.SetScalar();
  for (const int64_t size : std::span(operand.view.shape, operand.view.rank)) shape.AppendDim(size);
  return tensor;
}

bool has_only_empty_outputs(const Call& call) {
  bool has_any = false;
  for (const Operands& operands : call.outputs) {
    for (const Operand& operand : operands) {
      if (operand.view.elements != 0) return false;
      has_any = true;
    }
  }
  return has_any;
}

}  // namespace

// A call, as the operator's functions see it. For inference, absent outputs are there too, with no shape.
class Operator::Context : public host::OperatorCall {
 public:
  Context(Operator& owner, const Call& call, bool is_for_inference) : OperatorCall{owner.definition_.name.c_str()} {
    const Definition& definition = owner.definition_;
    require_present(definition.inputs, call.inputs);
    signature = match_signature(definition, call);
    const Element* element = signature.data();
    inputs.given.reserve(call.inputs.size());
    inputs.ends.reserve(call.inputs.size());
    for (size_t i = 0; i < call.inputs.size(); ++i, ++element) {
      for (const Operand& operand : call.inputs[i]) {
        gert::Tensor& tensor = inputs.given.emplace_back(describe(operand, *element));
        if (definition.reads_values_of(i)) tensor.values = on_host(operand.view, call);
      }
      inputs.ends.push_back(inputs.given.size());
    }
    for (size_t i = 0; i < call.outputs.size(); ++i, ++element) {
      for (const Operand& operand : call.outputs[i]) outputs.given.push_back(describe(operand, *element));
      if (is_for_inference && call.outputs[i].empty()) outputs.given.emplace_back().type = element->type;
      outputs.ends.push_back(outputs.given.size());
    }
    for (size_t i = 0; i < call.attributes.size(); ++i) {
      attributes.addresses.push_back(address_of(definition.attributes[i], call.attributes[i]));
    }
    const Platform& known = owner.platform_on(call.device);
    platform = const_cast<fe::PlatFormInfos*>(&known.chip);
    compile_info = known.compile_info.get();
  }

  Signature signature;

 private:
  const void* on_host(const TensorView& view, const Call& call) {
    if (!view.device.is_cuda() || view.elements == 0) return view.data;
    std::string& copy = copies_.emplace_back(view.elements * view.item_bytes, '\0');
    const cuda::Gpu& gpu = cuda::Gpu::get(view.device.index);
    gpu.copy(copy.data(), view.data, copy.size(), call.stream);
    gpu.synchronize(call.stream);
    return copy.data();
  }

  const void* address_of(const ops::OpAttrDef& attribute, const std::optional<std::string>& given) {
    if (!given && !attribute.has_default && attribute.option == ops::REQUIRED) fail("`{}` is required", attribute.name);
    const std::string& bytes = given ? *given : attribute.default_bytes;
    // Tiling code often reads a value as a wider type than it has.
    const char* values = copies_.emplace_back(bytes + std::string(sizeof(int64_t), '\0')).data();
    if (!attribute.is_list) return values;
    const size_t each = attribute.kind == ops::OpAttrDef::kInt ? 8 : attribute.kind == ops::OpAttrDef::kFloat ? 4 : 1;
    return &lists_.emplace_back(values, bytes.size() / each);
  }

  std::list<std::string> copies_;
  std::list<gert::ContinuousVector> lists_;
};

Operator::Operator(Definition definition) : definition_(std::move(definition)) {
  if (definition_.functions.tiling == nullptr) {
    fail_at<CompileError>(definition_.where, "{} has no tiling function; give one to SetTiling or IMPL_OP_OPTILING",
                          definition_.name);
  }
  for (const ops::OpParamDef& output : definition_.outputs) {
    if (output.initial_value == 0) continue;
    fail_at<CompileError>(definition_.where, "the InitValue of `{}` is {}; only 0 is supported", output.name,
                          output.initial_value);
  }
}

const Operator::Platform& Operator::platform_on(Device device) {
  const std::lock_guard lock(mutex_);
  const int index = device.is_cuda() ? device.index : -1;
  if (const auto known = platforms_.find(index); known != platforms_.end()) return known->second;
  Platform platform{project::platform_on(device)};
  if (definition_.functions.parse != nullptr) {
    platform.compile_info = definition_.functions.new_compile_info();
    host::OperatorCall call{
        .name = definition_.name.c_str(), .platform = &platform.chip, .compile_info = platform.compile_info.get()};
    gert::TilingParseContext context(call);
    run_user_code(definition_.where, definition_.name, "TilingParse function",
                  [&] { return definition_.functions.parse(&context); });
  }
  return platforms_[index] = std::move(platform);
}

std::vector<InferredOutput> Operator::infer(const Call& call) {
  Context context(*this, call, true);
  if (const auto function = definition_.functions.infer_type) {
    gert::InferDataTypeContext types(context);
    run_user_code(definition_.where, definition_.name, "dtype inference", [&] { return function(&types); });
  }
  if (const auto function = definition_.functions.infer_shape) {
    gert::InferShapeContext shapes(context);
    run_user_code(definition_.where, definition_.name, "shape inference", [&] { return function(&shapes); });
  }
  std::vector<InferredOutput> all;
  for (size_t i = 0; i < definition_.outputs.size(); ++i) {
    const ops::OpParamDef& output = definition_.outputs[i];
    const gert::Tensor& tensor = *context.outputs.at(i, 0);
    const auto leader = std::ranges::find(definition_.inputs, output.shape_leader, &ops::OpParamDef::name);
    const gert::Tensor* followed = context.inputs.at(leader - definition_.inputs.begin(), 0);
    const gert::Shape& shape = (followed != nullptr ? *followed : tensor).GetStorageShape();
    InferredOutput& inferred = all.emplace_back(InferredOutput{.type = tensor.type});
    if (!shape.is_set() || output.option == ops::DYNAMIC) continue;
    inferred.shape.emplace(&shape[0], &shape[0] + shape.GetDimNum());
    if (std::ranges::any_of(*inferred.shape, [](int64_t size) { return size < 0; })) inferred.shape.reset();
  }
  return all;
}

Plan Operator::plan(const Call& call) {
  require_present(definition_.outputs, call.outputs);
  Context context(*this, call, false);
  if (has_only_empty_outputs(call)) return {};
  thread_local const auto own_data = std::make_unique<gert::TilingData>();
  gert::TilingData& data = own_data->cleared();
  gert::TilingContext tiling(context, data);
  take_template_declaration();
  run_user_code(definition_.where, definition_.name, "tiling function",
                [&] { return definition_.functions.tiling(&tiling); });
  if (data.GetDataSize() > data.GetCapacity()) {
    fail_at<KernelError>(definition_.where, "{}: its tiling data has {} bytes; the limit is {}", definition_.name,
                         data.GetDataSize(), data.GetCapacity());
  }
  const size_t workspaces = tiling.GetWorkspaceNum();
  return {.kernel = &kernels_.get(context.signature, tiling.GetTilingKey(), take_template_declaration()),
          .blocks = tiling.GetBlockDim(),
          .key = tiling.GetTilingKey(),
          .tiling = {static_cast<const char*>(data.GetData()), data.GetDataSize()},
          .workspace_bytes = workspaces == 0 ? 0 : *tiling.GetWorkspaceSizes(workspaces),
          .clears_outputs = tiling.NeedAtomic()};
}

}  // namespace toprope::project
