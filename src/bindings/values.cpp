#include "bindings/values.h"

#include <algorithm>
#include <cstring>

#include "base/numbers.h"
#include "support/text.h"

namespace nb = nanobind;

namespace toprope::bindings {
namespace {

using ascendc::Type;

[[noreturn]] void refuse(const std::string& name, const std::string& wanted, nb::handle value) {
  PyErr_Clear();
  const bool is_number = PyLong_Check(value.ptr()) != 0 || PyFloat_Check(value.ptr()) != 0;
  fail("`{}` must be {}, got {}", name, wanted, is_number ? nb::repr(value).c_str() : Py_TYPE(value.ptr())->tp_name);
}

template <class T>
void put(char* target, T value) {
  std::memcpy(target, &value, sizeof value);
}

template <class T>
T get(const char* source) {
  T value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

void encode_integer(const Type& type, nb::handle value, const std::string& name, char* target) {
  const bool is_signed = type.kind == Type::kSigned;
  const uint64_t highest = type.kind == Type::kBool ? 1 : ~0UL >> (64 - 8 * type.bytes + (is_signed ? 1 : 0));
  const int64_t lowest = is_signed ? static_cast<int64_t>(~highest) : 0;
  const nb::object whole = nb::steal(PyNumber_Index(value.ptr()));
  const uint64_t bits = !whole.is_valid() ? 0
                        : is_signed       ? PyLong_AsLongLong(whole.ptr())
                                          : PyLong_AsUnsignedLongLong(whole.ptr());
  if (PyErr_Occurred() != nullptr || bits - lowest > highest - lowest) {
    refuse(name, fmt::format("an integer from {} to {}", lowest, highest), value);
  }
  std::memcpy(target, &bits, type.bytes);
}

void encode_float(const Type& type, nb::handle value, const std::string& name, char* target) {
  const double number = PyFloat_AsDouble(value.ptr());
  if (PyErr_Occurred() != nullptr) refuse(name, "a number", value);
  if (type.kind == Type::kBFloat) return put(target, BFloat16(number));
  if (type.bytes == 2) return put(target, Half(number));
  type.bytes == 4 ? put(target, static_cast<float>(number)) : put(target, number);
}

void encode_array(const Type& type, nb::handle value, const std::string& name, char* target) {
  const Type& element = type.parts[0];
  const size_t most = type.bytes / element.bytes;
  if (PySequence_Check(value.ptr()) == 0) refuse(name, fmt::format("a sequence of at most {} items", most), value);
  if (nb::len(value) > most) fail("`{}` has {} items; it holds {}", name, nb::len(value), most);
  std::memset(target, 0, type.bytes);
  size_t index = 0;
  for (const nb::handle item : value) {
    if (index == most) break;
    encode(element, item, fmt::format("{}[{}]", name, index), target + index * element.bytes);
    ++index;
  }
}

void encode_struct(const Type& type, nb::handle value, const std::string& name, char* target) {
  if (PyDict_Check(value.ptr()) == 0) {
    if (PyObject_CheckBuffer(value.ptr()) == 0) refuse(name, "a dict of its fields, or bytes", value);
    const nb::bytes bytes = nb::steal<nb::bytes>(PyBytes_FromObject(value.ptr()));
    if (!bytes.is_valid()) throw nb::python_error();
    if (bytes.size() != type.bytes) fail("`{}` has {} bytes; its struct has {}", name, bytes.size(), type.bytes);
    std::memcpy(target, bytes.data(), type.bytes);
    return;
  }
  std::memset(target, 0, type.bytes);
  for (const auto [key, item] : nb::borrow<nb::dict>(value)) {
    const std::string wanted = nb::str(key).c_str();
    const auto field = std::ranges::find(type.parts, wanted, &Type::name);
    if (field == type.parts.end()) {
      std::vector<std::string> names(type.parts.size());
      std::ranges::transform(type.parts, names.begin(), &Type::name);
      fail("`{}` has no field `{}`; its fields are {}", name, wanted, join(names, ", "));
    }
    encode(*field, item, fmt::format("{}.{}", name, wanted), target + field->offset);
  }
}

}  // namespace

void encode(const Type& type, nb::handle value, const std::string& name, char* target) {
  switch (type.kind) {
    case Type::kFloat:
    case Type::kBFloat: return encode_float(type, value, name, target);
    case Type::kArray: return encode_array(type, value, name, target);
    case Type::kStruct: return encode_struct(type, value, name, target);
    default: return encode_integer(type, value, name, target);
  }
}

nb::object decode(const Type& type, const char* source) {
  switch (type.kind) {
    case Type::kBFloat: return nb::float_(static_cast<float>(get<BFloat16>(source)));
    case Type::kFloat:
      return nb::float_(type.bytes == 8   ? get<double>(source)
                        : type.bytes == 4 ? get<float>(source)
                                          : static_cast<float>(get<Half>(source)));
    case Type::kArray: {
      nb::list items;
      for (uint32_t at = 0; at < type.bytes; at += type.parts[0].bytes)
        items.append(decode(type.parts[0], source + at));
      return items;
    }
    case Type::kStruct: {
      nb::dict fields;
      for (const Type& field : type.parts) fields[field.name.c_str()] = decode(field, source + field.offset);
      return fields;
    }
    default: {
      uint64_t bits = 0;
      std::memcpy(&bits, source, type.bytes);
      const uint32_t spare = 64 - 8 * type.bytes;
      return type.kind == Type::kSigned ? nb::int_(static_cast<int64_t>(bits << spare) >> spare) : nb::int_(bits);
    }
  }
}

}  // namespace toprope::bindings
