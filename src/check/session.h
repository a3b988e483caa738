// Whether launches are checked, and where their findings go.
//
// The environment says so, which reaches child processes and programs with no Python in them:
//   TOPROPE_CHECK_LOG      a file; each checked launch appends a line of JSON to it
//   TOPROPE_AUTO_SYNC      "off" to check as if the vendor's compiler inserted no synchronisation
//   TOPROPE_CHECK_TRACES   "1" to log the buffers and the timeline of each kernel's first launch
#pragma once

#include <string>

namespace toprope::check {

class Findings;

// Takes the settings from the environment again, and starts afresh.
void reread_settings();

struct Options {
  bool auto_sync;
  bool wants_trace;
};

// For a launch of the kernel with this address.
Options options_for(const void* kernel);

// Logs a launch, with those of its findings that this process has not logged yet. `trace` is JSON, or empty.
void log_launch(const std::string& kernel, const Findings& findings, const std::string& trace = "");

}  // namespace toprope::check
