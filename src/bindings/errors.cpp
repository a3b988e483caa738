// Turns the library's exceptions into those of toprope/errors.py.
#include <nanobind/nanobind.h>

#include <cstring>

#include "runtime/interrupts.h"
#include "support/error.h"

namespace nb = nanobind;

namespace toprope::bindings {
namespace {

const char* python_name(const Error& error) {
  if (dynamic_cast<const CompileError*>(&error) != nullptr) return "CompileError";
  if (const auto* fault = dynamic_cast<const KernelError*>(&error)) {
    return fault->rule() == Rule::Unsupported ? "UnsupportedError" : "KernelError";
  }
  if (dynamic_cast<const InternalError*>(&error) != nullptr) return "InternalError";
  return "Error";
}

void raise_in_python(const Error& error) {
  // Compilers quote the user's lines, which need not be UTF-8.
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), std::strlen(error.what()), "replace"));
  const nb::object file = nb::steal(PyUnicode_DecodeFSDefault(error.where().file.c_str()));
  const nb::object type = nb::module_::import_("toprope.errors").attr(python_name(error));
  PyErr_SetObject(type.ptr(), type(message, file, error.where().line).ptr());
}

}  // namespace

void bind_errors(nb::module_& /*module*/) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      raise_in_python(error);
    } catch (const Interrupted&) {
      // Python has seen the signal too, and must not raise for it twice.
      if (PyErr_CheckSignals() == 0) PyErr_SetNone(PyExc_KeyboardInterrupt);
    }
  });
}

}  // namespace toprope::bindings
