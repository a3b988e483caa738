#include "bindings/watch.h"

#include <algorithm>
#include <vector>

#include "bindings/description.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace toprope::bindings {
namespace {

// How a value is reached from its owner.
enum class Access { Entry, Element, Attribute, Cell, Length, Itself };

// Some places, and what they held.
class Snapshot {
 public:
  explicit Snapshot(nb::object kinds) : kinds_(std::move(kinds)) {}

  // The place must keep the same object, or, if it is read `whole`, an equal state. Returns the objects in that state.
  nb::list add(Access access, nb::handle owner, nb::handle key, bool whole) {
    Place place{access, owner.ptr(), key.ptr()};
    const nb::object value = place.read();
    place.value = value.ptr();
    const nb::list met;
    if (whole && value.is_valid()) {
      Description state(kinds_, nullptr, met);
      state.add(value);
      is_lasting_ &= state.is_complete();
      place.may_change = state.may_change();
      place.state = state.bytes();
      for (const nb::handle object : met) objects_.insert(object.ptr());
    }
    kept_.append(nb::make_tuple(owner, key, value.is_valid() ? value : nb::none(), met));
    if (access == Access::Entry && value.is_valid() && !place.may_change) {
      entries_.push_back(entry_of(std::move(place)));
    } else if (access != Access::Itself || place.may_change) {
      places_.push_back(std::move(place));
    }
    return met;
  }

  bool may_expire() const { return !is_lasting_ || !entries_.empty() || !places_.empty(); }
  void expire() { is_lasting_ = false; }
  const Description::Objects& objects() const { return objects_; }

  bool is_current() const {
    return is_lasting_ &&
           std::ranges::all_of(
               entries_, [&](const Entry& entry) { return entry.is_in_its_slot() || is_unchanged(entry.place); }) &&
           std::ranges::all_of(places_, [&](const Place& place) { return is_unchanged(place); });
  }

  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (!nb::inst_ready(self)) return 0;
    Py_VISIT(nb::inst_ptr<Snapshot>(self)->kinds_.ptr());
    Py_VISIT(nb::inst_ptr<Snapshot>(self)->kept_.ptr());
    return 0;
  }

 private:
  struct Place {
    Access access;
    PyObject *owner, *key, *value = nullptr;
    bool may_change = false;
    std::string state = {};  // empty unless it is read whole

    // Null if it holds nothing.
    nb::object read() const {
      PyObject* found = nullptr;
      switch (access) {
        case Access::Entry: return nb::borrow(PyDict_GetItemWithError(owner, key));
        case Access::Cell: return nb::borrow(PyCell_GET(owner));
        case Access::Length: return nb::int_(nb::len(owner));
        case Access::Itself: return nb::borrow(owner);
        case Access::Element: found = PyObject_GetItem(owner, key); break;
        case Access::Attribute: found = PyObject_GetAttr(owner, key); break;
      }
      if (found == nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
      if (found == nullptr) PyErr_Clear();
      return nb::steal(found);
    }
  };

  // Most places are names of things that cannot change. To look where the dict last had one is quicker than a search.
  struct Entry {
    Py_ssize_t slot;
    Place place;

    bool is_in_its_slot() const {
      PyObject *key = nullptr, *value = nullptr;
      Py_ssize_t at = slot;
      return PyDict_Next(place.owner, &at, &key, &value) != 0 && key == place.key && value == place.value;
    }
  };

  static Entry entry_of(Place place) {
    PyObject *key = nullptr, *value = nullptr;
    for (Py_ssize_t slot = 0, next = 0; PyDict_Next(place.owner, &next, &key, &value) != 0; slot = next) {
      if (key == place.key) return {slot, std::move(place)};
    }
    return {0, std::move(place)};
  }

  bool is_unchanged(const Place& place) const {
    const nb::object now = place.read();
    if (now.ptr() == place.value && !place.may_change) return true;
    if (!now.is_valid() || place.value == nullptr) return false;
    if (place.state.empty()) {
      // A method is bound anew at each read.
      return PyMethod_Check(now.ptr()) != 0 && PyMethod_Check(place.value) != 0 &&
             PyMethod_GET_FUNCTION(now.ptr()) == PyMethod_GET_FUNCTION(place.value) &&
             PyMethod_GET_SELF(now.ptr()) == PyMethod_GET_SELF(place.value);
    }
    Description state(kinds_);
    state.add(now);
    return state.is_complete() && state.bytes() == place.state;
  }

  nb::object kinds_;
  nb::list kept_;  // owns what the pointers here point to
  std::vector<Entry> entries_;
  std::vector<Place> places_;
  Description::Objects objects_;
  bool is_lasting_ = true;
};

// The base of reads.py's class.
struct Watch {
  nb::object kinds;       // of constant arguments
  nb::object reads;       // a Snapshot, or None before the first launch
  nb::dict of_constants;  // a Snapshot for each key whose objects lead to more places

  // A constant that the kernel can also reach by itself, as a sentinel is, counts by its identity.
  const Description::Objects* known() const {
    return reads.is_none() ? nullptr : &nb::inst_ptr<Snapshot>(reads)->objects();
  }

  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (!nb::inst_ready(self)) return 0;
    const Watch& watch = *nb::inst_ptr<Watch>(self);
    for (PyObject* member : {watch.kinds.ptr(), watch.reads.ptr(), watch.of_constants.ptr()}) Py_VISIT(member);
    return 0;
  }
};

bool is_current(nb::handle snapshot) { return !snapshot.is_none() && nb::inst_ptr<Snapshot>(snapshot)->is_current(); }

std::vector<nb::object> items_of(nb::handle values) {
  std::vector<nb::object> items;
  for (const nb::handle value : values) items.push_back(nb::borrow(value));
  return items;
}

}  // namespace

void add_key(nb::handle watch, std::span<const nb::object> constants, std::string& key) {
  const Watch& self = *nb::inst_ptr<Watch>(watch);
  // Reading a value may let another thread run, which may replace the snapshot.
  nb::object reads = self.reads;
  if (!is_current(reads)) watch.attr("_renew")(), reads = self.reads;
  Description description(self.kinds, self.known());
  for (const nb::object& constant : constants) description.add(constant);
  const std::string_view own = description.bytes();
  key += own;
  if (description.is_complete() && (!description.has_objects() || PyDict_GET_SIZE(self.of_constants.ptr()) == 0))
    return;
  const nb::object snapshot =
      nb::borrow(PyDict_GetItemWithError(self.of_constants.ptr(), nb::bytes(own.data(), own.size()).ptr()));
  if (!description.is_complete() || (snapshot.is_valid() && !is_current(snapshot))) watch.attr("_renew")();
}

void bind_watch(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("watch", "Tells when a kernel's compiled code is stale.");
  nb::enum_<Access>(module, "Access")
      .value("ENTRY", Access::Entry)
      .value("ELEMENT", Access::Element)
      .value("ATTRIBUTE", Access::Attribute)
      .value("CELL", Access::Cell)
      .value("LENGTH", Access::Length)
      .value("ITSELF", Access::Itself);

  static const PyType_Slot kSnapshotSlots[] = {{Py_tp_traverse, reinterpret_cast<void*>(&Snapshot::traverse)}, {}};
  nb::class_<Snapshot>(module, "Snapshot", nb::type_slots(kSnapshotSlots))
      .def(nb::init<nb::object>(), "kinds"_a)
      .def("add", &Snapshot::add, "access"_a, "owner"_a.none(), "key"_a.none(), "whole"_a)
      .def("__bool__", &Snapshot::may_expire)
      .def("expire", &Snapshot::expire);

  static const PyType_Slot kWatchSlots[] = {{Py_tp_traverse, reinterpret_cast<void*>(&Watch::traverse)}, {}};
  nb::class_<Watch>(module, "Watch", nb::type_slots(kWatchSlots))
      .def("__init__",
           [](Watch* self, const nb::dict& kinds) {
             new (self) Watch{kinds, nb::none(), nb::dict()};
           })
      .def_prop_rw(
          "_reads", [](const Watch& self) { return self.reads; },
          [](Watch& self, nb::handle_t<Snapshot> reads) { self.reads = nb::borrow(reads); })
      .def_ro("_of_constants", &Watch::of_constants)
      .def("_objects_in",
           [](const Watch& self, nb::handle constants) {
             const nb::list met;
             const nb::object reads = self.reads;
             Description description(self.kinds, self.known(), met);
             for (const nb::handle constant : constants) description.add(constant);
             return met;
           })
      .def("key", [](nb::handle_t<Watch> self, nb::handle constants) {
        std::string key;
        add_key(self, items_of(constants), key);
        return nb::bytes(key.data(), key.size());
      });
}

}  // namespace toprope::bindings
