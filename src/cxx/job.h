// One request on its way through toprope-clang.
#pragma once

#include "cxx/ast/parse.h"

namespace toprope::cxx {

struct Job {
  const Request& request;
  llvm::IntrusiveRefCntPtr<WatchedFiles> files = llvm::makeIntrusiveRefCnt<WatchedFiles>(request);
  llvm::LLVMContext context;
  Reply reply;

  // Reads the source as the vendor's compiler would, and failing that as leniently as it can. What only the strict way
  // refuses is added to each entry's refusals. Of kernels, all that no entry reaches is gone from the module.
  Unit read(bool is_for_cube);

  // Returns whether the unit has none.
  bool take_errors(const Unit& unit);

 private:
  Unit read_with_needed_bodies(Reading reading);
};

// Each fills in the job's reply.
void build_kernels(Job& job);
void build_host_code(Job& job);
void finish_for_gpu(llvm::Module& module, Job& job);

}  // namespace toprope::cxx
