#include "jit/host_compiler.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <fstream>
#include <span>

#include "jit/installation.h"
#include "runtime/interrupts.h"
#include "support/error.h"
#include "support/process.h"
#include "support/text.h"

namespace toprope::jit {
namespace {

Flags default_flags() {
  Flags flags = language_flags();
  flags.insert(flags.end(), {"-O2", processor_flag(), "-fdiagnostics-color=never", "-w"});
  return flags;
}

// What -march=native depends on.
const std::string& processor() {
  static const std::string description = [] {
    std::ifstream file("/proc/cpuinfo");
    std::string kept;
    for (std::string line; std::getline(file, line) && !line.empty();) {
      for (const char* field : {"vendor_id", "cpu family", "model", "flags", "Features", "CPU part", "isa"}) {
        if (line.starts_with(field)) kept += line;
      }
    }
    return kept;
  }();
  return description;
}

// Returns what it wrote to `output`. A compiler that fails leaves nothing there, which is the only sign of it in a
// process that ignores SIGCHLD.
std::string run_compiler(const Flags& flags, const Flags& files, const std::string& output, Author author) {
  Flags command{host_compiler_path(), "-o", output};
  for (const Flags& part : {default_flags(), files, flags}) command.insert(command.end(), part.begin(), part.end());
  const Finished compiler = run_process(command);
  std::optional<std::string> product = read_file(output);
  if (product && !compiler.has_failed) return std::move(*product);
  if (!compiler.output.empty()) fail_compile(compiler.output, author);
  fail("{} wrote neither {} nor a reason; if that disk is full, set TMPDIR to another", command[0], output);
}

// Lets Ctrl-C stop the code of the loaded object with this path.
int note_code(dl_phdr_info* object, size_t /*bytes*/, void* path) {
  if (*static_cast<const std::string*>(path) != object->dlpi_name) return 0;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const uintptr_t begin = object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) add_kernel_code(begin, begin + segment.p_memsz);
  }
  return 1;
}

}  // namespace

HostModule::HostModule(const Product& product) : handle_(dlopen(product.file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail<CompileError>("the compiled kernel cannot be loaded: {}", dlerror());
  dl_iterate_phdr(note_code, const_cast<std::string*>(&product.file));
}

void* HostModule::find(const char* name) const { return dlsym(handle_, name); }

void* HostModule::require(const char* name) const {
  void* symbol = find(name);
  if (symbol == nullptr) fail<InternalError>("the compiled kernel has no symbol {}", name);
  return symbol;
}

std::string host_compiler_path() {
  const std::string chosen = environment("TOPROPE_CXX");
  for (const std::string& name : chosen.empty() ? Flags{"g++", "c++", "clang++"} : Flags{chosen}) {
    if (std::string path = find_program(name); !path.empty()) return path;
  }
  if (!chosen.empty()) fail("the C++ compiler '{}', named by TOPROPE_CXX, was not found", chosen);
  fail("no C++ compiler was found on PATH; install g++ 12 or newer, or set TOPROPE_CXX");
}

std::string host_identity() {
  return join({file_identity(host_compiler_path()), join(default_flags(), " "), processor(), headers_digest(), ""},
              "\n");
}

Flags language_flags() {
  return {"-std=c++20",           "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math",
          "-fno-strict-aliasing", "-fwrapv",           "-fPIC",           "-fvisibility=hidden",
          "-I" + include_folder()};
}

std::string processor_flag() { return "-march=" + environment("TOPROPE_CPU", "native"); }

std::string compile_host(const std::string& source, const Flags& flags, Author author) {
  const TemporaryFolder folder;
  write_file(folder / "kernel.cpp", source);
  return run_compiler(flags, {"-pipe", "-shared", folder / "kernel.cpp"}, folder / "kernel.so", author);
}

std::string link_host(const std::vector<std::string>& objects, const Flags& flags) {
  const TemporaryFolder folder;
  Flags files;
  for (const std::string& object : objects) {
    write_file(files.emplace_back(folder / fmt::format("{}.o", files.size() + 1)), object);
  }
  return run_compiler(flags, files, folder / "linked", Author::User);
}

HostModule load_host(const std::string& source, const Flags& flags) {
  return HostModule(cached(host_identity() + join(flags, "\n") + '\n' + source, [&] {
    // Generated code needs no libstdc++, and leaving it out shortens the link.
    Flags all = flags;
    all.insert(all.end(), {"-fno-exceptions", "-fno-rtti", "-nodefaultlibs", "-lm", "-lc", "-lgcc"});
    return Build{compile_host(source, all, Author::Toprope)};
  }));
}

}  // namespace toprope::jit
