// Tests at each launch that what a kernel reads from outside itself is as it was when the kernel was compiled.
// toprope/frontend/reads.py finds those places.
#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <string>

namespace toprope::bindings {

// Appends to `key` what tells these constant arguments from others. If the kernel's compiled code is stale, it first
// has `watch`, a `Watch`, drop that code.
void add_key(nanobind::handle watch, std::span<const nanobind::object> constants, std::string& key);

}  // namespace toprope::bindings
