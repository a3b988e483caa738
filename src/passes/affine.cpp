#include "passes/affine.h"

#include <algorithm>
#include <numeric>

namespace toprope::passes {

using namespace ir;

namespace {

constexpr size_t kMaxTerms = 64;

Affine variable(int number) { return {{{number, Polynomial::number(1)}}, {}}; }
Affine invariant(int64_t value) { return {{}, Polynomial::number(value)}; }

size_t term_count(const Affine& form) {
  size_t count = form.rest.terms.size();
  for (const auto& [number, coefficient] : form.coefficients) count += coefficient.terms.size();
  return count;
}

// The two values of a choice between positive constants.
std::optional<std::pair<int64_t, int64_t>> positive_choices(const Value* value) {
  const Op* choice = defined_by(value, Fn::Select);
  if (choice == nullptr) return std::nullopt;
  const std::optional<int64_t> a = constant_int(choice->operands[1]), b = constant_int(choice->operands[2]);
  return a > 0 && b > 0 ? std::optional(std::pair(*a, *b)) : std::nullopt;
}

void add_term(Polynomial& sum, const std::vector<int>& monomial, uint64_t factor) {
  int64_t& total = sum.terms[monomial];
  total = static_cast<int64_t>(total + factor);
  if (total == 0) sum.terms.erase(monomial);
}

}  // namespace

Polynomial Polynomial::number(int64_t value) {
  Polynomial result;
  add_term(result, {}, value);
  return result;
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial sum = *this;
  for (const auto& [monomial, factor] : other.terms) add_term(sum, monomial, factor);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial product;
  for (const auto& [left, a] : terms) {
    for (const auto& [right, b] : other.terms) {
      std::vector<int> monomial;
      std::ranges::merge(left, right, std::back_inserter(monomial));
      add_term(product, monomial, static_cast<uint64_t>(a) * b);
    }
  }
  return product;
}

Affine Affine::operator+(const Affine& other) const {
  Affine sum{coefficients, rest + other.rest};
  for (const auto& [number, coefficient] : other.coefficients) {
    sum.coefficients[number] = sum.coefficients[number] + coefficient;
    if (sum.coefficients[number].is_zero()) sum.coefficients.erase(number);
  }
  return sum;
}

Affine Affine::operator*(const Polynomial& factor) const {
  if (factor.is_zero()) return {};
  Affine product{coefficients, rest * factor};
  for (auto& [number, coefficient] : product.coefficients) coefficient = coefficient * factor;
  return product;
}

AffineAnalysis::AffineAnalysis(const Op& loop) : loop_(&loop) { form(loop.blocks[0]->args[0], {}); }

int AffineAnalysis::new_variable(Polynomial step) {
  steps_.push_back(std::move(step));
  return static_cast<int>(steps_.size()) - 1;
}

bool AffineAnalysis::may_change(const Value* value) const {
  return loop_ != nullptr ? encloses(*loop_, value->block) : value->op != nullptr || value->block->owner != nullptr;
}

AffineAnalysis::Point AffineAnalysis::point_of(const Op& access) {
  const Shape& shape = access.operands[0]->type.shape;
  const auto [entry, fresh] = points_.try_emplace(shape);
  for (size_t axis = 0; fresh && axis < shape.size(); ++axis) {
    entry->second.push_back(shape[axis] == 1 ? -1 : new_variable());
    if (shape[axis] > 1) ranges_.push_back(variable(entry->second.back()) - invariant(shape[axis]));
  }
  return entry->second;
}

std::optional<AffineAnalysis::Point> AffineAnalysis::operand_point(const Op& op, const Point& point) {
  if (!is_view(op)) return point;
  const Shape &from = op.operands[0]->type.shape, &to = op.result()->type.shape;
  Point source(from.size(), -1);
  size_t next = 0;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (op.code == Opcode::Permute) source[op.ints[axis]] = point[axis];
    if (op.code == Opcode::Broadcast && from[axis] != 1) source[axis] = point[axis];
    if (op.code == Opcode::Reshape && from[axis] != 1) {
      while (to[next] == 1) ++next;
      if (to[next] != from[axis]) return std::nullopt;
      source[axis] = point[next++];
    }
  }
  return source;
}

std::optional<Affine> AffineAnalysis::address(const Op& access) { return form(access.operands[0], point_of(access)); }

std::optional<Affine> AffineAnalysis::form(Value* value, const Point& point) {
  const std::pair key(value->id, point);
  if (const auto known = forms_.find(key); known != forms_.end()) return known->second;
  std::optional<Affine> result;
  if (is_index(value->type) && --budget_ > 0) result = derive(value, point);
  if (result && term_count(*result) > kMaxTerms) result.reset();
  if (!result && value->type.is_scalar() && !may_change(value)) result = Affine{{}, {{{{value->id}, 1}}}};
  return forms_[key] = result;
}

std::optional<Affine> AffineAnalysis::exact_form(Value* value, const Point& point) {
  std::optional<Affine> found = form(value, point);
  if (!found || value->type.storage() != DType::Int32) return found;
  // Without arithmetic nothing wraps, and a loop's index stays within its bounds.
  const Value* source = value;
  while (source->op != nullptr && is_view(*source->op)) source = source->op->operands[0];
  if (source->op != nullptr && is_elementwise(*source->op)) note_narrow(*found);
  return found;
}

void AffineAnalysis::note_narrow(const Affine& form) {
  if (std::ranges::find(narrow_forms_, form) == narrow_forms_.end()) narrow_forms_.push_back(form);
}

// Notes each int32 that a min or max may pick, plus `shift`. False if one has no form.
bool AffineAnalysis::note_choices(Value* value, const Affine& shift, const Point& point) {
  if (const std::optional<Affine> whole = exact_form(value, point)) return note_narrow(*whole + shift), true;
  const Op* op = value->op;
  if (op == nullptr || --budget_ <= 0) return false;
  const bool picks = defined_by(value, Fn::Min) != nullptr || defined_by(value, Fn::Max) != nullptr;
  const std::optional<Point> source = operand_point(*op, point);
  return source && (picks || is_view(*op)) &&
         std::ranges::all_of(op->operands, [&](Value* x) { return note_choices(x, shift, *source); });
}

std::optional<Affine> AffineAnalysis::derive(Value* value, const Point& point) {
  if (const std::optional<int64_t> number = constant_int(value)) return invariant(*number);
  const Op* op = value->op;
  if (op == nullptr) {
    const Op* owner = value->block->owner;
    const bool counts = owner != nullptr && owner->code == Opcode::For && value == value->block->args[0];
    return counts && may_change(value) ? index_of(*owner) : std::nullopt;
  }
  if (op->code == Opcode::ProgramId && loop_ == nullptr)
    return variable(op->ints[0] == grid_axis_ ? kLoopVariable : new_variable());
  if (op->code == Opcode::Iota) return point[0] < 0 ? Affine{} : variable(point[0]);
  const std::optional<Point> source = operand_point(*op, point);
  if (!source || !(is_view(*op) || is_elementwise(*op)) || !is_index(op->operands[0]->type)) return std::nullopt;
  // What the loop does not change may be narrowed from anything; what it changes is index arithmetic.
  if (op->code == Opcode::Cast && value->type.dtype == DType::Int32 && !may_change(value)) return std::nullopt;
  const bool widens = op->code == Opcode::Cast && value->type.dtype == DType::Int64;
  std::optional<Affine> a = widens ? exact_form(op->operands[0], *source) : form(op->operands[0], *source);
  if (!a || (op->code != Opcode::Map && op->code != Opcode::Offset)) return a;
  const std::optional<Affine> b = form(op->operands.back(), point);
  if (!b) return std::nullopt;
  if (op->code == Opcode::Offset) return *a + *b * Polynomial::number(size_of(value->type.dtype));
  switch (op->fn) {
    case Fn::Add: return *a + *b;
    case Fn::Sub: return *a - *b;
    case Fn::Neg: return Affine{} - *a;
    case Fn::Mul:
      if (a->is_invariant()) return *b * a->rest;
      return b->is_invariant() ? std::optional(*a * b->rest) : std::nullopt;
    case Fn::Div:
    case Fn::Rem:
      if (a->is_invariant() || !b->is_invariant()) return std::nullopt;
      for (Value* operand : op->operands) exact_form(operand, point);
      return divide(op->fn, *a, b->rest);
    default: return std::nullopt;
  }
}

std::optional<Affine> AffineAnalysis::index_of(const Op& loop) {
  const std::optional<Affine> begin = exact_form(loop.operands[0], {});
  std::optional<Affine> step = exact_form(loop.operands[2], {});
  if (const auto steps = positive_choices(loop.operands[2]); steps && !step)
    step = invariant(std::gcd(steps->first, steps->second));
  if (!begin || !step || !step->is_invariant()) return std::nullopt;
  Affine index = *begin + variable(new_variable(step->rest));
  limit_below(index, loop.operands[1], {}, ranges_);
  return index;
}

std::optional<Affine> AffineAnalysis::divide(Fn fn, const Affine& dividend, const Polynomial& divisor) {
  auto division = std::ranges::find_if(
      divisions_, [&](const Division& known) { return known.dividend == dividend && known.divisor == divisor; });
  if (division == divisions_.end()) {
    const int quotient = new_variable(), remainder = new_variable();
    division = divisions_.insert(division, {dividend, divisor, quotient, remainder});
    ranges_.push_back(variable(remainder) - Affine{{}, divisor});
  }
  return variable(fn == Fn::Div ? division->quotient : division->remainder);
}

std::vector<Affine> AffineAnalysis::limits(const Op& access) {
  std::vector<Affine> limits;
  limit_by_mask(access.operands[1], point_of(access), limits);
  limits.insert(limits.end(), ranges_.begin(), ranges_.end());
  return limits;
}

void AffineAnalysis::limit_by_mask(Value* mask, const Point& point, std::vector<Affine>& limits) {
  const Op* op = mask->op;
  if (op == nullptr || --budget_ <= 0) return;
  if (is_view(*op) || defined_by(mask, Fn::And) != nullptr) {
    const std::optional<Point> source = operand_point(*op, point);
    for (size_t i = 0; source && i < op->operands.size(); ++i) limit_by_mask(op->operands[i], *source, limits);
  } else if (const std::optional<Ordering> order = ordering(*op); order && is_index(order->low->type)) {
    if (const std::optional<Affine> smaller = exact_form(order->low, point))
      limit_below(*smaller - invariant(order->is_strict ? 0 : 1), order->high, point, limits);
  }
}

// Looks through the min and max with which programs clamp a tile's extent.
void AffineAnalysis::limit_below(const Affine& smaller, Value* larger, const Point& point,
                                 std::vector<Affine>& limits) {
  if (const std::optional<Affine> whole = exact_form(larger, point)) limits.push_back(smaller - *whole);
  if (const auto bounds = positive_choices(larger))
    limits.push_back(smaller - invariant(std::max(bounds->first, bounds->second)));
  const Op* op = larger->op;
  if (op == nullptr || op->operands.empty() || !is_index(op->operands[0]->type) || --budget_ <= 0) return;
  Value *a = op->operands[0], *b = op->operands.back();
  if (is_view(*op) || (op->code == Opcode::Cast && larger->type.dtype == DType::Int64)) {
    if (const std::optional<Point> source = operand_point(*op, point)) limit_below(smaller, a, *source, limits);
  }
  if (op->code != Opcode::Map) return;
  for (int side = 0; side < 2; ++side, std::swap(a, b)) {
    const bool is_variable =
        smaller.coefficients.size() == 1 && smaller == variable(smaller.coefficients.begin()->first);
    if (op->fn == Fn::Min || (op->fn == Fn::Max && is_variable && constant_int(b) == 0))
      limit_below(smaller, a, point, limits);
    if (op->fn != Fn::Add && (op->fn != Fn::Sub || side == 1)) continue;
    if (const std::optional<Affine> other = form(b, point); other && !form(a, point)) {
      const Affine shift = op->fn == Fn::Add ? *other : Affine{} - *other;
      if (larger->type.dtype == DType::Int64 || note_choices(a, shift, point))
        limit_below(smaller - shift, a, point, limits);
    }
  }
}

}  // namespace toprope::passes
