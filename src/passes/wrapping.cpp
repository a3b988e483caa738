// The sums are taken in float64, which cannot overflow here and is exact near the limit.
#include "passes/wrapping.h"

namespace toprope::passes {

using namespace ir;

namespace {

class Extremes {
 public:
  Extremes(const AffineAnalysis& analysis, Rewriter& b) : analysis_(analysis), b_(b) {}

  Int real(Int x) const { return {&b_, b_.cast(x.value, DType::Float64)}; }
  Int real(int64_t x) const { return real(b_.number(x)); }

  // The greatest value of a form, if each variable has a limit.
  std::optional<Int> greatest(const Affine& form) const {
    Int total = real(b_.int_of(form.rest));
    for (const auto& [variable, coefficient] : form.coefficients) {
      const Int factor = b_.int_of(coefficient).max(b_.number(0));
      if (constant_int(factor.value) == 0) continue;
      const std::optional<Int> most = greatest(variable);
      if (!most) return std::nullopt;
      total = total + real(factor) * *most;
    }
    return total;
  }

 private:
  std::optional<Int> greatest(int variable) const {
    std::optional<Int> least;
    for (const Affine& range : analysis_.ranges()) {
      if (range.coefficients != std::map<int, Polynomial>{{variable, Polynomial::number(1)}}) continue;
      const Int bound = b_.number(-1) - b_.int_of(range.rest);
      least = least ? least->min(bound) : bound;
    }
    if (least) return real(least->max(b_.number(0)));
    for (const Division& division : analysis_.divisions()) {
      const std::optional<Int> dividend = division.quotient == variable ? greatest(division.dividend) : std::nullopt;
      if (dividend) return *dividend / real(b_.int_of(division.divisor));
    }
    return std::nullopt;
  }

  const AffineAnalysis& analysis_;
  Rewriter& b_;
};

}  // namespace

Int nothing_wraps(const AffineAnalysis& analysis, Rewriter& rewriter) {
  const Extremes extremes(analysis, rewriter);
  Int holds = Int::truth(rewriter, true);
  for (const Affine& form : analysis.narrow_forms()) {
    const std::optional<Int> above = extremes.greatest(form), below = extremes.greatest(Affine{} - form);
    if (!above || !below) return Int::truth(rewriter, false);
    holds = holds & (*above <= extremes.real(INT32_MAX)) & (*below <= extremes.real(-int64_t{INT32_MIN}));
  }
  return holds;
}

}  // namespace toprope::passes
