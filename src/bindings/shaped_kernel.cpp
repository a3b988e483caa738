// `toprope._core.tile.ShapedKernel`: launches a kernel whose tensors have shapes, some dimensions fixed at compile time
// and the others passed when it runs. Its parameters are the tensors, those dimensions, and then its workspaces.
#include <nanobind/nanobind.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <unordered_map>

#include "bindings/tile_call.h"
#include "runtime/host_scratch.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace toprope::bindings {
namespace {

class ShapedKernel {
 public:
  ShapedKernel(std::vector<std::string> names, std::vector<std::vector<int>> dynamic_axes)
      : names_(std::move(names)), dynamic_axes_(std::move(dynamic_axes)) {
    if (names_.size() != dynamic_axes_.size()) fail("needs the dynamic axes of each tensor");
  }

  // `build()` is called for tensors of a new kind, or new `constants`. It refuses them, or gives the IR and either None
  // or `allocate(first tensor, dynamic dimensions)`, which gives the workspaces and the call's result.
  nb::object call(const nb::tuple& tensors, const nb::bytes& constants, nb::handle build) {
    if (tensors.size() != names_.size()) fail("the kernel takes {} tensors, got {}", names_.size(), tensors.size());
    std::string key(constants.c_str(), constants.size());
    TileCall call;
    std::vector<int64_t> dimensions;
    bool usable = true;
    size_t largest = 0;
    const TensorView* largest_view = nullptr;
    for (size_t i = 0; i < names_.size(); ++i) {
      const TensorView* view = call.add_tensor(tensors[i], names_[i].c_str());
      usable = usable && view != nullptr && view->contiguous;
      if (!usable) continue;
      describe(*view, dynamic_axes_[i], key, dimensions);
      if (largest_view == nullptr || view->span_end > largest_view->span_end) largest = i, largest_view = view;
    }
    auto found = usable ? variants_.find(key) : variants_.end();
    if (found == variants_.end()) {
      const nb::object built = build();
      if (!usable) fail("a kernel's arguments must be contiguous tensors");
      tile::Options options{.is_whole = true};
      if (largest_view != nullptr) options.lanes = lanes_for(*largest_view, dynamic_axes_[largest]);
      auto program = std::make_shared<tile::Program>(nb::cast<std::shared_ptr<ir::Function>>(built[0]), options);
      found = variants_.try_emplace(std::move(key), Variant{std::move(program), built[1]}).first;
    }
    const Variant& variant = found->second;
    for (const int64_t size : dimensions) call.add_scalar(size);
    nb::object made;
    if (!variant.allocate.is_none()) {
      made = variant.allocate(names_.empty() ? nb::none() : nb::object(tensors[0]), nb::tuple(nb::cast(dimensions)));
      for (const nb::handle workspace : made[0]) {
        const TensorView* view = call.add_tensor(workspace, "a workspace");
        if (view != nullptr && !view->device.is_cuda()) prefer_huge_pages(view->data, view->span_end);
      }
    }
    call.run(variant.program, nb::int_(1));
    return made.is_valid() ? nb::object(made[1]) : nb::none();
  }

 private:
  struct Variant {
    std::shared_ptr<tile::Program> program;
    nb::object allocate;
  };

  // A row of dynamic length may have any alignment. Single elements move at full speed only if they have 4 bytes.
  static std::vector<int> lanes_for(const TensorView& view, const std::vector<int>& dynamic) {
    if (view.rank < 2 || std::ranges::count(dynamic, view.rank - 1) == 0) return {};
    return view.item_bytes >= 4 ? std::vector{1} : std::vector{tile::Conditions().lanes, 1};
  }

  static void describe(const TensorView& view, const std::vector<int>& dynamic, std::string& key,
                       std::vector<int64_t>& dimensions) {
    key += {'\0', static_cast<char>(view.dtype), static_cast<char>(view.item_bytes), static_cast<char>(view.rank)};
    // A tensor of rank 0 counts as one of shape [1].
    for (int axis = 0; axis < std::max(view.rank, 1); ++axis) {
      const int64_t size = view.rank > 0 ? view.shape[axis] : 1;
      if (std::ranges::find(dynamic, axis) != dynamic.end()) {
        dimensions.push_back(size);
      } else {
        key.append(reinterpret_cast<const char*>(&size), sizeof size);
      }
    }
  }

  std::vector<std::string> names_;
  std::vector<std::vector<int>> dynamic_axes_;
  std::unordered_map<std::string, Variant> variants_;
};

}  // namespace

void bind_shaped_kernel(nb::module_& module) {
  nb::class_<ShapedKernel>(module.attr("tile"), "ShapedKernel")
      .def(nb::init<std::vector<std::string>, std::vector<std::vector<int>>>(), "names"_a, "dynamic_axes"_a)
      .def("__call__", &ShapedKernel::call);
}

}  // namespace toprope::bindings
