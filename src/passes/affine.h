// Addresses and masks inside a loop, as sums of variables with symbolic coefficients. An int32 equals its form only
// if it has not wrapped, so whoever relies on the forms must test the narrow ones.
#pragma once

#include <map>

#include "ir/ir.h"

namespace toprope::passes {

// A polynomial in scalars that the loop does not change: each sorted list of value ids has a factor.
struct Polynomial {
  std::map<std::vector<int>, int64_t> terms;

  static Polynomial number(int64_t value);
  bool operator==(const Polynomial&) const = default;
  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator*(const Polynomial& other) const;
  bool is_zero() const { return terms.empty(); }
};

// rest + the sum of coefficient * variable. Every variable is at least 0.
struct Affine {
  std::map<int, Polynomial> coefficients;
  Polynomial rest;

  bool operator==(const Affine&) const = default;
  Affine operator+(const Affine& other) const;
  Affine operator-(const Affine& other) const { return *this + other * Polynomial::number(-1); }
  Affine operator*(const Polynomial& factor) const;
  bool is_invariant() const { return coefficients.empty(); }
};

// dividend = quotient * divisor + remainder. The two are variables if the dividend is at least 0 and the divisor 1.
struct Division {
  Affine dividend;
  Polynomial divisor;
  int quotient, remainder;
};

// The variables are how far the loop and each loop inside it has come from its first index, the coordinates within a
// tile, and the quotients and remainders of those.
class AffineAnalysis {
 public:
  static constexpr int kLoopVariable = 0;

  explicit AffineAnalysis(const ir::Op& loop);
  // The programs along an axis of the grid stand for the loop, and only parameters are known not to change.
  explicit AffineAnalysis(int grid_axis) : grid_axis_(grid_axis) { new_variable(); }

  // In bytes.
  std::optional<Affine> address(const ir::Op& access);
  // Of a scalar.
  std::optional<Affine> form(ir::Value* value) { return form(value, {}); }
  // Forms that are below 0 wherever the access happens.
  std::vector<Affine> limits(const ir::Op& access);

  // A variable is a multiple of its step, which must be positive.
  const std::vector<Polynomial>& steps() const { return steps_; }
  const std::vector<Division>& divisions() const { return divisions_; }
  // Limits that the variables have by their nature, whatever a mask says.
  const std::vector<Affine>& ranges() const { return ranges_; }
  // The forms of the int32s that were widened, divided or compared. All answers so far take them to fit an int32.
  const std::vector<Affine>& narrow_forms() const { return narrow_forms_; }

 private:
  using Point = std::vector<int>;  // for each axis of a tile, its variable, or -1 for coordinate 0

  int new_variable(Polynomial step = Polynomial::number(1));
  bool may_change(const ir::Value* value) const;
  Point point_of(const ir::Op& access);
  static std::optional<Point> operand_point(const ir::Op& op, const Point& point);
  std::optional<Affine> form(ir::Value* value, const Point& point);
  // The same, where the value counts and not only its low bits.
  std::optional<Affine> exact_form(ir::Value* value, const Point& point);
  void note_narrow(const Affine& form);
  bool note_choices(ir::Value* value, const Affine& shift, const Point& point);
  std::optional<Affine> derive(ir::Value* value, const Point& point);
  std::optional<Affine> index_of(const ir::Op& loop);
  std::optional<Affine> divide(ir::Fn fn, const Affine& dividend, const Polynomial& divisor);
  void limit_by_mask(ir::Value* mask, const Point& point, std::vector<Affine>& limits);
  void limit_below(const Affine& smaller, ir::Value* larger, const Point& point, std::vector<Affine>& limits);

  const ir::Op* loop_ = nullptr;
  int grid_axis_ = -1;
  std::vector<Polynomial> steps_;
  std::vector<Division> divisions_;
  std::vector<Affine> ranges_, narrow_forms_;
  std::map<ir::Shape, Point> points_;
  std::map<std::pair<int, Point>, std::optional<Affine>> forms_;
  int budget_ = 20000;  // of steps, so that a huge expression gives up rather than takes long
};

}  // namespace toprope::passes
