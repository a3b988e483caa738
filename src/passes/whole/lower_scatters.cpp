#include "ir/composites.h"
#include "ir/scalar.h"
#include "ir/scatter_add.h"
#include "passes/whole/passes.h"
#include "passes/whole/workspaces.h"

namespace toprope::passes {

using namespace ir;

namespace {

class LowerScatters : public WorkspaceRewriter {
 public:
  using WorkspaceRewriter::WorkspaceRewriter;

 private:
  void visit(const Op& op) override {
    if (op.code != Opcode::ScatterAdd) return copy(op);
    const ScatterAdd parts(op);
    const Shape& line = parts.index->type.shape;
    const Int index = int_of(parts.index), valid{this, box_mask(*this, line, {mapped(parts.extents[parts.axis])})};
    const Int fits =
        valid.pick((number(0) <= index) & (index < int_of(parts.sizes[parts.axis])), Int::truth(*this, true));
    check(fits.value, kBadScatterIndex, Rule::OutOfBounds);
    const Int count = Int{this, reduce(Fn::And, fits.value, 0)}.pick(int_of(parts.extents[parts.axis]), number(0));
    add_rows(parts, argsort(valid.pick(index, number(INT64_MAX)).value, false), count.min(number(line[0])));
  }

  void add_rows(const ScatterAdd& parts, Value* order, Int count) {
    Shape shape = parts.source->type.shape;
    shape[parts.axis] = 1;
    const DType wide = parts.alpha->type.dtype;
    Value* nothing = constant(from_double(-0.0, wide), {wide, shape});
    const auto position_at = [&](Int i) { return take(*this, order, i.value, 0); };
    const auto key_at = [&](Int i) { return Int{this, take(*this, mapped(parts.index), position_at(i), 0)}; };

    const Int i{this, begin_for(number(0).value, count.value, number(1).value)}, next = i + number(1), key = key_at(i);
    Value* total = carry(nothing);
    Value* row = reshape(take(*this, mapped(parts.source), position_at(i), parts.axis), shape);
    total = map(Fn::Add, {total, cast(row, wide)});
    const Int ends = next.equals(count) | (key < key_at(next));

    Int place = number(0);
    Values box = mapped(parts.extents);
    box[parts.axis] = number(1).value;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      place = place * int_of(parts.sizes[axis]) +
              (axis == parts.axis ? key : Int::of(*this, coordinate(*this, shape, axis)));
    }
    Value* pointer = broadcast(offset(mapped(parts.target), place.value), shape);
    Value* mask = map(Fn::And, {box_mask(*this, shape, box), ends.value});
    Value* sum = map(Fn::Add, {cast(load(pointer, mask, nullptr), wide), map(Fn::Mul, {mapped(parts.alpha), total})});
    store(pointer, cast(sum, parts.source->type.dtype), mask);
    end_for({map(Fn::Select, {ends.value, nothing, total})});
  }
};

}  // namespace

Function lower_scatters(const Function& function) { return LowerScatters(function).run(); }

}  // namespace toprope::passes
