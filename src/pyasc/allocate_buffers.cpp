// Carries out a BufferPlan: declares the TBufs, and puts views of them in the place of the automatic tensors.
#include <algorithm>
#include <map>

#include "pyasc/buffer_plan.h"
#include "pyasc/passes.h"

namespace toprope::pyasc {
namespace {

// On A2 and A3, Select uses the end of the UB itself.
constexpr int64_t kSelectBytes = 8 << 10;

const ir::Type kObject{.handle = ir::Handle::Object};

// A sum of sizes in whole blocks, as the text and the operands of a call.
struct Total {
  int64_t constant = 0;
  std::string terms;
  ir::Values operands;

  void add(const Extent& size, int times = 1) {
    if (const std::optional<int64_t> bytes = size.constant()) {
      constant += in_whole_blocks(*bytes) * times;
    } else {
      terms += fmt::format(" + (${} * {}L + 31) / 32 * {}", operands.size(), size.unit, kBlockBytes * times);
      operands.push_back(size.count);
    }
  }
  std::string text() const {
    return constant == 0 && !terms.empty() ? terms.substr(3) : std::to_string(constant) + terms;
  }
};

// None where the user takes memory too.
int64_t room_for_doubling(const ir::Function& function, const Chip& chip) {
  int64_t room = chip.ub_bytes;
  ir::walk(*function.body, [&](const ir::Op& op) {
    if (is_call(op, Role::Reserve) || is_call(op, Role::Addressed)) room = 0;
    if (op.text.starts_with("Select")) room = std::min(room, chip.ub_physical_bytes - kSelectBytes);
  });
  return room;
}

class Allocator {
 public:
  Allocator(Program& program, const Lifetime& earliest)
      : program_(program), pipe_(earliest.declaration->operands[0]), start_(before_statement(earliest.declaration)) {}

  void run(const std::vector<Lifetime>& lifetimes, const Options& options) {
    // Sizes that are known before the first declaration are planned together.
    std::vector<Lifetime> planned;
    for (const Lifetime& lifetime : lifetimes) {
      hoist_size(*lifetime.declaration) ? planned.push_back(lifetime) : allocate_on_demand(lifetime);
    }
    const int64_t room = planned.size() == lifetimes.size() ? room_for_doubling(program_.function, options.chip) : 0;
    const BufferPlan plan =
        options.inserts_sync ? plan_buffers(planned, options.chip.ub_physical_bytes, room) : buffer_for_each(planned);
    decide_doubling(plan, room);
    for (const Buffer& buffer : plan.buffers) allocate(buffer);
    for (const Turns& turns : loops_) hand_back(turns, plan.event_ids.at(turns.loop));
    if (plan.buffers.size() < planned.size()) compare_with_vendor(planned, options.chip.ub_physical_bytes);
    program_.replace_uses(views_);
    walk_blocks(*program_.function.body, [](ir::Block& block) {
      std::erase_if(block.ops, [](const ir::Op* op) { return is_call(*op, Role::Automatic); });
    });
  }

 private:
  struct Alternating {
    Lifetime lifetime;
    ir::Values halves;
  };

  // A loop whose tensors alternate, grouped by the pipes of their first and last instructions.
  struct Turns {
    ir::Op* loop;
    ir::Value* side;
    Cursor top;
    std::map<std::pair<Pipe, Pipe>, std::vector<Alternating>> groups;
  };

  Cursor before_statement(ir::Op* op) const {
    return Cursor::before(program_, statement_in(program_.function.body, op)).at(op->where);
  }

  std::string name_of(const Lifetime& lifetime) const { return program_.name_of(lifetime.tensor(), "tensor"); }

  static ir::Value* view(const Cursor& cursor, ir::Value* buffer, const Lifetime& lifetime, std::string name) {
    const ir::Type& type = lifetime.tensor()->type;
    return cursor.value(fmt::format("$0.Get<{}>($1)", type_name(type.dtype)), {buffer, lifetime.size().count}, type,
                        std::move(name));
  }

  // Equal sizes become one value.
  bool hoist_size(ir::Op& declaration) {
    ir::Value*& count = declaration.operands[1];
    const auto known = std::ranges::find_if(counts_, [&](const ir::Value* other) { return is_same(other, count); });
    if (known != counts_.end()) {
      count = *known;
      return true;
    }
    if (!start_.hoist(count)) return false;
    counts_.push_back(count);
    return true;
  }

  // Its size is computed as the kernel runs, so it moves to a larger buffer when it outgrows the last.
  void allocate_on_demand(const Lifetime& lifetime) {
    const Cursor early = start_.at(lifetime.declaration->where);
    ir::Value* buffer = early.value("TBuf<TPosition::VECCALC> $r", {}, kObject, name_of(lifetime) + "_buffer");
    ir::Value* room = early.value("int64_t $r = -1", {}, kObject, name_of(lifetime) + "_room");
    const Cursor here = Cursor::before(program_, lifetime.declaration);
    here.add(Role::Reserve, fmt::format("if ($3 > $2) $0.InitBuffer($1, ($2 = $3) * {})", lifetime.size().unit),
             {pipe_, buffer, room, lifetime.size().count});
    views_[lifetime.tensor()] = view(here, buffer, lifetime, name_of(lifetime));
  }

  // Where sizes are known only at run time, so is whether the second halves fit.
  void decide_doubling(const BufferPlan& plan, int64_t room) {
    Total total;
    for (const Buffer& buffer : plan.buffers) total.add(buffer.size, buffer.is_double ? 2 : 1);
    if (total.operands.empty() || plan.event_ids.empty()) return;
    doubles_ = start_.value(fmt::format("{} <= {}", total.text(), room), total.operands, {}, "doubles");
  }

  ir::Value* reserve(const Buffer& buffer, const std::string& name, ir::Value* condition) {
    const Cursor cursor = start_.at(buffer.tenants[0].lifetime.declaration->where);
    ir::Value* object = cursor.value("TBuf<TPosition::VECCALC> $r", {}, kObject, name);
    const std::string text = fmt::format("$0.InitBuffer($1, $2 * {})", buffer.size.unit);
    if (condition == nullptr) {
      cursor.add(Role::Reserve, text, {pipe_, object, buffer.size.count});
    } else {
      cursor.add(Role::Reserve, "if ($3) " + text, {pipe_, object, buffer.size.count, condition});
    }
    return object;
  }

  void allocate(const Buffer& buffer) {
    const std::string name = name_of(buffer.tenants[0].lifetime);
    ir::Values halves{reserve(buffer, name + (buffer.is_double ? "_ping" : "_buffer"), nullptr)};
    if (buffer.is_double) halves.push_back(reserve(buffer, name + "_pong", doubles_));
    const Lifetime* previous = nullptr;
    for (const auto& [lifetime, alternates] : buffer.tenants) {
      if (alternates) {
        alternate(lifetime, halves);
      } else if (previous != nullptr && are_alike(*previous, lifetime)) {
        views_[lifetime.tensor()] = views_[previous->tensor()];
        program_.names[views_[lifetime.tensor()]] = "shared";
      } else {
        views_[lifetime.tensor()] =
            view(start_.at(lifetime.declaration->where), halves[0], lifetime, name_of(lifetime));
      }
      previous = alternates ? nullptr : &lifetime;
    }
  }

  // Has the loop carry which half this iteration uses.
  Turns& turns_of(ir::Op* loop) {
    if (const auto known = std::ranges::find(loops_, loop, &Turns::loop); known != loops_.end()) return *known;
    ir::Block* body = loop->blocks[0];
    ir::Value* side = body->args.emplace_back(program_.new_value({}, body));
    program_.names[side] = "side";
    loop->operands.push_back(start_.integer(0));
    loop->results.push_back(program_.new_value({}, loop->parent, loop));
    const Cursor end(program_, body, nullptr, loop->where);
    body->yields.push_back(end.value("$0 ^ $1", {side, doubles_ != nullptr ? doubles_ : start_.integer(1)}, {}));
    return loops_.emplace_back(Turns{loop, side, Cursor::before(program_, body->ops[0])});
  }

  void alternate(const Lifetime& lifetime, const ir::Values& halves) {
    Turns& turns = turns_of(lifetime.loop);
    const ir::Type& type = lifetime.tensor()->type;
    views_[lifetime.tensor()] =
        turns.top.at(lifetime.declaration->where)
            .value(fmt::format("$0 ? $2.Get<{0}>($3) : $1.Get<{0}>($3)", type_name(type.dtype)),
                   {turns.side, halves[0], halves[1], lifetime.size().count}, type, name_of(lifetime));
    turns.groups[{pipe_of(*lifetime.first), pipe_of(*lifetime.last)}].push_back({lifetime, halves});
  }

  // Each half has a flag that says it is free. Both are set before the loop, and awaited after it.
  void hand_back(const Turns& turns, int first_id) {
    const ir::Block* body = turns.loop->blocks[0];
    for (const auto& [pipes, group] : turns.groups) {
      ir::Values buffers;
      for (const Alternating& tensor : group) buffers.insert(buffers.end(), tensor.halves.begin(), tensor.halves.end());
      const auto add = [&](const Cursor& cursor, Role role, ir::Value* id) {
        ir::Values operands = buffers;
        operands.insert(operands.begin(), id);
        const auto first = static_cast<int64_t>(pipes.first), last = static_cast<int64_t>(pipes.second);
        cursor.add(role, "", operands, role == Role::Acquire ? std::vector{first, last} : std::vector{last, first});
      };
      const Cursor before = Cursor::before(program_, turns.loop), after = Cursor::after(program_, turns.loop);
      for (const int id : {first_id, first_id + 1}) {
        add(before, Role::Release, start_.integer(id));
        add(after, Role::Acquire, start_.integer(id));
      }
      const auto position = [&](ir::Op* op) { return std::ranges::find(body->ops, statement_in(body, op)); };
      auto first = body->ops.end(), last = body->ops.begin();
      for (const Alternating& tensor : group) {
        first = std::min(first, position(tensor.lifetime.first));
        last = std::max(last, position(tensor.lifetime.last));
      }
      const Cursor opening = Cursor::before(program_, *first);
      const Cursor closing = Cursor::after(program_, *last);
      for (const auto& [cursor, role] : {std::pair(opening, Role::Acquire), std::pair(closing, Role::Release)}) {
        add(cursor, role, cursor.value(fmt::format("{} + $0", first_id), {turns.side}, {}));
      }
    }
  }

  // The vendor's compiler gives each declaration a buffer of its own. The warning goes to the first that is too many.
  void compare_with_vendor(const std::vector<Lifetime>& lifetimes, int64_t ub_bytes) {
    Total total;
    ir::Location where;
    for (const Lifetime& lifetime : lifetimes) {
      if (total.constant <= ub_bytes) where = lifetime.declaration->where;
      total.add(lifetime.size());
    }
    if (total.operands.empty() && total.constant <= ub_bytes) return;
    start_.at(where).add(
        Role::Statement,
        fmt::format("TOPROPE_WATCH(watcher().automatic_buffers(toprope::Site::here(), {}))", total.text()),
        total.operands);
  }

  Program& program_;
  ir::Value* pipe_;
  Cursor start_;
  ir::Values counts_;
  ir::Value* doubles_ = nullptr;
  std::vector<Turns> loops_;
  std::unordered_map<const ir::Value*, ir::Value*> views_;
};

}  // namespace

void allocate_buffers(Program& program, const Options& options) {
  const std::vector<Lifetime> lifetimes = find_lifetimes(program.function);
  if (!lifetimes.empty()) Allocator(program, lifetimes[0]).run(lifetimes, options);
}

}  // namespace toprope::pyasc
