#include "emit/context.h"

#include <algorithm>

#include "ir/interpreter.h"
#include "support/text.h"

namespace toprope::emit {

using namespace ir;

namespace {

constexpr int kMostSweepsInOneFunction = 40;

int count_sweeps(const Function& function, const Schedule& schedule) {
  int count = 0;
  walk(*function.body, [&](const Op& op) {
    const auto is_tile = [](const Value* x) { return x->type.count() > 1; };
    const bool is_fused = is_fusible(op) && !schedule.is_held(op.result());
    count += !is_fused && std::ranges::any_of(op.operands, is_tile);
  });
  return count;
}

}  // namespace

Context::Context(const Function& function, const passes::Aliasing& aliasing, const Layouts& layouts, const Needs& needs,
                 const Schedule& schedule, const Target& target, Choices& choices)
    : function(function),
      aliasing(aliasing),
      layouts(layouts),
      needs(needs),
      schedule(schedule),
      target(target),
      choices(choices),
      uses(count_uses(function)),
      is_long(!target.cuda && count_sweeps(function, schedule) > kMostSweepsInOneFunction),
      memory(code, layouts, target, choices),
      barriers(code, aliasing, choices, target.cuda),
      storages(function.values.size()) {}

const Storage& Context::declare(const Value* result) {
  if (name(result).empty()) storage(result) = memory.declare(result, schedule.lifetime(result));
  return storage(result);
}

std::vector<std::string> Context::ends(const Limits& limits, const Value* tile) {
  std::vector<std::string> ends(tile->type.rank());
  const auto is_known = [&](const auto& term) { return term.first < tile->id && !storages[term.first].name.empty(); };
  for (const auto& [key, constant] : limits) {
    const auto& [axis, scalars] = key;
    if (!std::ranges::all_of(scalars, is_known)) continue;
    std::string sum = std::to_string(constant);
    std::string size = "0";
    for (const auto& [id, factor] : scalars) {
      sum += fmt::format(" + {} * saturated({})", factor, storages[id].name);
      size += fmt::format(" + {} * magnitude({})", std::abs(factor), storages[id].name);
    }
    // A reduction counts on the first element of each line.
    sum = fmt::format("{} <= {} ? larger<int64_t>({}, 1) : kHighest<int>", size, kModerate, sum);
    const std::string most = ends[axis].empty() ? std::to_string(tile->type.shape[axis]) : ends[axis];
    ends[axis] = code.let(fmt::format("clamp_place({}, {})", sum, most));
  }
  return ends;
}

std::string Context::notice(const Op& op) {
  const auto [entry, is_new] = first_notices.emplace(&op, notices.size());
  if (is_new) {
    const size_t misaligned = notices.size() + tile::kMisaligned;
    for (std::string& format : fault_formats(function, aliasing.origins(), op))
      notices.push_back(
          {notices.size() == misaligned ? Rule::Misaligned : fault_rule(op), *op.where, std::move(format)});
  }
  return fmt::format("notices + {}", entry->second);
}

std::string Context::access(const Op& op) {
  barriers.touched().accesses.insert(&op);
  const bool has_gaps = target.has_gaps && writes_memory(op);
  std::vector<std::string> reaches;
  for (const int origin : aliasing.origins().of(op.operands[0]))
    reaches.push_back(
        fmt::format(fmt::runtime(has_gaps ? "{{span{0}, storage{0}, gaps{0}}}" : "{{span{0}, storage{0}}}"), origin));
  if (aliasing.origins().is_unknown(op.operands[0])) reaches = {"{{0, 1UL << 62}, {0, 1UL << 62}}"};
  if (reaches.empty()) reaches = {"{}"};
  return fmt::format("Access<{}, {}>{{fault, {}, {{{}}}}}",
                     has_gaps ? "ReachBetweenGaps" : fmt::format("Reach<{}>", writes_memory(op)), reaches.size(),
                     notice(op), join(reaches, ", "));
}

}  // namespace toprope::emit
