// Autocast for the operators that CUDA casts, by the policies of torch.amp's "CUDA Op-Specific Behavior".
#include "backing.h"
#include "loan.h"
#include "operators.h"
#include "registration.h"

// From ATen/autocast_mode.h, which includes every operator's header.
namespace at::autocast {
TORCH_API ScalarType get_autocast_dtype(DeviceType device_type);
TORCH_API Tensor cached_cast(ScalarType to_type, const Tensor& arg, DeviceType device_type);
}  // namespace at::autocast

namespace toprope::npu {
namespace {

bool is_eligible(const at::Tensor& tensor) {
  return is_npu(tensor) && tensor.is_floating_point() && tensor.scalar_type() != c10::kDouble;
}

// The casts, and what the operator calls, are not autocast again.
class Uncast {
  c10::impl::ExcludeDispatchKeyGuard excluded_{c10::DispatchKey::AutocastPrivateUse1};
};

void call_cast(const Operator& op, Stack* stack, c10::ScalarType dtype) {
  const Uncast scope;
  for (c10::IValue* argument = arguments_of(op, stack); argument != stack->data() + stack->size(); ++argument) {
    map_tensors(*argument, [&](const at::Tensor& tensor) { return at::autocast::cached_cast(dtype, tensor, kNpu); });
  }
  op.callBoxed(stack);
}

void in_low_precision(const Operator& op, Stack* stack) {
  call_cast(op, stack, at::autocast::get_autocast_dtype(kNpu));
}

void in_float32(const Operator& op, Stack* stack) { call_cast(op, stack, c10::kFloat); }

void in_widest(const Operator& op, Stack* stack) {
  c10::ScalarType widest = at::autocast::get_autocast_dtype(kNpu);
  for (c10::IValue* argument = arguments_of(op, stack); argument != stack->data() + stack->size(); ++argument) {
    map_tensors(*argument, [&](const at::Tensor& tensor) {
      if (is_eligible(tensor)) widest = c10::promoteTypes(widest, tensor.scalar_type());
      return tensor;
    });
  }
  call_cast(op, stack, widest);
}

// A `dtype` that the caller gave stands.
void with_float32_result(const Operator& op, Stack* stack) {
  const Uncast scope;
  c10::IValue* arguments = arguments_of(op, stack);
  c10::IValue& dtype = arguments[op.schema().argumentIndexWithName("dtype").value()];
  if (dtype.isNone() && is_eligible(arguments[0].toTensor())) dtype = c10::kFloat;
  op.callBoxed(stack);
}

void refuse_as_unsafe(const Operator& /*op*/, Stack* /*stack*/) {
  TORCH_CHECK(false, "binary_cross_entropy and BCELoss are unsafe to autocast; use binary_cross_entropy_with_logits");
}

torch::CppFunction policy_for(const Operator& op) {
  const std::string_view name = short_name(op);
  if (name == "binary_cross_entropy") return boxed<refuse_as_unsafe>();
  if (name.find("conv") != std::string_view::npos || name.ends_with("_cell") || name.ends_with("_attention") ||
      is_among(name, {"addbmm", "addmm", "addmv", "addr", "baddbmm", "bmm", "chain_matmul", "einsum",
                      "linalg_multi_dot", "linalg_vecdot", "linear", "matmul", "mm", "mv", "prelu"})) {
    return boxed<in_low_precision>();
  }
  if (is_among(name, {"addcdiv", "addcmul", "atan2", "bilinear", "cross", "dot", "grid_sampler", "index_put",
                      "scatter_add", "tensordot", "vdot"})) {
    return boxed<in_widest>();
  }
  return op.schema().argumentIndexWithName("dtype") ? boxed<with_float32_result>() : boxed<in_float32>();
}

}  // namespace

void register_autocast() {
  library("_", c10::DispatchKey::AutocastPrivateUse1).fallback(torch::CppFunction::makeFallthrough());
  torch::Library& aten = library("aten", c10::DispatchKey::AutocastPrivateUse1);
  for (const Operator& op : aten_operators_with(c10::DispatchKey::AutocastCUDA)) {
    aten.impl(toString(op.operator_name()).c_str(), policy_for(op));
  }
}

}  // namespace toprope::npu
