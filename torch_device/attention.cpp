// Lets scaled_dot_product_attention use the backing's fused kernels, where it would otherwise keep all the scores.
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>

#include "fallback.h"
#include "loan.h"
#include "registration.h"

namespace toprope::npu {
namespace {

int64_t choose_attention(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                         const std::optional<at::Tensor>& mask, double dropout, bool is_causal,
                         std::optional<double> scale, bool is_grouped) {
  constexpr auto kPlain = static_cast<int64_t>(at::SDPBackend::math);
  Stack stack{query, key, value, mask, dropout, is_causal, scale, is_grouped};
  // A tensor that is being traced or transformed has no memory to lend.
  for (const c10::IValue& argument : stack) {
    const c10::TensorImpl* tensor = argument.isTensor() ? argument.unsafeToTensorImpl() : nullptr;
    if (tensor != nullptr && (!has_own_memory(*tensor) || tensor->is_python_dispatch())) return kPlain;
  }
  // Lent tensors have no gradients, and the fused kernels give none for a mask.
  if (mask && mask->requires_grad()) return kPlain;
  static const Operator choice = find_operator("aten::_fused_sdp_choice");
  run_on_backing(choice, &stack);
  const int64_t chosen = stack.back().toInt();
  if (!is_on_gpu() || chosen != static_cast<int64_t>(at::SDPBackend::flash_attention)) return chosen;
  // For a device that is not CUDA, torch takes "flash" to mean the CPU's kernel.
  const bool suits_efficient = query.size(-1) % 8 == 0 && query.size(-3) == key.size(-3);
  return suits_efficient ? static_cast<int64_t>(at::SDPBackend::efficient_attention) : kPlain;
}

}  // namespace

void register_attention() { at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(choose_attention); }

}  // namespace toprope::npu
