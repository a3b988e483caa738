#include "check/session.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "check/ascendc/launch.h"
#include "check/finding.h"
#include "check/tile/program_checker.h"
#include "support/files.h"
#include "support/text.h"

namespace toprope::check {
namespace {

// A page with more would be of no use to anybody.
constexpr size_t kMostTraces = 32;

struct Session {
  std::string log = environment("TOPROPE_CHECK_LOG");
  bool auto_sync = environment("TOPROPE_AUTO_SYNC") != "off";
  bool traces = environment("TOPROPE_CHECK_TRACES") == "1";
  std::set<std::string> logged;
  std::set<const void*> traced;
};

std::mutex mutex;
Session session;

class Checker final : public watch::Observer {
 public:
  Checker() { follow_settings(); }

  void follow_settings() { watch::set_observer(session.log.empty() ? nullptr : this); }

  void watch(const watch::ExplicitLaunch& launch) override { run_checked(launch); }
  std::unique_ptr<watch::ProgramObserver> attach(const watch::ProgramFacts& program) override {
    return std::make_unique<ProgramChecker>(program);
  }
} checker;

// In one write, so that the lines of several processes do not mix.
void append(const std::string& path, const std::string& line) {
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  // The check that started this process is over.
  if (file < 0 && errno == ENOENT) return;
  const bool is_written = file >= 0 && write(file, line.data(), line.size()) == std::ssize(line);
  const int reason = errno;
  if (file >= 0) close(file);
  if (!is_written) fail("the checker's findings cannot be written to '{}': {}", path, std::strerror(reason));
}

}  // namespace

void reread_settings() {
  const std::lock_guard lock(mutex);
  session = {};
  checker.follow_settings();
}

Options options_for(const void* kernel) {
  const std::lock_guard lock(mutex);
  return {session.auto_sync,
          session.traces && session.traced.size() < kMostTraces && session.traced.insert(kernel).second};
}

void log_launch(const std::string& kernel, const Findings& findings, const std::string& trace) {
  const std::lock_guard lock(mutex);
  std::vector<std::string> fresh;
  for (const Finding& finding : findings.sorted()) {
    if (session.logged.insert(finding.key).second) fresh.push_back(to_json(finding));
  }
  append(session.log, fmt::format("{{\"kernel\":{},\"findings\":[{}],\"gap\":{},\"trace\":{}}}\n", json_string(kernel),
                                  join(fresh, ","), json_string(findings.gap()), trace.empty() ? "null" : trace));
}

}  // namespace toprope::check
