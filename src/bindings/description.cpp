#include "bindings/description.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace nb = nanobind;

namespace toprope::bindings {
namespace {

// Past these, to compare costs about as much as to translate the kernel again.
constexpr size_t kMostBytes = 1 << 20, kMostObjects = 2048;
constexpr int kMostDepth = 100;

}  // namespace

Description::~Description() {
  for (PyObject* object : opened_) Py_DECREF(object);
}

void Description::put(char tag, uint64_t word) {
  const size_t at = bytes_.size();
  bytes_.resize(at + 1 + sizeof word);
  bytes_[at] = tag;
  std::memcpy(&bytes_[at + 1], &word, sizeof word);
}

void Description::put(char tag, const void* data, size_t size) {
  put(tag, size);
  if (size > kMostBytes) {
    is_complete_ = false;
    return;
  }
  bytes_.resize(bytes_.size() + size);
  std::memcpy(bytes_.data() + bytes_.size() - size, data, size);
}

void Description::add(nb::handle value) {
  PyObject* object = value.ptr();
  if (PyLong_CheckExact(object) != 0) {
    int overflow = 0;
    put('i', PyLong_AsLongLongAndOverflow(object, &overflow));
    if (overflow == 0) return;
    put('+', overflow);
    add(nb::steal(PyNumber_ToBase(object, 16)));
  } else if (object == Py_None || PyBool_Check(object)) {
    put('@', std::bit_cast<uintptr_t>(object));
  } else if (PyFloat_CheckExact(object) != 0) {
    put('f', std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(object)));
  } else if (PyUnicode_CheckExact(object) != 0) {
    const size_t width = PyUnicode_KIND(object);
    put(static_cast<char>('0' + width), PyUnicode_DATA(object), PyUnicode_GET_LENGTH(object) * width);
  } else if (PyBytes_CheckExact(object) != 0) {
    put('b', PyBytes_AS_STRING(object), PyBytes_GET_SIZE(object));
  } else if (is_complete_) {
    const nb::object kept = nb::borrow(value);  // Python code may run, and take it out of its container.
    is_complete_ = ++depth_ <= kMostDepth && opened_.size() <= kMostObjects;
    if (is_complete_) add_parts(object);
    --depth_;
  }
  is_complete_ = is_complete_ && bytes_.size() <= kMostBytes;
}

void Description::add_parts(PyObject* value) {
  if (PyTuple_CheckExact(value) != 0 || PyList_CheckExact(value) != 0) {
    const bool is_list = PyList_CheckExact(value) != 0;
    may_change_ |= is_list;
    put(is_list ? '[' : '(', Py_SIZE(value));
    for (Py_ssize_t i = 0; is_complete_ && i < Py_SIZE(value); ++i) add(PySequence_Fast_GET_ITEM(value, i));
  } else if (PyDict_CheckExact(value) != 0) {
    may_change_ = true;
    put('{', PyDict_GET_SIZE(value));
    PyObject *key = nullptr, *item = nullptr;
    for (Py_ssize_t at = 0; is_complete_ && PyDict_Next(value, &at, &key, &item) != 0;) {
      const nb::object kept = nb::borrow(item);
      add(key);
      add(kept);
    }
  } else {
    add_object(value);
  }
}

void Description::add_object(PyObject* value) {
  has_objects_ = true;
  const auto* earlier = std::ranges::find(opened_, value);
  if (earlier != opened_.end()) return put('<', earlier - opened_.begin());
  if (met_.is_valid()) nb::borrow<nb::list>(met_).append(nb::handle(value));
  if (known_ != nullptr && known_->contains(value)) return put('@', std::bit_cast<uintptr_t>(value));

  const nb::handle type = nb::handle(value).type();
  nb::object kind = nb::borrow(PyDict_GetItemWithError(kinds_.ptr(), type.ptr()));
  if (!kind.is_valid()) kind = kinds_[type];
  if (PyTuple_GET_ITEM(kind.ptr(), 0) == Py_True) put('@', std::bit_cast<uintptr_t>(value));
  const nb::handle parts_of = PyTuple_GET_ITEM(kind.ptr(), 1);
  if (parts_of.is_none()) return;
  may_change_ = true;
  opened_.push_back(Py_NewRef(value));
  put(':', std::bit_cast<uintptr_t>(type.ptr()));  // `kinds_` keeps it
  const nb::object parts = nb::steal(parts_of.ptr() == Py_Ellipsis ? PyObject_GenericGetDict(value, nullptr)
                                                                   : PyObject_CallOneArg(parts_of.ptr(), value));
  if (parts.is_valid()) return add(parts);
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
  PyErr_Clear();
  is_complete_ = false;
}

}  // namespace toprope::bindings
