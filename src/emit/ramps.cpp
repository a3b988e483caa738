// Finds the integers and addresses that step evenly from lane to lane, so that accesses and masks need scalars only.
#include "emit/arithmetic.h"
#include "emit/elements.h"

namespace toprope::emit {

using namespace ir;

std::optional<Ramp> Elements::ramp(Value* value, const Point& point) {
  if (!is_index(value->type)) return std::nullopt;
  if (const std::optional<int64_t> number = small_constant(value)) {
    return Ramp{std::to_string(*number)};
  }
  if (!varies(point) || value->type.count() == 1) return Ramp{at(value, point).text};
  if (context_.schedule.is_held(value)) return std::nullopt;
  return memoised(ramps_, value, point, [&] { return derive_ramp(*value->op, point); });
}

// That the ramp's part does not wrap within these lanes.
Texts Elements::exactness(const Ramp& ramp) const {
  return ramp.part ? Texts{fmt::format("{}.is_exact({})", ramp.part->text(), sweep_.lanes())} : Texts();
}

// Trades the ramp's part for a condition.
void Elements::assume_exact(Ramp& ramp) const {
  ramp.conditions = ramp.conditions + exactness(ramp);
  ramp.part.reset();
}

std::optional<Ramp> Elements::derive_ramp(const Op& op, const Point& point) {
  if (is_view(op)) return ramp(op.operands[0], sweep_.source(op, point));
  if (op.code == Opcode::Iota && !point[0].scattered) return Ramp{point[0].first, std::to_string(point[0].stride)};
  if (!is_elementwise(op) || op.operands.size() > 2) return std::nullopt;
  std::optional<Ramp> a = ramp(op.operands[0], point);
  if (!a || op.code == Opcode::Bitcast) return a;
  const DType dtype = op.result()->type.storage();
  if (op.code == Opcode::Cast) {
    a->part.reset();
    if (dtype == DType::Int64 && a->stride != "0" && may_wrap(op.operands[0])) a->part = {a->first, a->stride};
    if (!small_number(a->first)) a->first = fmt::format("cast<{}>({})", element_type(dtype), a->first);
    a->first = code_.let(a->first, element_type(dtype));
    if (!small_number(a->stride)) a->stride = code_.let(a->stride, element_type(dtype));
    return a;
  }
  std::optional<Ramp> b = ramp(op.operands.back(), point);
  if (!b) return std::nullopt;
  const auto scale = [&](Ramp x, const std::string& factor) {
    x.first = index_arithmetic(code_, Fn::Mul, dtype, x.first, factor);
    x.stride = index_arithmetic(code_, Fn::Mul, dtype, x.stride, factor);
    if (x.part) x.part->scale = index_arithmetic(code_, Fn::Mul, dtype, x.part->scale, factor);
    return x;
  };
  if (op.code == Opcode::Offset) b = scale(*b, std::to_string(size_of(op.result()->type.dtype)));
  const Fn fn = op.code == Opcode::Offset ? Fn::Add : op.fn;
  if (fn == Fn::Mul && a->stride == "0") std::swap(a, b);
  if (fn != Fn::Neg && (a->part || fn != Fn::Add)) assume_exact(*b);
  a->conditions = a->conditions + b->conditions;
  if (!a->part) a->part = b->part;
  switch (fn) {
    case Fn::Add:
    case Fn::Sub:
      a->first = index_arithmetic(code_, fn, dtype, a->first, b->first);
      a->stride = index_arithmetic(code_, fn, dtype, a->stride, b->stride);
      return a;
    case Fn::Neg: return scale(*a, "-1");
    case Fn::Mul: return b->stride == "0" ? std::optional(scale(*a, b->first)) : std::nullopt;
    case Fn::Div:
    case Fn::Rem: return b->stride == "0" ? divide(op, *a, *b) : std::nullopt;
    default: return std::nullopt;
  }
}

// Most groups of lanes share their quotient.
std::optional<Ramp> Elements::divide(const Op& op, Ramp dividend, const Ramp& divisor) {
  const std::optional<int64_t> stride = small_number(dividend.stride);
  if (!stride || *stride < 0) return std::nullopt;
  const char* type = element_type(op.result()->type.dtype);
  const std::string operands = fmt::format("{}, {}", dividend.first, divisor.first);
  assume_exact(dividend);
  if (*stride > 0) {
    dividend.conditions.push_back(
        code_.let(fmt::format("shares_quotient<{}>({}, {})", type, operands, *stride * (sweep_.lanes() - 1))));
  }
  dividend.first = code_.let(fmt::format("{}<{}>({})", info(op.fn).name, type, operands));
  if (op.fn == Fn::Div) dividend.stride = Ramp().stride;
  return dividend;
}

// Matches a comparison of rising integers with one that all lanes share.
std::optional<Elements::Threshold> Elements::threshold(const Op& op, const Point& point) {
  if (!ordering(op)) return std::nullopt;
  std::optional<Ramp> rising = ramp(op.operands[0], point), bound = rising ? ramp(op.operands[1], point) : std::nullopt;
  if (!bound || !rising->conditions.empty() || !bound->conditions.empty()) return std::nullopt;
  bool below = op.fn == Fn::Lt || op.fn == Fn::Le;
  if (rising->stride == "0") {
    std::swap(rising, bound);
    below = !below;
  }
  if (rising->stride != "1" || bound->stride != "0" || bound->part) return std::nullopt;
  const bool inclusive = (op.fn == Fn::Le || op.fn == Fn::Ge) == below;
  const char* type = element_type(op.operands[0]->type.storage());
  return Threshold{fmt::format("<{}, {}>({}, {}", type, inclusive, rising->first, bound->first), below, *rising, type};
}

Texts Elements::all_true(Value* mask, const Point& point) {
  if (constant_int(mask) == 1) return {};
  return memoised(truths_, mask, point, [&]() -> Texts {
    if (varies(point) && !context_.schedule.is_held(mask)) {
      const Op& op = *mask->op;
      if (is_view(op)) return all_true(op.operands[0], sweep_.source(op, point));
      if (defined_by(mask, Fn::And) != nullptr) {
        const Texts first = all_true(op.operands[0], point);
        return first + all_true(op.operands[1], point);
      }
      if (const std::optional<Threshold> found = threshold(op, point)) {
        const int last = sweep_.lanes() - 1;
        const std::string holds = found->below ? fmt::format("is_below{}, {})", found->arguments, last)
                                               : fmt::format("!is_below{}, 0) & ({} <= kHighest<{}> - {})",
                                                             found->arguments, found->rising.first, found->type, last);
        return Texts{code_.let(holds, "bool")} + exactness(found->rising);
      }
    }
    const Term term = at(mask, point);
    return {term.varies ? fmt::format("all<{}>({})", sweep_.lanes(), term.text) : term.text};
  });
}

// Counts, the least of which is a number of lanes from the first on in which the mask is true.
std::optional<Texts> Elements::leading_true(Value* mask, const Point& point) {
  if (constant_int(mask) == 1) return Texts();
  if (!varies(point) || mask->type.count() == 1)
    return Texts{fmt::format("{} ? kHighest<int> : 0", at(mask, point).text)};
  if (context_.schedule.is_held(mask)) return std::nullopt;
  return memoised(counts_, mask, point, [&]() -> std::optional<Texts> {
    const Op& op = *mask->op;
    if (is_view(op)) return leading_true(op.operands[0], sweep_.source(op, point));
    if (defined_by(mask, Fn::And) != nullptr) {
      const std::optional<Texts> first = leading_true(op.operands[0], point),
                                 second = leading_true(op.operands[1], point);
      return first && second ? std::optional(*first + *second) : std::nullopt;
    }
    const std::optional<Threshold> found = threshold(op, point);
    if (!found) return std::nullopt;
    const Ramp& rising = found->rising;
    Texts counts{found->below ? fmt::format("count_below{})", found->arguments)
                              : fmt::format("is_below{0}, 0) ? 0 : count_below<{1}, true>({2}, kHighest<{1}>)",
                                            found->arguments, found->type, rising.first)};
    if (rising.part) counts.push_back(rising.part->text() + ".exact_lanes()");
    return counts;
  });
}

std::string Elements::mask_bits(Value* mask, const Point& point) {
  return memoised(bits_, mask, point, [&]() -> std::string {
    if (varies(point) && !context_.schedule.is_held(mask)) {
      const Op& op = *mask->op;
      if (is_view(op)) return mask_bits(op.operands[0], sweep_.source(op, point));
      if (defined_by(mask, Fn::And) != nullptr) {
        const std::string first = mask_bits(op.operands[0], point);
        return code_.let(fmt::format("{} & {}", first, mask_bits(op.operands[1], point)));
      }
      if (const std::optional<Threshold> found = threshold(op, point)) {
        return code_.let(
            fmt::format("{}lanes_below{}{})", found->below ? "" : "~", found->arguments, found->rising.and_part()));
      }
    }
    const Term term = at(mask, point);
    return term.varies ? fmt::format("bits_of<{}>({})", sweep_.lanes(), term.text)
                       : fmt::format("({} ? ~0U : 0U)", term.text);
  });
}

}  // namespace toprope::emit
