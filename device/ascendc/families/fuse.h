// Runs consecutive count-form instructions as one loop, with their intermediate values in registers.
//
// The loader rewrites such statements to `fuse(in_slots<0, 1>(step::Cast(...)), in_slots<0, 0, 2>(step::Mul(...)))`,
// where operands that are spelled alike share a slot. Every result still reaches the UB. If the counts differ, or a
// slot that is written overlaps another, the instructions run one by one. A ReduceSum of one of the results may
// follow, as `fuse_before(...)(in_slots<0>(step::ReduceSum(...)))`.
#pragma once

#include "ascendc/families/map.h"
#include "ascendc/families/reduce.h"
#include "ascendc/families/scalar.h"

namespace toprope::ascendc {

template <class Step, int kTargetSlot, int... kSourceSlot>
struct Slotted;

template <class Function, class Out, class... In, int kTargetSlot, int... kSourceSlot>
struct Slotted<Step<Function, Out, In...>, kTargetSlot, kSourceSlot...> {
  using Formula = Function;
  using Result = Out;
  static constexpr int kTarget = kTargetSlot;
  static constexpr int kLanes = kDenseLanes<Out, In...>;
  static constexpr int kSlots = [] {
    int highest = kTargetSlot;
    ((highest = larger(highest, kSourceSlot)), ...);
    return highest + 1;
  }();

  Step<Function, Out, In...> step;

  TOPROPE_INLINE void list_operands(LocalRows* slots) const {
    const Local* at = step.places.at;
    slots[kTarget].use = Use::Update;
    slots[kTarget].at = *at;
    slots[kTarget].bytes = uint64_t{step.count} * sizeof(Out);
    ((slots[kSourceSlot].at = *++at, slots[kSourceSlot].bytes = uint64_t{step.count} * sizeof(In)), ...);
  }

  static constexpr bool kHasUsual = engine::HasUsual<Function>;

  static TOPROPE_INLINE bool is_usual([[maybe_unused]] const Function& function) {
    if constexpr (kHasUsual) return function.is_usual();
    return true;
  }

  template <int kCount, bool kIsUsual, class Fetch>
  static TOPROPE_INLINE Pack<Out, kCount> compute(const Function& function, uint32_t index, const Fetch& fetch) {
    if constexpr (kIsUsual && kHasUsual) {
      return apply<Out, kCount>(function.usual(), index, fetch.template operator()<In, kSourceSlot>()...);
    } else {
      return apply<Out, kCount>(function, index, fetch.template operator()<In, kSourceSlot>()...);
    }
  }
};

// A count-form ReduceSum that has not run yet.
template <class T>
struct SumStep {
  Call call;
  Local result;
  Local source;
  uint32_t count;

  TOPROPE_INLINE void run() const {
    reset_mask();
    reduce_all<Sum, T>(call, result, {source, 1, 8}, {{}, count, kPerRepeat<T>}, false);
  }
};

template <class T, int kSlot>
struct Slotted<SumStep<T>, kSlot> {
  SumStep<T> step;
};

template <int... kSlot, class Step>
TOPROPE_INLINE Slotted<Step, kSlot...> in_slots(const Step& step) {
  return {step};
}

// One member for each step.
template <int kIndex, class T>
struct Member {
  T value;
};

template <int kIndex, class T>
TOPROPE_INLINE const T& member(const Member<kIndex, T>& holder) {
  return holder.value;
}

template <class Order, class... Steps>
struct FusedLoop;

template <int... kStep, class... Steps>
struct FusedLoop<Indices<kStep...>, Steps...> {
  static constexpr int kSteps = sizeof...(Steps);
  static constexpr int kSlots = [] {
    int slots = 0;
    ((slots = larger(slots, Steps::kSlots)), ...);
    return slots;
  }();
  static constexpr int kCount = [] {
    int lanes = 32;
    ((lanes = smaller(lanes, Steps::kLanes)), ...);
    return lanes;
  }();

  // The last of the steps before `end` that writes the slot, or -1.
  static constexpr int writer(int slot, int end) {
    int found = -1;
    ((found = kStep < end && Steps::kTarget == slot ? kStep : found), ...);
    return found;
  }

  struct Functions : Member<kStep, typename Steps::Formula>... {};
  struct Results : Member<kStep, Pack<typename Steps::Result, kCount>>... {};

  uint32_t count;
  uint32_t offsets[kSlots];
  Functions functions;

  TOPROPE_INLINE void operator()(Team team) const {
    run(team, [](const Results& /*results*/, uint32_t /*present*/) {});
  }

  // Shows each pack's results to `see`, with a bit for each lane that counts.
  template <class See>
  TOPROPE_INLINE void run(Team team, const See& see) const {
    const FusedLoop own = *this;  // a copy, which the stores cannot be thought to change
    char* const base = engine::ub(0);
    const auto compute_all = [=]<bool kIsUsual = true>(auto index) TOPROPE_ALWAYS {
      Results results;
      (own.template compute<kStep, Steps, kIsUsual>(base, index, results), ...);
      return results;
    };
    const auto commit_all = [=](auto index, const Results& results, uint32_t left) TOPROPE_ALWAYS {
      if (TOPROPE_LIKELY(left >= kCount)) {
        (own.template commit<kStep, Steps>(base, index, results, kCount), ...);
        return see(results, ~0U);
      }
      (own.template commit<kStep, Steps>(base, index, results, left), ...);
      see(results, (1U << left) - 1);
    };
    // A test for each pack would keep the main loop's loads from waiting together.
    if constexpr ((Steps::kHasUsual || ...)) {
      if (TOPROPE_UNLIKELY(!(Steps::is_usual(member<kStep>(own.functions)) && ...))) {
        return team.sweep<kCount>(own.count, [&](uint32_t index) TOPROPE_ALWAYS {
          commit_all(index, compute_all.template operator()<false>(index), own.count - index);
        });
      }
    }
    team.sweep<kCount, (Slow<typename Steps::Formula> || ...)>(own.count, compute_all, commit_all);
  }

 private:
  template <int kAt, class Step, bool kIsUsual>
  TOPROPE_INLINE void compute(const char* base, auto index, Results& results) const {
    const auto fetch = [&]<class T, int kSlot>() TOPROPE_ALWAYS {
      if constexpr (constexpr int kWriter = writer(kSlot, kAt); kWriter >= 0) {
        return member<kWriter>(results);
      } else {
        return engine::load<T, kCount>(base + offsets[kSlot] + index * sizeof(T));
      }
    };
    static_cast<Member<kAt, Pack<typename Step::Result, kCount>>&>(results).value =
        Step::template compute<kCount, kIsUsual>(member<kAt>(functions), index, fetch);
  }

  template <int kAt, class Step>
  TOPROPE_INLINE void commit(char* base, auto index, const Results& results, uint32_t left) const {
    if constexpr (writer(Step::kTarget, kSteps) == kAt) {
      engine::store(base + offsets[Step::kTarget] + index * sizeof(typename Step::Result), member<kAt>(results), left);
    }
  }
};

// The sum is stored last, so it may lie anywhere.
template <class Loop, class T, int kSlot>
struct SummingLoop {
  Loop loop;
  uint32_t result;

  TOPROPE_INLINE void operator()(Team team) const {
    using Summing = Reduction<Sum, T>;
    char* const place = engine::ub(result);
    auto total = apply<Wide<T>, Loop::kCount>(typename Summing::Start{}, 0);
    loop.run(team, [&](const typename Loop::Results& results, uint32_t present) TOPROPE_ALWAYS {
      total = Summing::template add<Loop::kCount>(total, member<Loop::writer(kSlot, Loop::kSteps)>(results), present);
    });
    const Wide<T> sum = team.combine(Sum{}, Wide<T>(engine::fold_lanes(Sum{}, total)));
    if (team.rank() == 0) *reinterpret_cast<T*>(place) = sum;
  }
};

// What follows a fused loop: a sum, or nothing.
struct NoSum {
  struct {
    TOPROPE_INLINE void run() const {}
  } step;
};

TOPROPE_INLINE bool may_follow(NoSum /*none*/, uint32_t /*count*/) { return true; }

template <class T, int kSlot>
TOPROPE_INLINE bool may_follow(const Slotted<SumStep<T>, kSlot>& sum, uint32_t count) {
  return (sum.step.count == count) & is_element<T>(sum.step.result) & (sum.step.result.offset % sizeof(T) == 0);
}

template <class Loop, class... Accesses>
TOPROPE_INLINE void submit_with(NoSum /*none*/, const Loop& loop, const Accesses&... accesses) {
  engine::submit(loop, accesses...);
}

template <class T, int kSlot, class Loop, class... Accesses>
TOPROPE_INLINE void submit_with(const Slotted<SumStep<T>, kSlot>& sum, const Loop& loop, const Accesses&... accesses) {
  const Local result = sum.step.result;
  core().state.last_sum = result.offset;
  engine::submit(SummingLoop<Loop, T, kSlot>{loop, result.offset}, accesses...,
                 LocalRows{Use::Write, result, sizeof(T)});
}

template <class Last, class Loop, int... kSlot>
TOPROPE_INLINE void submit_fused(const Last& last, Loop loop, const LocalRows* slots, Indices<kSlot...> /*slots*/) {
  ((loop.offsets[kSlot] = slots[kSlot].at.offset), ...);
  submit_with(last, loop, slots[kSlot]...);
}

template <class Last, class First, class... Others>
TOPROPE_INLINE void run_fused(const Last& last, const First& first, const Others&... others) {
  using Loop = FusedLoop<IndicesBelow<1 + sizeof...(Others)>, First, Others...>;
  const uint32_t count = first.step.count;
  LocalRows slots[Loop::kSlots] = {};
  first.list_operands(slots);
  (others.list_operands(slots), ...);

  // Sums fit 31 bits once the count and the offsets are known to be small.
  int32_t trouble = 0;  // in its sign
  uint32_t offset_bits = 0;
  uint32_t differences = (((count - 1) >> 20) | ... | (others.step.count ^ count));
  TOPROPE_UNROLL
  for (int a = 0; a < Loop::kSlots; ++a) {
    offset_bits |= slots[a].at.offset;
    differences |= static_cast<uint32_t>(slots[a].at.space);
    trouble |= kUbBytes - slots[a].at.offset - static_cast<uint32_t>(slots[a].bytes);
    TOPROPE_UNROLL
    for (int b = 0; b < a; ++b) {
      if (slots[a].use != Use::Read || slots[b].use != Use::Read) trouble |= overlap_sign(slots[a], slots[b]);
    }
  }
  const bool is_legal =
      (differences | trouble >> 31 | (offset_bits & (0xff000000U | (engine::kPackAlignment - 1)))) == 0;
  if (TOPROPE_UNLIKELY(!(is_legal & may_follow(last, count)))) {
    return first.step.run(), (others.step.run(), ...), last.step.run();
  }
  reset_mask();
  submit_fused(last, Loop{count, {}, {{first.step.function}, {others.step.function}...}}, slots,
               IndicesBelow<Loop::kSlots>{});
}

template <class... Steps>
TOPROPE_INLINE void fuse(const Steps&... steps) {
  run_fused(NoSum{}, steps...);
}

template <class... Steps>
TOPROPE_INLINE auto fuse_before(const Steps&... steps) {
  // A lone thread runs a slow loop out of line, where the sum would be kept in memory.
  constexpr bool kIsApart = Team::kSize == 1 && (Slow<typename Steps::Formula> || ...);
  return [&](const auto& sum) TOPROPE_ALWAYS {
    if constexpr (kIsApart) {
      fuse(steps...);
      sum.step.run();
    } else {
      run_fused(sum, steps...);
    }
  };
}

}  // namespace toprope::ascendc
