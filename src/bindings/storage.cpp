#include "bindings/storage.h"

#include <algorithm>
#include <vector>

#include "support/error.h"

namespace nb = nanobind;

namespace toprope::bindings {
namespace {

// A method without arguments, looked up once. A warm launch calls two or three of them for each tensor, so one that is
// written in C is called directly.
class Method {
 public:
  Method() = default;
  Method(nb::handle type, const char* name) : method_(nb::getattr(type, name).release().ptr()) {
    if (!Py_IS_TYPE(method_, &PyMethodDescr_Type)) return;
    const PyMethodDef* definition = reinterpret_cast<PyMethodDescrObject*>(method_)->d_method;
    if (definition->ml_flags == METH_NOARGS) function_ = definition->ml_meth;
  }

  explicit operator bool() const { return method_ != nullptr; }

  nb::object operator()(nb::handle self) const {
    PyObject* result = function_ != nullptr ? function_(self.ptr(), nullptr) : PyObject_CallOneArg(method_, self.ptr());
    if (result == nullptr) nb::raise_python_error();
    return nb::steal(result);
  }

 private:
  PyObject* method_ = nullptr;
  PyCFunction function_ = nullptr;
};

// How the objects of one Python type lead to their memory.
struct Owner {
  PyTypeObject* type;
  Method storage, offset;  // torch's
  bool has_base = false;   // numpy's
};

Owner owner_for(nb::handle object) {
  static std::vector<Owner> owners;
  for (const Owner& owner : owners) {
    if (owner.type == Py_TYPE(object.ptr())) return owner;
  }
  const nb::handle type = object.type().inc_ref();
  Owner owner{Py_TYPE(object.ptr())};
  if (nb::hasattr(type, "untyped_storage")) {
    owner.storage = Method(type, "untyped_storage");
    owner.offset = Method(type, "storage_offset");
  }
  owner.has_base = nb::hasattr(type, "__array_finalize__");
  return owners.emplace_back(owner);
}

// `begin` is from the view's first element. Memory that does not hold the view is not its storage.
bool widen(TensorView& view, int64_t begin, int64_t bytes) {
  const int64_t before = view.span_begin - begin, after = begin + bytes - view.span_end;
  if (before < 0 || after < 0) return false;
  view.bytes_before = std::max(view.bytes_before, before);
  view.bytes_after = std::max(view.bytes_after, after);
  return true;
}

void widen_to_torch_storage(const Owner& owner, nb::handle tensor, const char* name, TensorView& view) {
  const nb::object storage = owner.storage(tensor);
  static const Method count_bytes(storage.type(), "nbytes");
  const int64_t bytes = PyLong_AsLongLong(count_bytes(storage).ptr());
  if (bytes == view.span_end) return;
  const int64_t offset = PyLong_AsLongLong(owner.offset(tensor).ptr()) * view.item_bytes;
  if (!widen(view, -offset, bytes)) {
    fail("argument '{}' needs {} bytes of its storage, which has {}", name, offset + view.span_end, bytes);
  }
}

void widen_to_buffer(nb::handle object, TensorView& view) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_STRIDES) != 0) return PyErr_Clear();
  if (PyBuffer_IsContiguous(&buffer, 'A') != 0) widen(view, static_cast<char*>(buffer.buf) - view.data, buffer.len);
  PyBuffer_Release(&buffer);
}

// A base is an array, a buffer such as a mapped file, a torch tensor, or as_strided's stand-in with a base of its own.
void widen_to_bases(nb::handle array, TensorView& view) {
  static PyObject* const attribute = PyUnicode_InternFromString("base");
  for (nb::object base = nb::getattr(array, attribute); !base.is_none();
       base = nb::getattr(base, attribute, nb::none())) {
    if (const Owner owner = owner_for(base); owner.storage) {
      const nb::object storage = owner.storage(base);
      const auto begin = nb::cast<intptr_t>(storage.attr("data_ptr")()) - reinterpret_cast<intptr_t>(view.data);
      widen(view, begin, nb::cast<int64_t>(storage.attr("nbytes")()));
    } else if (PyObject_CheckBuffer(base.ptr()) != 0) {
      widen_to_buffer(base, view);
    }
  }
}

}  // namespace

void find_storage(nb::handle tensor, const char* name, TensorView& view) {
  if (view.data == nullptr || view.npu >= 0) return;  // An npu tensor comes with its storage.
  const Owner owner = owner_for(tensor);
  if (owner.has_base) return widen_to_bases(tensor, view);
  if (owner.storage && view.elements > 0) widen_to_torch_storage(owner, tensor, name, view);
}

}  // namespace toprope::bindings
