// Torch's operators, called and implemented by name. The typed forms would take most of a minute to compile.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <initializer_list>
#include <string_view>

namespace toprope::npu {

using Operator = c10::OperatorHandle;
using Stack = torch::jit::Stack;
using Kernel = void(const Operator& op, Stack* stack);

inline Operator find_operator(const char* name, const char* overload = "") {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, overload);
}

// Returns the results.
inline Stack call(const Operator& op, Stack arguments) {
  op.callBoxed(arguments);
  return arguments;
}

inline c10::IValue* arguments_of(const Operator& op, Stack* stack) {
  return stack->data() + stack->size() - op.schema().arguments().size();
}

// Replaces each tensor in a value, or in a list, with `change(tensor)`.
template <class Change>
void map_tensors(c10::IValue& value, const Change& change) {
  if (value.isTensor()) {
    value = change(value.toTensor());
  } else if (value.isTensorList() || value.isOptionalTensorList()) {
    const c10::impl::GenericList list = value.toList().copy();
    for (size_t i = 0; i < list.size(); ++i) {
      if (const c10::IValue& item = list.get(i); item.isTensor()) list.set(i, change(item.toTensor()));
    }
    value = list;
  }
}

inline bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// Without its namespace and overload.
inline std::string_view short_name(const Operator& op) {
  const std::string_view name = op.operator_name().name;
  return name.substr(name.rfind(':') + 1);
}

// What is registered with it stays for the life of the process. The namespace "_" takes a key's fallback.
inline torch::Library& library(const char* space, c10::DispatchKey key = c10::DispatchKey::PrivateUse1) {
  return *new torch::Library(torch::Library::IMPL, space, key, __FILE__, __LINE__);
}

template <Kernel* kKernel>
torch::CppFunction boxed() {
  return torch::CppFunction::makeFromBoxedFunction<kKernel>();
}

// The aten operators that have a kernel of their own for this key.
inline std::vector<Operator> aten_operators_with(c10::DispatchKey key) {
  std::vector<Operator> found;
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    const auto op = name.name.starts_with("aten::") ? c10::Dispatcher::singleton().findSchema(name) : std::nullopt;
    if (op && op->hasKernelForDispatchKey(key)) found.push_back(*op);
  }
  return found;
}

}  // namespace toprope::npu
