#include "project/origin.h"

#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "support/error.h"
#include "support/text.h"

namespace toprope::project {

Origin Origin::resolved() const {
  if (access(path.c_str(), R_OK) != 0) fail("'{}' cannot be read: {}", path, std::strerror(errno));
  Origin result = with_path(std::filesystem::absolute(path).lexically_normal());
  for (std::string& folder : result.include_dirs) folder = std::filesystem::absolute(folder);
  return result;
}

std::string Origin::words() const {
  std::string text = path + '\0';
  for (const auto& [name, value] : defines) text += fmt::format("-D{}={}", name, value) + '\0';
  for (const std::string& folder : include_dirs) text += "-I" + folder + '\0';
  return text;
}

std::string Origin::literal() const { return fmt::format("{{{}, {}}}", string_literal(words()), words().size()); }

Origin Origin::from_words(std::string_view words) {
  Origin origin;
  for (const std::string_view word : split(words, '\0')) {
    origin.path.empty() ? static_cast<void>(origin.path = word) : origin.add_option(word);
  }
  return origin;
}

void Origin::add_option(std::string_view option) {
  const std::string_view rest = option.substr(std::min<size_t>(2, option.size()));
  const size_t equals = rest.find('=');
  if (rest.empty() || !(option.starts_with("-I") || option.starts_with("-D"))) {
    fail("the option '{}' is neither -IFOLDER nor -DNAME[=VALUE]", option);
  }
  if (option.starts_with("-I")) {
    include_dirs.emplace_back(rest);
  } else {
    defines[std::string(rest.substr(0, equals))] = equals == std::string_view::npos ? "1" : rest.substr(equals + 1);
  }
}

ascendc::Source Origin::kernels() const { return {.path = path, .defines = defines, .include_dirs = include_dirs}; }

}  // namespace toprope::project
