// The text of element-wise operations, as calls of device/tile/functions.h.
#pragma once

#include "emit/sweep.h"

namespace toprope::emit {

std::string call(ir::Fn fn, const Texts& operands);

// A Map, Cast, Bitcast or Offset of these operands.
Term elementwise(Sweep& sweep, const ir::Op& op, const std::vector<Term>& operands);

// Numbers so small that a product of two fits an int32.
std::optional<int64_t> small_number(const std::string& text);
std::optional<int64_t> small_constant(ir::Value* value);
// Adds, subtracts or multiplies two scalars, here and now if they are small numbers.
std::string index_arithmetic(Code& code, ir::Fn fn, DType dtype, const std::string& a, const std::string& b);

// False only if the integers are sure to lie well within int32, whatever the arguments.
bool may_wrap(ir::Value* value);

// The conditions of both, each once.
Texts operator+(Texts first, const Texts& second);
std::string all_of(const Texts& conditions);

}  // namespace toprope::emit
