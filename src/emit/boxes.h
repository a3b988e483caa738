// Integers and addresses that step evenly along every axis of a tile, so that a few scalars describe all of it.
#pragma once

#include "emit/sweep.h"

namespace toprope::emit {

// origin + the sum of stride * coordinate, wrapping, provided that some conditions hold.
struct Box {
  std::string origin;
  Texts strides;
  Texts conditions;

  // The value in the first of the lanes at a point.
  std::string at(const Point& point) const;
};

// An access whose addresses are a box, and whose mask is true within some bounds.
struct Window {
  Box box;
  Bounds bounds;
  // That all of it is in range, and that each group of lanes is aligned and wholly inside or outside.
  std::string is_direct;
};

// Emits the scalars that it needs into the current scope, which must outlast it.
class Boxes {
 public:
  explicit Boxes(Context& context) : context_(context), code_(context.code) {}

  std::optional<Box> of(ir::Value* value);
  // Conditions that nothing wraps within a tile. All that this has given so far depends on them.
  const Texts& exactness() const { return exactness_; }
  // Where a mask is true, provided that the conditions which this adds hold.
  std::optional<Bounds> bounds(ir::Value* mask, Texts& conditions);
  // For groups of that many lanes along `axis`, which must be neighbours in memory.
  std::optional<Window> window(const ir::Op& access, size_t axis, int lanes);

 private:
  std::optional<Box> derive(const ir::Op& op);
  Box combine(ir::Fn fn, DType dtype, Box a, const Box& b);
  Box scaled(DType dtype, Box box, const std::string& factor);
  // The value's box in int64, where it does not wrap.
  Box unwrapped(ir::Value* value, Box box);
  // The least or the greatest value from the first coordinates to the last.
  std::string extreme(ir::Fn fn, const Box& box, const Texts& firsts, const Texts& lasts);
  // The mask is true where all of these are negative.
  std::optional<std::vector<Box>> limits(ir::Value* mask);
  bool narrow(Bounds& bounds, const Box& limit, const ir::Shape& shape);

  Context& context_;
  Code& code_;
  Texts exactness_;
  std::map<int, std::optional<Box>> known_;  // by id
  int budget_ = 500;                         // of operations to look at
};

}  // namespace toprope::emit
