// How the workers pick their work: by a number, with a switch that the front end writes (number_work.cpp).
//
// A call through a function pointer would do, but it makes each thread save a score of registers to local memory, which
// costs ten times what the work does.
#pragma once

#include "cuda/team.h"

extern "C" uint32_t toprope_handler_of(uint64_t (*run)(uint64_t turn));
extern "C" uint64_t toprope_run_handler(uint32_t handler, uint64_t turn);

namespace toprope::ascendc::engine {

// A command that has arrived.
struct Turn {
  uint32_t number;
  Handler handler;
};

TOPROPE_INLINE Turn await_turn(uint32_t number) {
  await_command(number);
  return {number, block().commands[number % kSlots].handler};
}

TOPROPE_INLINE Turn next_turn(Turn finished) {
  sync_workers();
  if (threadIdx.x == 0) *static_cast<volatile uint32_t*>(&block().done) = finished.number + 1;
  return await_turn(finished.number + 1);
}

// It stays while the work is of one kind, as in a loop over rows, since the way here takes as long as a short row.
template <class Work>
TOPROPE_OUTLINE uint64_t run_work(uint64_t first) {
  auto turn = bit_cast<Turn>(first);
  for (const Handler own = turn.handler; turn.handler == own; turn = next_turn(turn)) {
    (*reinterpret_cast<const Work*>(block().commands[turn.number % kSlots].work))(Team{});
  }
  return bit_cast<uint64_t>(turn);
}

template <class Work>
TOPROPE_INLINE Handler handler_of() {
  return toprope_handler_of(run_work<Work>);
}

// What the workers run.
inline TOPROPE_OUTLINE void serve() {
  for (Turn turn = await_turn(0); turn.handler != kLastCommand;) {
    turn = turn.handler == kOnlyWait ? next_turn(turn)
                                     : bit_cast<Turn>(toprope_run_handler(turn.handler, bit_cast<uint64_t>(turn)));
  }
}

}  // namespace toprope::ascendc::engine
