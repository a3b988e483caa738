// How types, constants, operators and the user's names are written in Ascend C.
#pragma once

#include <map>
#include <set>

#include "ir/ir.h"

namespace toprope::pyasc {

const char* type_name(DType dtype);
std::string spell(const ir::Type& type);
std::string spell_constant(const ir::Op& op);

// Of arithmetic or a conversion, as in patterns.h.
std::string pattern_of_scalar(const ir::Op& op);

// Whether it is a division that C++ could trap on. Its pattern then calls what kDivision defines.
bool needs_guard(const ir::Op& op);
extern const char* const kDivision;

// Whether an operator beside it could bind tighter than one inside it.
bool needs_parentheses(std::string_view expression);

// Distinct identifiers that resemble what they are asked for and mean nothing else to the compiler.
class Identifiers {
 public:
  std::string take(std::string_view wanted);

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> counts_;
};

}  // namespace toprope::pyasc
