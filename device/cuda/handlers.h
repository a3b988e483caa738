// Numbers the kinds of work in a kernel at compile time, so that the workers can pick theirs with a switch.
//
// A call through a function pointer would do, but it makes each thread save a score of registers to local memory, which
// costs ten times what the work does. Each kind takes the first free seat by defining that seat's friend function.
#pragma once

#include "cuda/team.h"

namespace toprope::ascendc::engine {

inline constexpr uint32_t kSeats = 1024;

template <uint32_t kNumber>
struct Seat {
  friend constexpr auto occupant(Seat);
};

template <uint32_t kNumber, class Work>
struct Occupied {
  friend constexpr auto occupant(Seat<kNumber>) { return Identity<Work>{}; }
};

// `Asker` makes each question a new one.
template <class Asker, uint32_t kNumber>
concept IsTaken = requires {
  occupant(Seat<kNumber + 0 * sizeof(Asker*)>{});
};

template <class Asker, uint32_t kLow = 1, uint32_t kHigh = kSeats>
constexpr uint32_t first_free_seat() {
  constexpr uint32_t kMiddle = (kLow + kHigh) / 2;
  if constexpr (kLow == kHigh) {
    return kLow;
  } else if constexpr (IsTaken<Asker, kMiddle>) {
    return first_free_seat<Asker, kMiddle + 1, kHigh>();
  } else {
    return first_free_seat<Asker, kLow, kMiddle>();
  }
}

// Seat 0 is taken once the switch has been built.
template <class Work>
TOPROPE_INLINE constexpr Handler handler_of() {
  constexpr uint32_t kNumber = first_free_seat<Work>();
  static_assert(kNumber < kSeats, "a source may use 1023 different instructions and types at most");
  static_assert(!IsTaken<Work, 0>, "a fault in Toprope: work was instantiated after the workers' switch");
  return sizeof(Occupied<kNumber, Work>) != 0 ? kNumber : 0;
}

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
TOPROPE_OUTLINE Turn run_work(Turn turn) {
  for (const Handler own = turn.handler; turn.handler == own; turn = next_turn(turn)) {
    (*reinterpret_cast<const Work*>(block().commands[turn.number % kSlots].work))(Team{});
  }
  return turn;
}

template <uint32_t kLow, uint32_t kEnd>
TOPROPE_INLINE Turn run_handler(Turn turn) {
  if constexpr (kLow + 1 == kEnd) {
    return run_work<typename decltype(occupant(Seat<kLow>{}))::Type>(turn);
  } else if constexpr (kLow < kEnd) {
    constexpr uint32_t kMiddle = (kLow + kEnd) / 2;
    return turn.handler < kMiddle ? run_handler<kLow, kMiddle>(turn) : run_handler<kMiddle, kEnd>(turn);
  } else {
    return next_turn(turn);
  }
}

// What the workers run. It must be instantiated last, with a `Last` of its own.
template <class Last>
TOPROPE_INLINE void serve() {
  constexpr uint32_t kEnd = first_free_seat<Last>();
  static_assert(sizeof(Occupied<0, Last>) != 0);
  for (Turn turn = await_turn(0); turn.handler != kLastCommand;) {
    turn = turn.handler == kOnlyWait ? next_turn(turn) : run_handler<1, kEnd>(turn);
  }
}

}  // namespace toprope::ascendc::engine
