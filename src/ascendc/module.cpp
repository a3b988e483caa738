#include "ascendc/module.h"

#include <algorithm>

namespace toprope::ascendc {

Module::Module(const Source& source) : Module(source, watch::observer() != nullptr) {}

Module::Module(const Source& source, bool is_checked) : source_(source.resolved()) {
  source_.is_checked = is_checked;
  const jit::HostModule code = build_for_cpu(source_);
  auto description = deserialized<cxx::Description>(code.get<const char>(cxx::kDescriptionSymbol));
  for (size_t i = 0; i < description.entries.size(); ++i) {
    const auto runner = [&](const char* kind) {
      return reinterpret_cast<CoreFunction*>(code.find((kind + std::to_string(i)).c_str()));
    };
    const CpuCode on_cpu{runner(cxx::kVectorRunner), runner(cxx::kCubeRunner), description.waits_for_other_cores};
    kernels.emplace_back(source_, std::move(description.entries[i]), description.tiling_key, on_cpu).twin =
        [this, i]() -> Kernel& { return twin().kernels[i]; };
  }
  templates = std::move(description.templates);
  if (!description.tiling.empty()) tiling = std::move(description.tiling.front());
  if (const std::string architecture = environment("TOPROPE_ALSO_COMPILE"); !architecture.empty() && !is_checked) {
    for (const Kernel& kernel : kernels) kernel.build_for({architecture, true});
  }
}

Module& Module::twin() {
  const std::lock_guard lock(twin_mutex_);
  if (twin_ != nullptr) return *twin_;
  std::unique_ptr<Module> built(new Module(source_, !source_.is_checked));
  const auto are_alike = [](const Kernel& a, const Kernel& b) {
    return a.name() == b.name() && a.parameters() == b.parameters();
  };
  if (!std::ranges::equal(kernels, built->kernels, are_alike) || tiling != built->tiling) {
    fail("the kernels of '{}' have changed since it was loaded; load it again", source_.path);
  }
  return *(twin_ = std::move(built));
}

}  // namespace toprope::ascendc
