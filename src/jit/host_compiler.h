// Builds C++ for this CPU with the machine's compiler, and loads it.
//
// TOPROPE_CXX names the compiler (default: g++, c++ or clang++) and TOPROPE_CPU its -march (default: native).
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "jit/cache.h"
#include "jit/diagnostics.h"

namespace toprope::jit {

using Flags = std::vector<std::string>;

// Loaded code. It is never unloaded, since another thread may still be running it.
class HostModule {
 public:
  explicit HostModule(const Product& product);

  // Null if there is no such symbol.
  void* find(const char* name) const;

  template <class T>
  T* get(const char* name) const {
    return reinterpret_cast<T*>(require(name));
  }

 private:
  void* require(const char* name) const;
  void* handle_;
};

// Builds and loads generated source that includes only device headers. `flags` follow the defaults (-O2, no fused
// multiply-add, no strict aliasing, wrapping integers, hidden symbols), so entry points need TOPROPE_EXPORT.
HostModule load_host(const std::string& source, const Flags& flags = {});

// Returns a shared object, or an object if `flags` say so.
std::string compile_host(const std::string& source, const Flags& flags, Author author);

// Returns an executable, or a shared object if `flags` say so. `objects` are files' bytes.
std::string link_host(const std::vector<std::string>& objects, const Flags& flags);

// How any compiler is to read C++ for Toprope, and for which processor it is to build.
Flags language_flags();
std::string processor_flag();

// The compiler, its default flags, the processor and the device headers, for cache keys.
std::string host_identity();

// Throws an Error that says how to get one.
std::string host_compiler_path();

}  // namespace toprope::jit
