// The one interface through which launches are watched. While there is an observer, every kernel runs on the CPU, in a
// build that tells it what the kernel does: device/check/watcher.h for an explicit kernel, and device/tile/watch.h for
// a tile program.
#pragma once

#include <functional>
#include <memory>

#include "ascendc/launch.h"
#include "cxx/protocol.h"
#include "ir/ir.h"
#include "runtime/chip.h"
#include "runtime/tensor_view.h"

namespace toprope::watch {

// Of an Ascend C or pyasc kernel.
struct ExplicitLaunch {
  // Gives the core that has this arena its watcher, and calls `run`.
  using WatchCore = std::function<void(uint32_t core, char* arena, const std::function<void()>& run)>;

  const cxx::Entry& entry;
  const Chip& chip;
  const ascendc::Launch& launch;
  // Runs every core, several at once. A fault that stops them stays in the launch's record.
  std::function<void(const WatchCore&)> run;
};

// Watches the launches of one tile program.
class ProgramObserver {
 public:
  virtual ~ProgramObserver() = default;

  // What runs in the program's place.
  virtual const ir::Function& instrumented() const = 0;
  // The launch has its arguments and the user's axes of the grid. `run` may throw KernelError.
  virtual void watch(tile::Launch<>& launch, const std::function<void()>& run) = 0;
};

struct ProgramFacts {
  const ir::Function& function;  // outlives its observer
  bool is_whole;                 // as in tile::Options
  bool is_for_chip;              // and not one of Toprope's own operators
};

class Observer {
 public:
  virtual void watch(const ExplicitLaunch& launch) = 0;
  virtual std::unique_ptr<ProgramObserver> attach(const ProgramFacts& program) = 0;

 protected:
  ~Observer() = default;
};

// Null for none.
Observer* observer();
void set_observer(Observer* observer);

// An observer reads a kernel's memory itself. The tensor may be null.
void require_on_host(const TensorView* tensor, const std::string& kernel, const std::string& parameter);

}  // namespace toprope::watch
