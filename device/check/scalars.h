// What the front end has a checking build call, to follow garbage through scalars (src/cxx/passes/follow_garbage.cpp).
// An address is a variable's, or that of the last scalar access to the chip's memory.
#pragma once

#include "check/hooks.h"

TOPROPE_HOOK TOPROPE_OUTLINE uint64_t toprope_hook_recall(uint64_t address, uint64_t bytes) {
  auto& watcher = toprope::ascendc::watch::watcher();
  return (watcher.recalled = watcher.recall(address, bytes)).bits;
}

TOPROPE_HOOK TOPROPE_ALWAYS uint64_t toprope_hook_recalled_origin() {
  return toprope::ascendc::watch::watcher().recalled.origin;
}

TOPROPE_HOOK TOPROPE_OUTLINE void toprope_hook_remember(uint64_t address, uint64_t bytes, uint64_t bits,
                                                        uint64_t origin) {
  toprope::ascendc::watch::watcher().remember(address, bytes, {bits, origin});
}

TOPROPE_HOOK TOPROPE_OUTLINE void toprope_hook_copy(uint64_t target, uint64_t source, uint64_t bytes) {
  toprope::ascendc::watch::watcher().copy(target, source, bytes);
}

TOPROPE_HOOK TOPROPE_ALWAYS void toprope_hook_take_operand(int op, uint64_t bits, uint64_t origin) {
  toprope::ascendc::watch::watcher().operand = {static_cast<toprope::ascendc::Op>(op), {bits, origin}};
}

TOPROPE_HOOK TOPROPE_COLD void toprope_hook_misuse(const char* file, int line, int misuse, uint64_t origin) {
  toprope::ascendc::watch::watcher().misuse({file, line}, static_cast<toprope::check::Misuse>(misuse), origin);
}
