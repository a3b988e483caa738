// Whether the int32 arithmetic that an AffineAnalysis has looked through is exact.
#pragma once

#include "passes/rewriter.h"

namespace toprope::passes {

// A bool that is true only if each narrow form fits an int32 for all values of its variables. Masks do not count, since
// they may be true only because something wrapped.
Int nothing_wraps(const AffineAnalysis& analysis, Rewriter& rewriter);

}  // namespace toprope::passes
