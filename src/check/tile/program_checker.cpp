#include "check/tile/program_checker.h"

#include <list>

#include "check/session.h"
#include "check/tile/recorder.h"
#include "check/tile/ub_estimate.h"
#include "ir/scatter_add.h"
#include "support/files.h"

namespace toprope::check {
namespace {

constexpr uint32_t kMostPrograms = 65535;

void check_grid(const ir::Function& function, uint32_t programs, Findings& findings) {
  if (programs <= kMostPrograms || function.body->ops.empty() || environment("TRITON_ALL_BLOCKS_PARALLEL") == "1")
    return;
  findings.add({Rule::ChipLimit, Severity::Error, site_of(*function.body->ops.front())}, -1, [&] {
    return Finding{
        fmt::format("{} is launched as {} programs; the chip takes at most {}", function.name, programs, kMostPrograms),
        "launch one program for each core and loop inside it, or set TRITON_ALL_BLOCKS_PARALLEL=1"};
  });
}

}  // namespace

ProgramChecker::ProgramChecker(const watch::ProgramFacts& program)
    : function_(program.function),
      is_whole_(program.is_whole),
      is_for_chip_(program.is_for_chip),
      origins_(function_),
      instrumented_(instrument(function_)) {}

void ProgramChecker::watch(tile::Launch<>& launch, const std::function<void()>& run) {
  Findings findings;
  if (is_for_chip_) {
    check_grid(function_, launch.programs, findings);
    (is_whole_ ? estimate_each_operation : estimate_live_tiles)(function_, default_chip(), findings);
  }

  std::list<std::vector<uint8_t>> flags;
  tile::Argument* added = launch.arguments + function_.params().size();
  for (const int workspace : instrumented_.workspaces) {
    const uint64_t count = launch.arguments[workspace].span.bytes / size_of(function_.params()[workspace]->type.dtype);
    const auto address = reinterpret_cast<uint64_t>(flags.emplace_back(count).data());
    *added++ = tile::Argument::workspace(address, count);
  }

  Recorder recorder(function_, origins_, instrumented_, launch, findings);
  launch.scratch = reinterpret_cast<char*>(static_cast<tile::Watcher*>(&recorder));
  try {
    run();
  } catch (const KernelError& error) {
    recorder.finish();
    if (error.rule() == Rule::Unsupported) findings.note_gap(error);
    // No probe sees a scatter's indices.
    if (error.rule() == Rule::OutOfBounds && !findings.has(Rule::OutOfBounds)) {
      findings.add({Rule::OutOfBounds, Severity::Error, {error.where().file.c_str(), error.where().line}}, -1,
                   [] { return Finding{ir::kBadScatterIndex}; });
    }
    log_launch(function_.name, findings);
    throw;
  }
  recorder.finish();
  log_launch(function_.name, findings);
}

}  // namespace toprope::check
