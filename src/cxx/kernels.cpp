// Builds a source's kernels. As on the chip, it is compiled once for each kind of core that runs any of them.
#include <fmt/format.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>

#include "cxx/ast/generated_text.h"
#include "cxx/job.h"
#include "cxx/passes/passes.h"
#include "cxx/target.h"

namespace toprope::cxx {
namespace {

struct View {
  bool is_for_cube;
  Unit unit;
};

bool is_exported(const llvm::GlobalValue& value) {
  const llvm::StringRef name = value.getName();
  return name.starts_with(kVectorRunner) || name.starts_with(kCubeRunner) || name == kGpuKernel;
}

// The preprocessor or an `if constexpr` may have hidden all the cube's code from a vector core.
bool may_need_cube(const Unit& unit) {
  return llvm::any_of(unit.cores,
                      [&](const CoreUse& use) {
                        return use.mix().cubes != 0 ||
                               (unit.questions.asks_for_core_kind && !use.declared && !use.is_served);
                      }) ||
         (unit.cores.empty() && unit.questions.asks_for_core_kind);
}

std::vector<View> read_views(Job& job) {
  const ascendc::Mix mix = job.request.gpu_entry.mix;
  const bool is_gpu = job.request.job == Request::kGpu;
  std::vector<View> views;
  for (const bool is_for_cube : {false, true}) {
    if (is_gpu ? (is_for_cube ? mix.cubes : mix.vectors) == 0 : is_for_cube && !may_need_cube(views[0].unit)) continue;
    if (!job.take_errors(views.emplace_back(is_for_cube, job.read(is_for_cube)).unit)) return {};
  }
  return views;
}

auto find_entry(std::vector<Entry>& entries, const Entry& wanted) {
  return llvm::find_if(entries, [&](const Entry& entry) {
    return entry.expression == wanted.expression && entry.parameters == wanted.parameters;
  });
}

Description describe(const std::vector<View>& views, const Request& request) {
  Description all = views[0].unit.description;
  std::vector<CoreUse> cores = views[0].unit.cores;
  for (const View& view : llvm::drop_begin(views)) {
    for (const auto& [entry, use] : llvm::zip_equal(view.unit.description.entries, view.unit.cores)) {
      const auto known = find_entry(all.entries, entry);
      if (known == all.entries.end()) {
        all.entries.push_back(entry);
        cores.push_back({.declared = ascendc::Mix{1, 0}});
        continue;
      }
      cores[known - all.entries.begin()].merge(use);
      llvm::append_range(known->refusals, entry.refusals);
      llvm::append_range(known->tiling_keys, entry.tiling_keys);
    }
  }
  for (const auto& [entry, use] : llvm::zip_equal(all.entries, cores)) {
    entry.mix = request.job == Request::kGpu ? request.gpu_entry.mix : use.mix();
  }
  return all;
}

// Each runner takes its number among all entries, if its kind of core runs that entry.
void name_runners(View& view, std::vector<Entry>& entries) {
  for (const auto& [number, entry] : llvm::enumerate(view.unit.description.entries)) {
    const auto known = find_entry(entries, entry);
    if ((view.is_for_cube ? known->mix.cubes : known->mix.vectors) == 0) continue;
    llvm::Function* runner = view.unit.module->getFunction(kRunner + std::to_string(number));
    runner->setName((view.is_for_cube ? kCubeRunner : kVectorRunner) + std::to_string(known - entries.begin()));
    runner->setVisibility(llvm::GlobalValue::DefaultVisibility);
  }
}

std::vector<Problem> guard(llvm::Module& module, const Request& request) {
  const auto keep_hooks = [&] {
    prune(module, [](const llvm::GlobalValue& value) {
      return is_exported(value) || value.getName().starts_with(kHookPrefix);
    });
  };
  keep_hooks();
  Code code(module, request);
  std::vector<Problem> problems = guard_stack(code);
  guard_scalars(code);
  mark_pointer_casts(code);
  round_to_bfloat(code);
  inline_calls(code);
  keep_hooks();
  follow_pointer_casts(code);
  guard_accesses(code);
  follow_garbage(code);
  if (!request.is_for_debugger) llvm::StripDebugInfo(module);
  if (request.job == Request::kGpu) number_work(code);
  prune(module, is_exported);
  return problems;
}

// A mixed kernel is one CUDA kernel, so that its cores run at once. A block's cube core comes first.
void write_gpu_kernel(llvm::Module& module, ascendc::Mix mix) {
  llvm::IRBuilder<> builder(module.getContext());
  auto* kernel = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                                        llvm::GlobalValue::ExternalLinkage, kGpuKernel, module);
  kernel->setCallingConv(llvm::CallingConv::PTX_Kernel);
  kernel->setConvergent();
  kernel->addFnAttr("nvvm.maxntid", std::to_string(ascendc::kBlockThreads));
  kernel->addFnAttr("nvvm.minctasm", "1");
  kernel->addParamAttrs(0, llvm::AttrBuilder(module.getContext())
                               .addByValAttr(llvm::ArrayType::get(builder.getInt8Ty(), sizeof(ascendc::Launch)))
                               .addAlignmentAttr(alignof(ascendc::Launch))
                               .addAttribute("nvvm.grid_constant"));
  llvm::Value* launch = kernel->getArg(0);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", kernel));
  llvm::Value* index =
      builder.CreateIntrinsic(llvm::Intrinsic::lookupIntrinsicID("llvm.nvvm.read.ptx.sreg.ctaid.x"), {});
  const auto run = [&](const char* runner) {
    llvm::IRBuilder<> inner(llvm::BasicBlock::Create(module.getContext(), "", kernel));
    if (llvm::Function* function = module.getFunction(runner + std::string("0")))
      inner.CreateCall(function, {launch, index});
    inner.CreateRetVoid();
    return inner.GetInsertBlock();
  };
  // Each wave begins with a block's first core.
  llvm::Value* place = builder.CreateURem(index, builder.getInt32(mix.cores()));
  builder.CreateCondBr(builder.CreateICmpULT(place, builder.getInt32(mix.cubes)), run(kCubeRunner), run(kVectorRunner));
}

// The engines call such a function where they need something of the launch. Only what is left after optimising counts.
bool take_note(llvm::Module& module, const char* name) {
  llvm::Function* note = module.getFunction(name);
  const bool is_called = note != nullptr && !note->use_empty();
  while (note != nullptr && !note->use_empty()) llvm::cast<llvm::Instruction>(note->user_back())->eraseFromParent();
  return is_called;
}

// On the CPU the loader finds the C library's functions, and names what it does not find.
std::vector<Problem> find_undefined(const llvm::Module& module) {
  std::vector<Problem> problems;
  for (const llvm::Function& function : module) {
    if (!function.isDeclaration() || function.isIntrinsic() || function.use_empty() ||
        llvm::is_contained({"vprintf", "malloc", "free"}, function.getName())) {
      continue;
    }
    problems.push_back(
        {.text = fmt::format("the kernel calls `{}`, which a GPU does not have", llvm::demangle(function.getName()))});
  }
  return problems;
}

}  // namespace

void build_kernels(Job& job) {
  const Request& request = job.request;
  Reply& reply = job.reply;
  std::vector<View> views = read_views(job);
  if (views.empty()) return;
  Description& description = reply.description = describe(views, request);
  llvm::Module& module = *views[0].unit.module;
  for (View& view : views) {
    name_runners(view, description.entries);
    llvm::append_range(reply.errors, guard(*view.unit.module, request));
    if (&view != &views[0]) llvm::Linker::linkModules(module, std::move(view.unit.module));
  }
  if (request.job == Request::kGpu) {
    write_gpu_kernel(module, request.gpu_entry.mix);
    if (!link_libdevice(module, request.libdevice))
      reply.errors.push_back({.text = request.libdevice + " cannot be read"});
    prune(module, [](const llvm::GlobalValue& value) { return value.getName() == kGpuKernel; });
    if (llvm::Function* print = module.getFunction("toprope_vprintf")) print->setName("vprintf");
  }
  if (!reply.errors.empty()) return;
  if (llvm::verifyModule(module, &llvm::errs())) std::abort();

  const Target target(module, request);
  target.optimize(module);
  description.waits_for_other_cores = take_note(module, "toprope_note_meeting");
  description.uses_cube_memory = take_note(module, "toprope_note_cube_memory");
  if (request.job == Request::kGpu) reply.errors = find_undefined(module);
  if (request.job == Request::kCpu) {
    llvm::Constant* bytes = llvm::ConstantDataArray::getString(job.context, serialized(description));
    new llvm::GlobalVariable(module, bytes->getType(), true, llvm::GlobalValue::ExternalLinkage, bytes,
                             kDescriptionSymbol);
  }
  if (reply.errors.empty()) reply.code = target.emit(module);
}

}  // namespace toprope::cxx
