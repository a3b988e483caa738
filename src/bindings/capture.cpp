#include "bindings/capture.h"

#include <utility>

namespace nb = nanobind;

namespace toprope::bindings {
namespace {

nb::handle current_recorder;

}  // namespace

bool is_capturing() { return current_recorder.is_valid(); }

void capture_launch(nb::handle relaunch, nb::handle arguments, const nb::dict& keywords) {
  nb::borrow(current_recorder)(relaunch, arguments, keywords);
}

void set_launch_recorder(nb::handle recorder) {
  std::exchange(current_recorder, recorder.is_none() ? nb::handle() : recorder.inc_ref()).dec_ref();
}

}  // namespace toprope::bindings
