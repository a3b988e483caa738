// The forms of Compare and Select that go through the chip's 128-bit compare register. Only the vector pipe's work
// touches the register, so it is ordered with that work.
#pragma once

#include "ascendc/api/select.h"

namespace toprope::ascendc {

inline constexpr uint32_t kCompareBytes = sizeof Core::compare_register;

template <class T>
TOPROPE_OUTLINE void compare_into_register(Call call, CMPMODE mode, Sweep sweep, Strided left, Strided right) {
  if (sweep.is_empty()) return;
  const auto work = [=](Team team) {
    team.sweep<8>(kPerRepeat<T>, [&](uint32_t index) {
      const uint32_t selected = sweep.selected(index, 8);
      if (selected == 0) return;
      const auto load = [&](Strided side) {
        return engine::load_anywhere<T, 8>(engine::ub(side.offset(0, index * sizeof(T))));
      };
      const auto lanes = apply<typename Comparison<T>::Bits, 8>(Comparison<T>{mode}, 0, load(left), load(right));
      char& byte = core().compare_register[index / 8];
      byte ^= (byte ^ engine::fold_lanes([](auto a, auto b) -> decltype(a) { return a | b; }, lanes)) & selected;
    });
  };
  TOPROPE_WATCH(function(Comparison<T>{mode}));
  execute(call, work, repeats_of<T>(Use::Read, left, sweep), repeats_of<T>(Use::Read, right, sweep));
}

template <Use kUse>
TOPROPE_INLINE void move_compare_register(Call call, Local at) {
  const auto work = [at](Team team) {
    team.sweep<1>(kCompareBytes, [&](uint32_t i) {
      char &held = core().compare_register[i], &stored = *engine::ub(at.offset + i);
      kUse == Use::Write ? stored = held : held = stored;
    });
  };
  execute(call, work, LocalRows{kUse, at, kCompareBytes});
}

// The register's bits choose, the same in each repeat.
template <class T>
struct SelectionByRegister {
  template <int kCount, class V>
  TOPROPE_INLINE V of(uint32_t index, V first, V second) const {
    const char* place = core().compare_register + index % kPerRepeat<T> / 8;
    return engine::lanes_of<V>(engine::load_one<Unsigned<larger(kCount / 8, 1)>>(place) >> index % 8) ? first : second;
  }
};

// The register holds the scalar.
template <class T>
struct SelectionOfRegister : Selection<T> {
  template <int kCount, class V>
  TOPROPE_INLINE V of(uint32_t index, V first) const {
    const V scalar = broadcast<T, kCount>(engine::load_one<T>(core().compare_register));
    return Selection<T>::template of<kCount>(index, first, scalar);
  }
};

}  // namespace toprope::ascendc

namespace AscendC {

template <class T, bool kSetsMask = true>
TOPROPE_INLINE void Compare(TOPROPE_TENSOR(T, src0), TOPROPE_TENSOR(T, src1), CMPMODE mode, impl::MaskArgument mask,
                            const BinaryRepeatParams& strides, TOPROPE_SITE) {
  impl::Sweep sweep = impl::sweep_of<kSetsMask, T>(mask, 1);
  sweep.count = toprope::smaller(sweep.count, sweep.per_repeat);
  impl::compare_into_register<T>(TOPROPE_CALL(Compare, T), mode, sweep, impl::src0_of(strides, src0.at),
                                 impl::src1_of(strides, src1.at));
}

template <class T>
TOPROPE_INLINE void GetCmpMask(TOPROPE_TENSOR(T, dst), TOPROPE_SITE) {
  impl::move_compare_register<impl::Use::Write>(TOPROPE_CALL(GetCmpMask, T), dst.at);
}

template <class T>
TOPROPE_INLINE void SetCmpMask(TOPROPE_TENSOR(T, src), TOPROPE_SITE) {
  impl::move_compare_register<impl::Use::Read>(TOPROPE_CALL(SetCmpMask, T), src.at);
}

// These two take the mask register as it stands.
template <class T, SELMODE kMode>
TOPROPE_INLINE void Select(TOPROPE_TENSOR(T, dst), TOPROPE_TENSOR(T, src0), TOPROPE_TENSOR(T, src1),
                           impl::RepeatCount repeats, const BinaryRepeatParams& strides, TOPROPE_SITE) {
  static_assert(kMode == SELMODE::VSEL_CMPMASK_SPR, "Select with an address in the compare register is not supported");
  impl::Map<impl::SelectionByRegister<T>, T, T, T>::run(
      TOPROPE_CALL(Select, T), {}, impl::sweep_of<false, T>(0, repeats),
      {impl::dst_of(strides, dst.at), impl::src0_of(strides, src0.at), impl::src1_of(strides, src1.at)});
}

template <class T, class U>
TOPROPE_INLINE void Select(TOPROPE_TENSOR(T, dst), TOPROPE_TENSOR(U, bits), TOPROPE_TENSOR(T, src0),
                           impl::RepeatCount repeats, const BinaryRepeatParams& strides, TOPROPE_SITE) {
  const impl::Sweep sweep = impl::sweep_of<false, T>(0, repeats);
  impl::Map<impl::SelectionOfRegister<T>, T, T>::run(TOPROPE_CALL(Select, T),
                                                     {{bits.at, SELMODE::VSEL_TENSOR_SCALAR_MODE, sweep.count}}, sweep,
                                                     {impl::dst_of(strides, dst.at), impl::src0_of(strides, src0.at)});
}

}  // namespace AscendC
