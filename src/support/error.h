// The exceptions that reach users. Python sees each under the same name in `toprope`.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "base/rule.h"

namespace toprope {

// A place in the user's source. An empty file means that none is known.
struct SourceLine {
  std::string file;
  int line = 0;
};

// A bad argument, or something missing from the machine. It is also the base of the other three.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, SourceLine where = {});
  const SourceLine& where() const { return where_; }

 private:
  SourceLine where_;
};

// The user's source cannot be compiled.
class CompileError : public Error {
  using Error::Error;
};

// A kernel could not go on. Python sees one for Rule::Unsupported as UnsupportedError.
class KernelError : public Error {
 public:
  explicit KernelError(const std::string& message, SourceLine where = {}, Rule rule = Rule::Assertion)
      : Error(message, std::move(where)), rule_(rule) {}
  Rule rule() const { return rule_; }

 private:
  Rule rule_;
};

// A fault in Toprope.
class InternalError : public Error {
  using Error::Error;
};

template <class Kind = Error, class... Values>
[[noreturn]] void fail(fmt::format_string<Values...> format, Values&&... values) {
  throw Kind(fmt::format(format, std::forward<Values>(values)...));
}

// The message starts with "file:line: ".
template <class Kind, class... Values>
[[noreturn]] void fail_at(const SourceLine& where, fmt::format_string<Values...> format, Values&&... values) {
  throw Kind(fmt::format("{}:{}: {}", where.file, where.line, fmt::format(format, std::forward<Values>(values)...)),
             where);
}

}  // namespace toprope
