// A user's source or operator folder, with the options that it is built with.
#pragma once

#include "ascendc/source.h"

namespace toprope::project {

struct Origin {
  std::string path;
  std::map<std::string, std::string> defines;
  std::vector<std::string> include_dirs;

  // With absolute paths. Throws an Error if `path` cannot be read.
  Origin resolved() const;

  Origin with_path(const std::string& other) const { return {other, defines, include_dirs}; }

  // As toprope/launch.h holds it, so that a program can build its kernels.
  std::string words() const;
  static Origin from_words(std::string_view words);

  // Takes "-IFOLDER", "-DNAME" or "-DNAME=VALUE".
  void add_option(std::string_view option);

  // A brace list for a host::Origin.
  std::string literal() const;

  // The kernels of a program's source.
  ascendc::Source kernels() const;
};

}  // namespace toprope::project
