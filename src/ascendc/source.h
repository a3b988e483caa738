// Builds an Ascend C source for the CPU or a GPU, through the cache.
//
// The host compiler preprocesses it for either target. The text is then rewritten (declarations.h) and given
// a small generated tail that runs its entries and describes their types.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ascendc/launch.h"
#include "jit/host_compiler.h"
#include "runtime/chip.h"

namespace toprope::ascendc {

struct Source {
  std::string path;
  std::string tiling_header;  // may be empty
  std::map<std::string, std::string> defines;
  std::vector<std::string> include_dirs;
  std::vector<std::string> instances;  // of template entries, such as "add<half, 2>"
  Chip chip = default_chip();
  std::string text;          // generated source; if there is any, `path` only names it in messages
  bool is_checked = false;   // the build that tells the checker what it does; Module sets this
  bool is_program = false;   // it may hold host code too, which is left out (host_code.h)
  bool is_for_cube = false;  // the build that cube cores run; the functions below set this

  // With absolute paths. Throws an Error for a file that cannot be read.
  Source resolved() const;
};

// TOPROPE_DEBUG: CPU code is built for a debugger, unoptimised and with every statement on its own.
bool is_debugging();

// Macros, include folders, and an -include for each file.
jit::Flags preprocessor_flags(const Source& source);

// The module exports:
//   toprope_entries     a line for each entry: its name, its expression and its parameters' names, between tabs. A
//                       template has no expression.
//   toprope_mixes       a Mix for each line
//   toprope_run_N       runs the entry on line N as one core, if it has vector cores
//   toprope_describe    gives a TypeSink each entry's signature, and then the tiling type if there is one
jit::HostModule build_for_cpu(const Source& source);

// Exports toprope_run_N for cube cores, for each line's number and expression.
jit::HostModule build_cube_for_cpu(const Source& source, const std::map<size_t, std::string>& entries);

struct GpuTarget {
  std::string architecture;  // such as "sm_90a"
  bool ub_is_shared;         // else it lies in global memory
};

struct GpuCode {
  std::string cubin;  // its kernel is toprope_run
  bool waits_for_other_cores;
  bool uses_cube_memory;
  bool dereferences_pointers;
};

// `expression` is that of toprope_entries.
GpuCode build_for_gpu(const Source& source, const std::string& expression, Mix mix, const GpuTarget& target);

}  // namespace toprope::ascendc
