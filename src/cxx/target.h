// LLVM's optimiser and code generators, for this machine or a GPU.
#pragma once

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

#include "cxx/protocol.h"

namespace toprope::cxx {

inline constexpr const char* kGpuTriple = "nvptx64-nvidia-cuda";

// The oldest PTX that has the architecture, so that an old assembler will do.
std::string ptx_feature(const std::string& architecture);

// What a pass manager needs.
struct Analyses {
  explicit Analyses(llvm::TargetMachine* machine = nullptr, const llvm::PipelineTuningOptions& options = {});

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager groups;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder;
};

class Target {
 public:
  Target(const llvm::Module& module, const Request& request);

  void optimize(llvm::Module& module) const;

  // An object file, or PTX.
  std::string emit(llvm::Module& module) const;

 private:
  const Request& request_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace toprope::cxx
