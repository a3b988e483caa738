#include "cxx/import/cells.h"

#include <utility>

namespace toprope::cxx {

void Cells::set(Cell* cell, ir::Value* value) {
  if (cell->is_copy) refuse(builder_, "a write to a variable that is chosen at run time");
  undo_.push_back({cell, cell->value});
  cell->value = value;
}

// A pointer that was null may be set on one side of a branch, since the other side cannot use it.
void Cells::point(Cell* cell, Cell* target) const {
  const bool is_known = cell->number >= region_start_ || cell->target == target ||
                        (cell->target == nullptr && target->number < region_start_);
  if (!is_known) refuse(builder_, "a pointer to a variable that is chosen at run time");
  cell->target = target;
}

ir::Value* Cells::unset(const ir::Type& type) {
  constexpr int64_t kNowhere = 1 << 30;  // as in a LocalTensor that was given no memory
  const auto call = [&](schema::Id id, const ir::Values& arguments) {
    return builder_.add_draft(ir::call(id, arguments))[0];
  };
  const auto integer = [&](int64_t number) { return builder_.integer(number, {}); };
  switch (type.handle) {
    case ir::Handle::None: return builder_.constant(0, type);
    case ir::Handle::GlobalTensor:
      return call(schema::Id::SetGlobalBuffer, {unset({.dtype = type.dtype, .pointer = true})});
    case ir::Handle::LocalTensor:
      return call(schema::Id::LocalTensor, {builder_.add_draft(ir::type_constant(type.dtype))[0],
                                            integer(schema::describe(schema::Choice::TPosition).find("VECCALC")->value),
                                            integer(kNowhere), integer(0)});
    default: refuse(builder_, "a {} that is chosen at run time", to_string(type));
  }
}

Cells::Changes Cells::record(const Action& action) {
  const size_t first_change = undo_.size(), outer_start = std::exchange(region_start_, cells_.size());
  action();
  Changes changes;
  for (; undo_.size() > first_change; undo_.pop_back()) {
    const auto [cell, before] = undo_.back();
    if (cell->number < region_start_) changes.try_emplace(cell->number, Change{cell, cell->value});
    cell->value = before;
  }
  std::erase_if(changes, [](const auto& change) { return change.second.value == change.second.cell->value; });
  region_start_ = outer_start;
  return changes;
}

void Cells::branch(ir::Value* condition, const Action& taken, const Action& other) {
  if (const std::optional<uint64_t> known = ir::constant_bits(condition)) return (*known != 0 ? taken : other)();
  builder_.begin_if(condition);
  Changes sides[2];
  for (const bool is_taken : {true, false}) {
    builder_.branch(is_taken);
    sides[is_taken ? 0 : 1] = record(is_taken ? taken : other);
  }
  Changes all = sides[0];
  all.insert(sides[1].begin(), sides[1].end());
  ir::Values values[2];
  std::vector<Cell*> joined;
  for (const auto& [number, change] : all) {
    ir::Value* each[2];
    for (const int side : {0, 1})
      each[side] = sides[side].contains(number) ? sides[side].at(number).value : change.cell->value;
    const ir::Value* known = each[0] != nullptr ? each[0] : each[1];
    if (known == nullptr) {
      set(change.cell, nullptr);
      continue;
    }
    for (const int side : {0, 1}) {
      values[side].push_back(each[side] != nullptr ? each[side]
                                                   : builder_.before_region([&] { return unset(known->type); }));
    }
    joined.push_back(change.cell);
  }
  const ir::Values results = builder_.end_if(values[0], values[1]);
  for (size_t i = 0; i < joined.size(); ++i) set(joined[i], results[i]);
}

bool Cells::repeat(const Loop& loop) {
  Changes carried;
  for (;;) {
    for (const auto& [number, change] : carried) {
      if (change.cell->value == nullptr) set(change.cell, unset(change.value->type));
    }
    loop.begin();
    ir::Values next;
    const Changes changes = record([&] {
      for (const auto& [number, change] : carried) set(change.cell, builder_.carry(change.cell->value));
      loop.body();
      for (const auto& [number, change] : carried)
        next.push_back(change.cell->value != nullptr ? change.cell->value : unset(change.value->type));
    });
    const size_t known = carried.size();
    for (const auto& [number, change] : changes) {
      carried.try_emplace(number, Change{change.cell, change.value != nullptr ? change.value : change.cell->value});
    }
    const bool is_sound = loop.is_sound(changes);
    if (is_sound && carried.size() == known) {
      const ir::Values results = loop.end(next);
      auto result = results.begin();
      for (const auto& [number, change] : carried) set(change.cell, *result++);
      return true;
    }
    builder_.abandon();
    if (!is_sound) return false;
  }
}

}  // namespace toprope::cxx
