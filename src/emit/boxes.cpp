#include "emit/boxes.h"

#include <algorithm>

#include "emit/arithmetic.h"
#include "support/text.h"

namespace toprope::emit {

using namespace ir;

namespace {

bool is_uniform(const Box& box) { return std::ranges::count(box.strides, "0") == std::ssize(box.strides); }

// The strides of a view, or nothing if it merges or splits axes.
std::optional<Texts> viewed(const Op& view, const Texts& strides) {
  const Shape &from = view.operands[0]->type.shape, &to = view.result()->type.shape;
  if (view.code == Opcode::Reshape && squeezed(from) != squeezed(to)) return std::nullopt;
  Texts result(to.size(), "0");
  for (size_t axis = 0, next = 0; axis < to.size() && !from.empty(); ++axis) {
    if (view.code == Opcode::Permute) result[axis] = strides[view.ints[axis]];
    if (view.code == Opcode::Broadcast) result[axis] = strides[axis];
    if (view.code != Opcode::Reshape || to[axis] == 1) continue;
    while (from[next] == 1) ++next;
    result[axis] = strides[next++];
  }
  return result;
}

Texts last_coordinates(const Shape& shape) {
  Texts lasts;
  for (const int64_t extent : shape) lasts.push_back(std::to_string(extent - 1));
  return lasts;
}

Box widened(Code& code, Box box) {
  if (!small_number(box.origin)) box.origin = code.let(fmt::format("cast<int64_t>({})", box.origin));
  for (std::string& stride : box.strides) {
    if (!small_number(stride)) stride = code.let(stride, "int64_t");
  }
  return box;
}

}  // namespace

std::string Box::at(const Point& point) const {
  std::string text = origin;
  for (size_t axis = 0; axis < strides.size(); ++axis)
    text += fmt::format(" + int64_t{{{}}} * {}", strides[axis], point[axis].first);
  return text;
}

std::optional<Box> Boxes::of(Value* value) {
  if (!is_index(value->type)) return std::nullopt;
  if (value->type.count() == 1) {
    const std::optional<int64_t> number = small_constant(value);
    return Box{number ? std::to_string(*number) : context_.name(value), Texts(value->type.rank(), "0")};
  }
  if (!known_.contains(value->id)) {
    known_[value->id] = value->op != nullptr && --budget_ > 0 ? derive(*value->op) : std::nullopt;
  }
  return known_[value->id];
}

Box Boxes::combine(Fn fn, DType dtype, Box a, const Box& b) {
  a.origin = index_arithmetic(code_, fn, dtype, a.origin, b.origin);
  for (size_t axis = 0; axis < a.strides.size(); ++axis) {
    a.strides[axis] = index_arithmetic(code_, fn, dtype, a.strides[axis], b.strides[axis]);
  }
  a.conditions = a.conditions + b.conditions;
  return a;
}

Box Boxes::scaled(DType dtype, Box box, const std::string& factor) {
  const Box factors{factor, Texts(box.strides.size(), factor)};
  return combine(Fn::Mul, dtype, std::move(box), factors);
}

Box Boxes::unwrapped(Value* value, Box box) {
  const bool is_wide = value->type.storage() == DType::Int64;
  if (!is_wide) box = widened(code_, std::move(box));
  if (is_uniform(box) || !may_wrap(value)) return box;
  if (is_wide) {
    Texts fits{fmt::format("magnitude({}) < 1L << 60", box.origin)};
    for (const std::string& stride : box.strides) {
      if (!small_number(stride)) fits.push_back(fmt::format("is_int32({})", stride));
    }
    exactness_ = exactness_ + fits;
    return box;
  }
  const Texts firsts(value->type.rank(), "0"), lasts = last_coordinates(value->type.shape);
  const auto may_fall = [](const std::string& stride) { return small_number(stride).value_or(-1) < 0; };
  if (std::ranges::any_of(box.strides, may_fall))
    exactness_.push_back(fmt::format("{} >= kLowest<int>", extreme(Fn::Min, box, firsts, lasts)));
  exactness_.push_back(fmt::format("{} <= kHighest<int>", extreme(Fn::Max, box, firsts, lasts)));
  return box;
}

std::string Boxes::extreme(Fn fn, const Box& box, const Texts& firsts, const Texts& lasts) {
  std::string text = fmt::format("int64_t{{{}}}", box.origin);
  for (size_t axis = 0; axis < firsts.size(); ++axis) {
    if (box.strides[axis] == "0") continue;
    text += fmt::format(" + int64_t{{{0}}} * ({0} {1} 0 ? {2} : {3})", box.strides[axis], fn == Fn::Min ? '>' : '<',
                        firsts[axis], lasts[axis]);
  }
  return code_.let(text);
}

std::optional<Box> Boxes::derive(const Op& op) {
  if (op.code == Opcode::Iota) return Box{"0", {"1"}};
  if (!(is_elementwise(op) || is_view(op)) || op.operands.size() > 2) return std::nullopt;
  std::optional<Box> a = of(op.operands[0]), b = a ? of(op.operands.back()) : std::nullopt;
  if (!b) return std::nullopt;
  const Type& type = op.result()->type;
  if (is_view(op)) {
    const std::optional<Texts> strides = viewed(op, a->strides);
    return strides ? std::optional(Box{a->origin, *strides, a->conditions}) : std::nullopt;
  }
  const DType dtype = type.storage();
  if (op.code == Opcode::Offset)
    return combine(Fn::Add, dtype, *a, scaled(dtype, *b, std::to_string(size_of(type.dtype))));
  if (op.code != Opcode::Map) {
    if (dtype == op.operands[0]->type.storage()) return a;
    return dtype == DType::Int64 ? std::optional(unwrapped(op.operands[0], *a)) : std::nullopt;
  }
  if (op.fn == Fn::Add || op.fn == Fn::Sub) return combine(op.fn, dtype, *a, *b);
  if (op.fn == Fn::Mul && is_uniform(*a)) std::swap(a, b);
  if (!is_uniform(*b) || (op.fn != Fn::Mul && op.fn != Fn::Rem)) return std::nullopt;
  a->conditions = a->conditions + b->conditions;
  if (op.fn == Fn::Mul) return scaled(dtype, *a, b->origin);
  // Kernels wrap the tiles at an edge, and most tiles are not there.
  const Texts firsts(type.rank(), "0"), lasts = last_coordinates(type.shape);
  const Box wide = unwrapped(op.operands[0], *a);
  const std::string least = extreme(Fn::Min, wide, firsts, lasts), greatest = extreme(Fn::Max, wide, firsts, lasts);
  a->conditions.push_back(code_.let(fmt::format("{} >= 0 && {} < {}", least, greatest, b->origin)));
  return a;
}

std::optional<std::vector<Box>> Boxes::limits(Value* mask) {
  if (constant_int(mask) == 1) return std::vector<Box>();
  if (mask->type.count() == 1)
    return std::vector{Box{fmt::format("-int{{{}}}", context_.name(mask)), Texts(mask->type.rank(), "0")}};
  const Op* op = mask->op;
  if (op == nullptr || --budget_ <= 0) return std::nullopt;
  if (is_view(*op) || defined_by(mask, Fn::And) != nullptr) {
    std::vector<Box> all;
    for (Value* operand : op->operands) {
      const std::optional<std::vector<Box>> own = limits(operand);
      if (!own) return std::nullopt;
      for (const Box& limit : *own) {
        const std::optional<Texts> strides = is_view(*op) ? viewed(*op, limit.strides) : limit.strides;
        if (!strides) return std::nullopt;
        all.push_back({limit.origin, *strides, limit.conditions});
      }
    }
    return all;
  }
  const std::optional<Ordering> order = ordering(*op);
  if (!order) return std::nullopt;
  const std::optional<Box> low = of(order->low), high = of(order->high);
  if (!low || !high) return std::nullopt;
  const Box lower = unwrapped(order->low, *low), higher = unwrapped(order->high, *high);
  Box limit = combine(Fn::Sub, DType::Int64, lower, higher);
  // A bound such as the largest int64 must not wrap the difference.
  const bool is_wide = op->operands[0]->type.storage() == DType::Int64;
  if (is_wide) limit.origin = fmt::format("(saturated({}) - saturated({}))", low->origin, high->origin);
  if (!order->is_strict) limit.origin = fmt::format("({} - 1)", limit.origin);
  return std::vector{limit};
}

bool Boxes::narrow(Bounds& bounds, const Box& limit, const Shape& shape) {
  const auto moves = [](const std::string& stride) { return stride != "0"; };
  const size_t axis = is_uniform(limit) ? 0 : std::ranges::find_if(limit.strides, moves) - limit.strides.begin();
  const std::string& stride = limit.strides[axis];
  if (std::ranges::count_if(limit.strides, moves) > 1 || (stride != "0" && stride != "1" && stride != "-1"))
    return false;
  const bool is_begin = stride == "-1";
  const std::string place = is_begin        ? fmt::format("{} + 1", limit.origin)
                            : stride == "1" ? fmt::format("0 - {}", limit.origin)
                                            : fmt::format("{} < 0 ? {} : 0", limit.origin, shape[axis]);
  std::string& edge = (is_begin ? bounds.begins : bounds.ends)[axis];
  const std::string clamped = fmt::format("clamp_place({}, {})", place, shape[axis]);
  edge = code_.let(edge.empty() ? clamped : call(is_begin ? Fn::Max : Fn::Min, {edge, clamped}));
  return true;
}

std::optional<Bounds> Boxes::bounds(Value* mask, Texts& conditions) {
  const std::optional<std::vector<Box>> all = limits(mask);
  if (!all) return std::nullopt;
  Bounds found{Texts(mask->type.rank()), Texts(mask->type.rank())};
  for (const Box& limit : *all) {
    if (!narrow(found, limit, mask->type.shape)) return std::nullopt;
    conditions = conditions + limit.conditions;
  }
  return found;
}

std::optional<Window> Boxes::window(const Op& access, size_t axis, int lanes) {
  const Type& type = access.operands[0]->type;
  const int size = size_of(type.dtype), alignment = std::min(lanes * size, 16);
  std::optional<Box> box = of(access.operands[0]);
  const std::optional<Bounds> inside = box ? bounds(access.operands[1], box->conditions) : std::nullopt;
  if (!inside || (lanes > 1 && box->strides[axis] != std::to_string(size))) return std::nullopt;
  Window window{*box, *inside};
  if (context_.target.is_trusted) {
    window.is_direct = "true";
    return window;
  }
  Texts conditions = window.box.conditions + exactness_, firsts, lasts, steps;
  std::string is_empty = "false";
  for (size_t i = 0; i < type.rank(); ++i) {
    firsts.push_back(inside->begins[i].empty() ? "0" : inside->begins[i]);
    const std::string end = inside->ends[i].empty() ? std::to_string(type.shape[i]) : inside->ends[i];
    lasts.push_back(end + " - 1");
    steps.push_back(fmt::format("{{{}, {} - {}}}", box->strides[i], end, firsts[i]));
    is_empty += fmt::format(" || {} >= {}", firsts[i], end);
    conditions.push_back(i == axis && lanes > 1 ? fmt::format("({} | {}) % {} == 0", firsts[i], end, lanes)
                                                : fmt::format("is_pitch<{}>({})", alignment, box->strides[i]));
  }
  const std::string least = extreme(Fn::Min, *box, firsts, lasts), greatest = extreme(Fn::Max, *box, firsts, lasts);
  conditions.push_back(fmt::format("{} % {} == 0", box->origin, alignment));
  conditions.push_back(fmt::format("({0} || {1}.holds_tile({2}, {3} - {2} + {4}, {4}, {{{5}}}))", is_empty,
                                   context_.access(access), least, greatest, size, join(steps, ", ")));
  window.is_direct = code_.let(all_of(conditions), "bool");
  return window;
}

}  // namespace toprope::emit
