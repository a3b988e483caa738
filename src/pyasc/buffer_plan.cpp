#include "pyasc/buffer_plan.h"

#include <algorithm>

namespace toprope::pyasc {
namespace {

constexpr int kMostBuffers = 64;
// A pair of pipes has six event ids. The first is for flags that are awaited at once, and a loop takes two.
constexpr int kFirstLoopId = 1;
constexpr int kLastLoopId = 3;

enum class Aim { DoubleAll, DoubleInputs, Share, Squeeze };

bool repeats(const ir::Op& loop) {
  if (loop.code != ir::Opcode::For) return true;
  const auto begin = ir::constant_int(loop.operands[0]), end = ir::constant_int(loop.operands[1]);
  const auto step = ir::constant_int(loop.operands[2]);
  return !begin || !end || !step || (*step > 0 ? *begin + *step < *end : *begin + *step > *end);
}

bool should_alternate(const Lifetime& lifetime, Aim aim) {
  if (aim > Aim::DoubleInputs || lifetime.loop == nullptr || !is_instruction(*lifetime.first)) return false;
  const Pipe first = pipe_of(*lifetime.first), last = pipe_of(*lifetime.last);
  return first != last && first != Pipe::Any && last != Pipe::Any && repeats(*lifetime.loop) &&
         (first == Pipe::MTE2 || (last == Pipe::MTE3 && aim == Aim::DoubleAll));
}

// Inner loops choose first. An outer one that finds no ids left keeps single buffers.
void assign_event_ids(std::vector<Tenant>& tenants, BufferPlan& plan) {
  std::vector<Tenant*> inner_first;
  for (Tenant& tenant : tenants) {
    if (tenant.alternates) inner_first.push_back(&tenant);
  }
  std::ranges::sort(inner_first, {}, [](const Tenant* tenant) { return tenant->lifetime.loop_end; });
  std::unordered_map<const ir::Op*, int> lowest_free;
  for (Tenant* tenant : inner_first) {
    const ir::Op* loop = tenant->lifetime.loop;
    const int id = std::max(lowest_free[loop], kFirstLoopId);
    tenant->alternates = id <= kLastLoopId;
    if (!tenant->alternates) continue;
    plan.event_ids[loop] = id;
    tenant->lifetime.begin = tenant->lifetime.loop_begin;
    tenant->lifetime.end = tenant->lifetime.loop_end;
    for (const ir::Op* outer = loop->parent->owner; outer != nullptr; outer = outer->parent->owner) {
      lowest_free[outer] = std::max(lowest_free[outer], id + 2);
    }
  }
}

// Whether one instruction ends the first's life and begins the second's, and can work in place.
bool hands_over(const Lifetime& old, const Lifetime& fresh) {
  if (old.last != fresh.first || !works_in_place(*old.last)) return false;
  return std::ranges::all_of(accesses(*old.last), [](const Access& access) {
    return access.tensor->op != nullptr && is_call(*access.tensor->op, Effect::Automatic);
  });
}

// Unless the UB is short, sizes must be equal, which keeps the checker's bounds exact.
bool can_join(const Buffer& buffer, const Lifetime& fresh, Aim aim) {
  const Lifetime& old = buffer.tenants.back().lifetime;
  if (old.end == fresh.begin) return are_alike(old, fresh) && hands_over(old, fresh);
  if (old.end > fresh.begin) return false;
  const bool is_equal = buffer.size.covers(fresh.size()) && fresh.size().covers(buffer.size);
  if (aim == Aim::Squeeze) return is_equal || (buffer.size.constant() && fresh.size().constant());
  return is_equal;
}

BufferPlan plan_for(const std::vector<Lifetime>& lifetimes, Aim aim) {
  BufferPlan plan;
  std::vector<Tenant> tenants;
  tenants.reserve(lifetimes.size());
  for (const Lifetime& lifetime : lifetimes) tenants.push_back({lifetime, should_alternate(lifetime, aim)});
  assign_event_ids(tenants, plan);
  std::ranges::stable_sort(tenants, {}, [](const Tenant& tenant) { return tenant.lifetime.begin; });
  for (const Tenant& tenant : tenants) {
    const Lifetime& lifetime = tenant.lifetime;
    // The closest size; then the buffer that was in use last, since working in place saves stores.
    const auto cost = [&](const Buffer& buffer) {
      return std::tuple(std::abs(buffer.size.constant().value_or(0) - lifetime.size().constant().value_or(0)),
                        tenant.alternates && !buffer.is_double, -buffer.tenants.back().lifetime.end);
    };
    Buffer* best = nullptr;
    for (Buffer& buffer : plan.buffers) {
      if (can_join(buffer, lifetime, aim) && (best == nullptr || cost(buffer) < cost(*best))) best = &buffer;
    }
    if (best == nullptr) best = &plan.buffers.emplace_back(Buffer{.size = lifetime.size()});
    if (!best->size.covers(lifetime.size())) best->size = lifetime.size();
    best->is_double |= tenant.alternates;
    best->tenants.push_back(tenant);
  }
  // In the order that they were declared, but that an odd number of blocks would put all after it off a CPU's lines.
  std::ranges::sort(plan.buffers, {}, [](const Buffer& buffer) {
    return std::pair(in_whole_blocks(buffer.size.constant().value_or(0)) / kBlockBytes % 2,
                     buffer.tenants[0].lifetime.tensor()->id);
  });
  return plan;
}

bool fits(const BufferPlan& plan, int64_t bytes) {
  return plan.constant_bytes() <= bytes &&
         std::ssize(plan.buffers) + std::ranges::count_if(plan.buffers, &Buffer::is_double) <= kMostBuffers;
}

}  // namespace

int64_t BufferPlan::constant_bytes() const {
  int64_t bytes = 0;
  for (const Buffer& buffer : buffers) {
    bytes += in_whole_blocks(buffer.size.constant().value_or(0)) * (buffer.is_double ? 2 : 1);
  }
  return bytes;
}

bool are_alike(const Lifetime& a, const Lifetime& b) {
  return a.tensor()->type == b.tensor()->type && a.size().covers(b.size()) && b.size().covers(a.size());
}

BufferPlan buffer_for_each(const std::vector<Lifetime>& lifetimes) {
  BufferPlan plan;
  for (const Lifetime& lifetime : lifetimes) plan.buffers.push_back({{{lifetime}}, lifetime.size()});
  return plan;
}

BufferPlan plan_buffers(const std::vector<Lifetime>& lifetimes, int64_t ub_bytes, int64_t bytes_for_doubling) {
  for (const Aim aim : {Aim::DoubleAll, Aim::DoubleInputs}) {
    if (bytes_for_doubling == 0) break;
    if (BufferPlan plan = plan_for(lifetimes, aim); fits(plan, bytes_for_doubling)) return plan;
  }
  BufferPlan shared = plan_for(lifetimes, Aim::Share);
  if (fits(shared, ub_bytes)) return shared;
  BufferPlan squeezed = plan_for(lifetimes, Aim::Squeeze);
  return squeezed.constant_bytes() <= shared.constant_bytes() ? squeezed : shared;
}

}  // namespace toprope::pyasc
