#include "backing.h"
#include "fallback.h"
#include "registration.h"

namespace toprope::npu {
namespace {

// The CPU's kernel sums the weight's gradient in 16 bits, which makes it too poor a reference for a user's kernel.
void layer_norm_gradients(const Operator& op, Stack* stack) {
  constexpr int kInput = 1, kWeight = 5, kBias = 6;
  c10::IValue* arguments = arguments_of(op, stack);
  const auto dtype_of = [&](int i) {
    const bool is_given = arguments[i].isTensor() && arguments[i].toTensor().defined();
    return arguments[is_given ? i : kInput].toTensor().scalar_type();
  };
  const c10::ScalarType dtypes[] = {dtype_of(kInput), dtype_of(kWeight), dtype_of(kBias)};
  if (c10::elementSize(dtypes[0]) != 2) return run_on_backing(op, stack);
  const auto convert = [](c10::IValue& value, c10::ScalarType dtype) {
    map_tensors(value, [&](const at::Tensor& tensor) { return tensor.defined() ? tensor.to(dtype) : tensor; });
  };
  for (int i = 0; i <= kBias; ++i) convert(arguments[i], c10::kFloat);
  run_on_backing(op, stack);
  for (int i = 0; i < 3; ++i) convert(torch::jit::peek(stack, i, 3), dtypes[i]);
}

}  // namespace

void register_norms() {
  if (!is_on_gpu()) library("aten").impl("native_layer_norm_backward", boxed<layer_norm_gradients>());
}

}  // namespace toprope::npu
