// Where this copy of Toprope keeps what kernels are built against.
#pragma once

#include <string>

namespace toprope::jit {

// The shared library that holds this code.
const std::string& library_path();

// The device headers.
const std::string& include_folder();

// Of the headers for users' host code.
inline std::string host_include_folder() { return include_folder() + "/host"; }

// Changes whenever a device header does; part of every cache key.
const std::string& headers_digest();

// A file's real path, size and time: tells one build of a compiler from another without running it.
std::string file_identity(const std::string& path);

}  // namespace toprope::jit
