// A function as bytes, for a process that has the same schema. Its records must be the schema's own.
#pragma once

#include "ir/ir.h"

namespace toprope::ir {

std::string to_bytes(const Function& function);
Function from_bytes(const std::string& bytes);

}  // namespace toprope::ir
