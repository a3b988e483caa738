// The state of Python values as bytes, which are equal only if a kernel cannot tell the values apart: 1, 1.0 and True
// differ, and so do 0.0 and -0.0. toprope/frontend/state.py says what the objects of each class consist of.
#pragma once

#include <fmt/format.h>
#include <nanobind/nanobind.h>

#include <string_view>
#include <unordered_set>

namespace toprope::bindings {

class Description {
 public:
  using Objects = std::unordered_set<PyObject*>;

  // `kinds[type]` is (whether the address counts, None or a function that gives the parts or `...` for `vars`). An
  // object in `known` counts by its address alone. `met`, if given, receives each object that is not a number, a string
  // or a plain container; an address means nothing once that object is gone.
  explicit Description(nanobind::handle kinds, const Objects* known = nullptr, nanobind::handle met = {})
      : kinds_(kinds), known_(known), met_(met) {}
  ~Description();
  Description(const Description&) = delete;
  Description& operator=(const Description&) = delete;

  void add(nanobind::handle value);

  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }
  // False if a value was too large, or its parts could not be read.
  bool is_complete() const { return is_complete_; }
  bool has_objects() const { return has_objects_; }
  // Whether the same values can have another description later.
  bool may_change() const { return may_change_; }

 private:
  void put(char tag, uint64_t word);
  void put(char tag, const void* data, size_t size);
  void add_parts(PyObject* value);
  void add_object(PyObject* value);

  nanobind::handle kinds_;
  const Objects* known_;
  nanobind::handle met_;
  fmt::memory_buffer bytes_;
  fmt::basic_memory_buffer<PyObject*, 16> opened_;  // owns the objects whose parts are described already
  int depth_ = 0;
  bool is_complete_ = true, has_objects_ = false, may_change_ = false;
};

}  // namespace toprope::bindings
