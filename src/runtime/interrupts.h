// Lets Ctrl-C stop a kernel that would never end; on the CPU, at no cost to its loops.
//
// A launch that is still running a moment after Ctrl-C has its threads signalled until each is caught inside compiled
// kernel code, where it holds none of the C library's locks, and from there it jumps back to the launch.
#pragma once

#include <cstdint>
#include <exception>

#include "runtime/threads.h"

namespace toprope {

// Not an Error, so that nothing takes it for a fault of the kernel.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "the launch was stopped by Ctrl-C"; }
};

// Says whether Ctrl-C stops this thread's launches; at most one thread may say yes. The handler of SIGINT that was
// there is still called.
void stop_launches_on_ctrl_c(bool stops);

// Whether a program has set a handler since then.
bool has_foreign_ctrl_c_handler();

// Has Ctrl-C count in a GPU's Fault::alarms from now on.
void add_alarms(uint32_t& alarms);

void add_kernel_code(uintptr_t begin, uintptr_t end);

// Lives on the launching thread while a launch runs.
class StoppableLaunch {
 public:
  StoppableLaunch();
  ~StoppableLaunch();
  StoppableLaunch(const StoppableLaunch&) = delete;
  StoppableLaunch& operator=(const StoppableLaunch&) = delete;

  // Runs task(index) on one of the launch's threads. Returns false if it was stopped, in which case the frames
  // between here and the kernel's code were dropped.
  bool run(IndexedTask task, int64_t index) const;

  // The same inside such a task, for a caller whose own frame must be kept.
  static bool run_inner(IndexedTask task, int64_t index);

  // Inside a task: calls `leave`, which may run other fibers, and then stops if the launch is stopping.
  static void pause(void (*leave)());

  void throw_if_stopped() const;

 private:
  bool is_watched_;
};

}  // namespace toprope
