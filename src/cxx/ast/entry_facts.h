// What an entry, and all that it reaches, says of its cores, its tiling keys and its tiling data.
#pragma once

#include "cxx/ast/places.h"
#include "cxx/core_use.h"

namespace toprope::cxx {

struct EntryFacts {
  CoreUse cores;
  bool asks_for_core_kind = false;
  std::vector<uint64_t> tiling_keys;  // as Entry::tiling_keys
  clang::QualType tiling_type;        // from REGISTER_TILING_DEFAULT; may be null
};

// `outside` are the user's declarations that stand in no function, where a task type may be declared too.
EntryFacts read_facts(const std::vector<const clang::FunctionDecl*>& reached, const std::vector<clang::Decl*>& outside,
                      const Places& places);

}  // namespace toprope::cxx
