// The `toprope._core` module: each part of the library binds itself in a file of its own.
#include <nanobind/nanobind.h>

namespace toprope::bindings {
void bind_ascendc(nanobind::module_& module);
void bind_pyasc(nanobind::module_& module);
void bind_errors(nanobind::module_& module);
void bind_project(nanobind::module_& module);
void bind_runtime(nanobind::module_& module);
void bind_ir(nanobind::module_& module);
void bind_npu_device(nanobind::module_& module);
void bind_schema(nanobind::module_& module);
void bind_tile(nanobind::module_& module);
void bind_shaped_kernel(nanobind::module_& module);
void bind_ops(nanobind::module_& module);
void bind_watch(nanobind::module_& module);
}  // namespace toprope::bindings

NB_MODULE(_core, module) {
  using namespace toprope::bindings;
  nanobind::set_leak_warnings(false);  // A user's program may keep a kernel alive past exit, which is harmless.
  bind_errors(module);
  bind_runtime(module);
  bind_ascendc(module);
  bind_project(module);
  bind_ir(module);
  bind_schema(module);
  bind_pyasc(module);
  bind_tile(module);
  bind_shaped_kernel(module);
  bind_ops(module);
  bind_npu_device(module);
  bind_watch(module);
}
