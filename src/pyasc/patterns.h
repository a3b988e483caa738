// Spells operations as Ascend C. In a pattern $0, $1, ... stand for the operands. That of an operation with a result is
// an expression, unless it declares its results itself, as $r0, $r1, ...
#pragma once

#include <map>

#include "ir/calls.h"

namespace toprope::pyasc {

class Patterns {
 public:
  std::string of(const ir::Op& op);

  // The structs and the constants that the patterns so far refer to.
  const std::string& declarations() const { return declarations_; }

 private:
  std::string of_call(const ir::Op& op);
  std::string of_own_syntax(const ir::Op& op);
  std::string of_struct(const ir::Op& op, bool is_constant);
  std::string argument(const ir::Op& op, size_t index);
  std::string template_arguments(const ir::Op& op);
  std::string constant(const ir::Value* value);
  std::string name_of(const schema::Record& record);

  std::string declarations_;
  std::map<const void*, std::string> declared_;  // their names, by record or by value
};

}  // namespace toprope::pyasc
