// Checks the launches of one tile program, by running an instrumented build of it in its place.
#pragma once

#include <list>
#include <mutex>

#include "check/tile/instrument.h"
#include "ir/origins.h"
#include "tile/executable.h"

namespace toprope::check {

class ProgramChecker {
 public:
  // The function must outlive it. `is_whole` is as for tile::Program.
  ProgramChecker(const ir::Function& function, bool is_whole);

  // The launch has its arguments and the user's axes of the grid.
  void run(tile::Launch<>& launch, const tile::Conditions& conditions, bool is_for_chip);

 private:
  const tile::Executable& executable(const tile::Conditions& conditions);

  const ir::Function& function_;
  bool is_whole_;
  ir::Origins origins_;
  Instrumented instrumented_;
  std::mutex mutex_;
  std::list<std::pair<tile::Conditions, std::unique_ptr<tile::Executable>>> builds_;
};

}  // namespace toprope::check
