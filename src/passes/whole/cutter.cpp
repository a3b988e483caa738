#include "passes/whole/cutter.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/traits.h"

namespace toprope::passes {

using namespace ir;

namespace {

// How much more work the pieces may do than the whole.
constexpr double kMostRepetition = 1.5;

int64_t piece_count(const Shape& shape, const Shape& piece) {
  return std::transform_reduce(shape.begin(), shape.end(), piece.begin(), int64_t{1}, std::multiplies(),
                               ceil_div<int64_t>);
}

}  // namespace

bool Cutter::is_too_large(const Effort& effort, int64_t tolerance) const {
  const int64_t wanted = effort.work == 0 && effort.opaque.empty() ? limits_.wanted_streaming : limits_.wanted;
  return effort.dot_excess > 0 || effort.largest > (effort.multiplies ? limits_.most : tolerance * wanted);
}

bool Cutter::is_better(const Effort& next, const Effort& present) const {
  if (present.dot_excess > 0) return next.dot_excess < present.dot_excess;
  const auto is_short = [&](const auto& access) {
    return access.first * 8 >= next.largest && access.second < limits_.least_row;
  };
  return next.largest < present.largest && (next.multiplies || std::ranges::none_of(next.shortest_rows, is_short));
}

Cut Cutter::choose(const Op& root) {
  const Shape& shape = root.operands[0]->type.shape;
  Cut cut{shape, try_piece(root, shape)};
  cut.is_needed = is_too_large(cut.effort, 2);
  const double most_work = kMostRepetition * cut.effort.work + element_count(shape);
  for (size_t axis = 0; cut.is_needed && axis < shape.size() && is_too_large(cut.effort, 1);) {
    Shape piece = cut.piece;
    piece[axis] = std::bit_floor<uint64_t>(std::max<int64_t>(piece[axis] - 1, 1));
    Effort effort = piece == cut.piece ? cut.effort : try_piece(root, piece);
    const double work = effort.work * element_count(shape) / element_count(piece);
    if (is_better(effort, cut.effort) && work <= most_work) {
      cut = {piece, std::move(effort), true};
      axis = 0;
    } else {
      ++axis;
    }
  }
  return cut;
}

Effort Cutter::try_piece(const Op& root, const Shape& piece) {
  add_piece(root, piece, {this, begin_for(number(0).value, number(1).value, number(1).value)});
  abandon();
  return effort_;
}

void Cutter::add_pieces(const Op& root, const Shape& piece) {
  const int64_t count = piece_count(root.operands[0]->type.shape, piece);
  if (count == 1) return add_piece(root, piece, number(0));
  add_piece(root, piece, {this, begin_for(number(0).value, number(count).value, number(1).value, true)});
  end_for({});
}

void Cutter::add_piece(const Op& root, const Shape& piece, Int place) {
  const Shape& shape = root.operands[0]->type.shape;
  Window window = whole_window(shape);
  int64_t remaining = piece_count(shape, piece);
  for (size_t axis = shape.size(); axis-- > 0;) {
    const int64_t count = ceil_div(shape[axis], piece[axis]);
    if (count == 1) continue;
    remaining /= count;
    const Int own = remaining > 1 ? place.with(Fn::Rem, number(count)) : place;
    window[axis] = {piece[axis], (own * number(piece[axis])).value, piece[axis], false, shape[axis] % piece[axis] != 0};
    place = place / number(count);
  }
  aim(root, window);
  Values operands;
  for (Value* operand : root.operands) operands.push_back(slice(operand, window));
  at(root.where);
  if (root.code == Opcode::Check)
    return check(map(Fn::Or, {operands[0], map(Fn::Not, {inside(window, shape)})}), root.text,
                 static_cast<Rule>(root.bits));
  note_access(window, shape);
  store(operands[0], operands[2], map(Fn::And, {operands[1], inside(window, shape)}));
}

}  // namespace toprope::passes
