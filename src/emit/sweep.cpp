#include "emit/sweep.h"

#include <algorithm>

#include "emit/arithmetic.h"

namespace toprope::emit {

using namespace ir;

namespace {

// A shorter row does not repay compiling its loop twice.
constexpr int kLeastSlotsToSplit = 4;

}  // namespace

bool varies(const Point& point) { return std::ranges::any_of(point, &Coordinate::varies); }

std::string Bounds::contain(const Point& point, int except) const {
  Texts conditions;
  for (int axis = 0; axis < std::ssize(begins); ++axis) {
    if (axis != except && !begins[axis].empty())
      conditions.push_back(fmt::format("{} >= {}", point[axis].first, begins[axis]));
    if (axis != except && !ends[axis].empty())
      conditions.push_back(fmt::format("{} < {}", point[axis].first, ends[axis]));
  }
  return all_of(conditions);
}

Sweep::Sweep(Context& context, Shape shape, Layout layout)
    : context_(context),
      code_(context.code),
      shape_(std::move(shape)),
      layout_(std::move(layout)),
      point_(shape_.size()),
      bounds_{Texts(shape_.size()), Texts(shape_.size())} {
  for (int axis = 0; axis < std::ssize(shape_) && !layout_.replicated; ++axis) {
    if (shape_[axis] > 1) column_axis_ = axis;
  }
}

void Sweep::end_at(const Texts& ends) {
  bounds_.ends = ends;
  for (size_t axis = 0; axis < ends.size(); ++axis) bounds_.begins[axis] = std::string(ends[axis].empty() ? "" : "0");
}

std::string Sweep::columns() const {
  return bounds_.ends[column_axis_].empty() ? std::to_string(layout_.columns) : bounds_.ends[column_axis_];
}

void Sweep::run(const Action& body) {
  each_row([&] { each_column(body); });
}

void Sweep::close_loop(const std::string& index, int64_t count, bool unrolled) {
  const char* hint = !context_.target.cuda ? "" : unrolled && may_unroll_ ? "TOPROPE_UNROLL " : "TOPROPE_NO_UNROLL ";
  code_.close(count == 1 ? "" : fmt::format("{0}for (int {1} = 0; {1} < {2}; ++{1})", hint, index, count));
}

void Sweep::set_apart(const std::string& variable) {
  if (context_.is_long && column_axis_ >= 0) captures_ = variable.empty() ? "[=]" : fmt::format("[=, &{}]", variable);
}

void Sweep::each_row(const Action& body) {
  if (captures_.empty()) return loop_over_rows(body);
  code_.open();
  loop_over_rows(body);
  code_.close(captures_ + "() TOPROPE_OUTLINE", "();");
}

void Sweep::loop_over_rows(const Action& body) {
  code_.open();
  row_slot_ = layout_.row_slots() == 1 ? "0" : code_.fresh_name('i');
  if (layout_.fragments) {
    row_ = code_.let(fmt::format("gemm::fragment_row({}, {})", row_slot_, layout_.threads), "int");
  } else if (layout_.across < layout_.threads) {
    row_ = code_.let(fmt::format("thread / {} + {} * {}", layout_.across, row_slot_, layout_.threads / layout_.across),
                     "int");
  } else {
    row_ = row_slot_;
  }
  Shape rows = shape_;
  if (column_axis_ >= 0) rows[column_axis_] = 1;
  point_ = unflatten({.first = row_, .multiple = 1, .depth = code_.depth()}, rows);
  // Nothing may be hoisted out of the test that the row exists.
  for (Coordinate& coordinate : point_) coordinate.depth = code_.depth() + 1;
  body();
  // The bounds of the outermost axis are also bounds on a lone thread's slots.
  const size_t outer = std::ranges::find_if(rows, [](int64_t extent) { return extent > 1; }) - rows.begin();
  if (layout_.threads > 1 || outer == rows.size() || bounds_.begins[outer].empty() || bounds_.ends[outer].empty()) {
    return close_loop(row_slot_, layout_.row_slots(), unrolls_rows_);
  }
  code_.close(fmt::format("for (int {0} = {1} * {3}; {0} < {2} * {3}; ++{0})", row_slot_, bounds_.begins[outer],
                          bounds_.ends[outer], layout_.rows / rows[outer]));
}

void Sweep::if_row_exists(const Action& body) {
  code_.open();
  body();
  std::string exists = bounds_.contain(point_, column_axis_);
  if (layout_.has_idle_rows()) exists += fmt::format(" && {} < {}", row_, layout_.rows);
  code_.close(exists == "true" ? "" : fmt::format("if ({})", exists));
}

void Sweep::if_first_in_row(const Action& body) {
  if (layout_.across == 1 || (in_columns_ && !layout_.replicated)) return body();
  code_.open();
  body();
  code_.close(fmt::format("if (thread % {} == 0)", layout_.across));
}

void Sweep::at_column(const std::string& column, const Context::Riders& riders, const Action& body) {
  const Coordinate before = std::exchange(point_[column_axis_], {column, lanes() > 1 ? 1 : 0, lanes(), code_.depth()});
  in_columns_ = true;
  for (const auto& rider : riders) rider(*this);
  body();
  in_columns_ = false;
  point_[column_axis_] = before;
}

void Sweep::each_column_on_gpu(const Action& body) {
  code_.open();
  column_slot_ = layout_.column_slots() == 1 ? "0" : code_.fresh_name('j');
  const std::string column =
      code_.let(fmt::format("({0} * {1} + thread % {1}) * {2}", column_slot_, layout_.across, lanes()), "int");
  code_.open();
  at_column(column, {}, body);
  code_.close(layout_.has_idle_columns() ? fmt::format("if ({} < {})", column, layout_.columns) : "");
  close_loop(column_slot_, layout_.column_slots(), unrolls_columns_);
}

void Sweep::each_column_on_cpu(const Action& body) {
  const Context::Riders riders = std::exchange(context_.boarding, {});
  const std::string column = code_.fresh_name('j');
  const auto close = [&](const std::string& end) {
    code_.close(fmt::format("for (; {0} < {1}; {0} += {2})", column, end, lanes()));
  };
  const std::string &begin = bounds_.begins[column_axis_], columns = this->columns();
  code_.line("int {} = {};", column, begin.empty() ? "0" : fmt::format("{} & -{}", begin, lanes()));
  row_depth_ = code_.depth();
  if (lanes() > 1 && layout_.column_slots() >= kLeastSlotsToSplit) {
    code_.open();
    clear_columns_ = columns;
    at_column(column, riders, body);
    const std::string end = std::exchange(clear_columns_, {});
    end == columns ? void(code_.take()) : close(fmt::format("({} & -{})", end, lanes()));
  }
  code_.open();
  if (layout_.has_idle_columns()) remaining_ = code_.let(fmt::format("{} - {}", layout_.columns, column), "int");
  at_column(column, riders, body);
  remaining_.clear();
  close(columns);
}

void Sweep::each_column(const Action& body) {
  if_row_exists([&] {
    if (column_axis_ < 0) return body();
    context_.target.cuda ? each_column_on_gpu(body) : each_column_on_cpu(body);
  });
}

std::optional<Point> Sweep::start_of_row(Point point) const {
  if (clear_columns_.empty() || std::ranges::count_if(point, &Coordinate::varies) != 1) return std::nullopt;
  for (Coordinate& coordinate : point) {
    if (coordinate.first == column() && coordinate.stride == 1)
      coordinate = {.stride = 1, .multiple = 1, .depth = row_depth_};
    if (coordinate.depth > row_depth_) return std::nullopt;
  }
  return point;
}

void Sweep::limit_clear_columns(const std::string& count) {
  clear_columns_ = code_.let(fmt::format("clamp_place({}, {})", count, clear_columns_));
}

std::string Sweep::lanes_type(DType dtype) const { return fmt::format("Lanes<{}, {}>", element_type(dtype), lanes()); }

Term Sweep::apply(DType result, const std::vector<Term>& operands, const Formula& formula) {
  const bool any_varies = std::ranges::any_of(operands, &Term::varies), by_lane = any_varies && context_.target.cuda;
  Texts texts;
  for (const Term& term : operands) {
    if (by_lane) {
      texts.push_back(term.lane());
    } else {
      texts.push_back(any_varies && !term.varies ? fmt::format("splat<{}>({})", lanes(), term.text) : term.text);
    }
  }
  if (!by_lane) return {code_.let(formula(texts), any_varies ? "auto" : element_type(result)), any_varies};
  const std::string name = code_.fresh_name();
  code_.line("{0} {1}{{}}; TOPROPE_EACH_LANE(lane, {2}) set({1}, lane, {3});", lanes_type(result), name, lanes(),
             formula(texts));
  return {name, true};
}

Term Sweep::spread(const Term& term, DType dtype) const {
  if (term.varies || lanes() == 1) return term;
  return {fmt::format("splat<{}, {}>({})", lanes(), element_type(dtype), term.text), true};
}

Term Sweep::clip(const Term& mask) const {
  Term all = spread(mask, DType::Bool);
  if (!remaining_.empty()) all.text = fmt::format("({} & Mask{{first_lanes({})}})", all.text, remaining_);
  return all;
}

Term Sweep::to_stored(const Term& term, const Type& type) {
  if (type.storage() != DType::Bool) return term;
  return apply(DType::UInt8, {term},
               [&](const Texts& x) { return fmt::format("from_bool<uint8_t, {}>({})", lanes(), x[0]); });
}

Term Sweep::from_stored(const Term& term, const Type& type) {
  if (type.storage() != DType::Bool) return term;
  return apply(DType::Bool, {term}, [](const Texts& x) { return fmt::format("to_bool({})", x[0]); });
}

// The thread's registers for the point, or nothing if another thread has it.
std::string Sweep::slot(const Storage& storage, const Shape& shape, const Point& point) {
  const auto key = [](const Shape& extents, const Point& coordinates, int skipped) {
    Texts firsts;
    for (int axis = 0; axis < std::ssize(extents); ++axis) {
      if (extents[axis] > 1 && axis != skipped)
        firsts.push_back(fmt::format("{}+{}", coordinates[axis].first, coordinates[axis].stride));
    }
    return firsts;
  };
  const Texts wanted = key(shape, point, -1);
  if (storage.layout == layout_.of_rows() && wanted == key(shape_, point_, column_axis_)) {
    unrolls_rows_ = true;
    return fmt::format("{}[{}][0]", storage.name, row_slot_);
  }
  if (storage.layout == layout_ && in_columns_ && wanted == key(shape_, point_, -1)) {
    unroll();
    return fmt::format("{}[{}][{}]", storage.name, row_slot_, column_slot_);
  }
  context_.memory.demote(storage);
  return "nowhere";
}

Coordinate Sweep::offset(const Storage& storage, const Type& type, const Point& point) {
  if (storage.form == StageForm::Dense) return flatten(point, storage.strides);
  const int line = storage.form == StageForm::Swizzled ? 0 : 1;
  Coordinate place = point[1 - line];
  place.first = fmt::format("gemm::swizzled({}, {}, {})", point[line].first, place.first, type.shape[line]);
  return place;
}

Term Sweep::read(const Storage& storage, const Type& type, const Point& point) {
  if (storage.kind == Storage::Variable) return {storage.name};
  if (storage.kind == Storage::Registers)
    return from_stored({slot(storage, type.shape, point), storage.layout.lanes > 1}, type);
  context_.barriers.touched().reads.insert(storage.range);
  const Coordinate at = offset(storage, type, point);
  const std::string lanes_of = lanes_type(stored_dtype(type));
  const int size = size_of(stored_dtype(type));
  std::string text;
  if (!at.varies()) {
    text = fmt::format("{}[{}]", storage.name, at.first);
  } else if (at.scattered) {
    text = fmt::format("read_scattered<{}>({}, {}, {})", lanes_of, storage.name, at.first, clip({"true"}).text);
  } else if (at.stride == 1 && (!context_.target.cuda || at.multiple * size % std::min(16, lanes() * size) == 0)) {
    text = fmt::format("read<{}>({} + {})", lanes_of, storage.name, at.first);
  } else {
    text = fmt::format("read_strided<{}>({} + {}, {}, {})", lanes_of, storage.name, at.first, at.stride,
                       remaining_.empty() ? std::to_string(lanes()) : remaining_);
  }
  return from_stored({code_.let(text), at.varies()}, type);
}

void Sweep::write(const Storage& storage, const Type& type, const Point& point, const Term& term) {
  if (storage.kind == Storage::Variable) return code_.line("{} = {};", storage.name, term.text);
  Term stored = to_stored(term, type);
  if (varies(point)) stored = spread(stored, stored_dtype(type));
  if (storage.kind == Storage::Registers) return code_.line("{} = {};", slot(storage, type.shape, point), stored.text);
  context_.barriers.touched().writes.insert(storage.range);
  const Coordinate at = offset(storage, type, point);
  if (at.varies()) return code_.line("write({} + {}, {});", storage.name, at.first, stored.text);
  if_first_in_row([&] { code_.line("{}[{}] = {};", storage.name, at.first, stored.text); });
}

}  // namespace toprope::emit
