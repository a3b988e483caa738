// Garbage in a kernel's scalars, as the front end, the checking build and the library pass it around.
#pragma once

#include "base/target.h"

namespace toprope::check {

struct Garbage {
  uint64_t bits;
  // An odd number of the watcher's, or the address of the Site that declares a variable that was never set.
  uint64_t origin;
};

// What garbage must not decide.
enum class Misuse : uint8_t { Branch, Address, Operand };

}  // namespace toprope::check
