#include "project/definition.h"

#include <algorithm>
#include <filesystem>

#include "project/host_sources.h"
#include "project/names.h"
#include "project/objects.h"
#include "project/user_code.h"
#include "support/text.h"

namespace toprope::project {
namespace {

namespace fs = std::filesystem;

// A 950's own sources stand in a subfolder, in place of the others.
std::vector<std::string> sources_in(fs::path folder) {
  if (default_chip().architecture == 3510 && fs::is_directory(folder / "arch35")) folder /= "arch35";
  std::vector<std::string> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    const std::string extension = upper_case(entry.path().extension().string());
    const bool is_hidden = entry.path().filename().string().starts_with('.');
    if (!is_hidden && (extension == ".CPP" || extension == ".CC" || extension == ".ASC")) found.push_back(entry.path());
  }
  std::ranges::sort(found);
  return found;
}

struct Sources {
  std::vector<std::string> host;
  std::vector<std::string> kernels;
};

Sources find_sources(const fs::path& folder) {
  if (!fs::is_directory(folder))
    fail("'{}' is not a folder; an operator's folder holds op_host/ and op_kernel/", folder.string());
  Sources found{sources_in(folder / "op_host"), sources_in(folder / "op_kernel")};
  if (!fs::is_directory(folder / "op_host")) {
    for (const std::string& path : sources_in(folder)) {
      const bool is_kernel = read_file(path).value_or("").find("__global__") != std::string::npos;
      (is_kernel ? found.kernels : found.host).push_back(path);
    }
  }
  if (found.host.empty() || found.kernels.empty()) {
    fail("'{}' has no .cpp file in {}/", folder.string(), found.host.empty() ? "op_host" : "op_kernel");
  }
  return found;
}

host::Registry build_host_code(const Origin& folder, const std::vector<std::string>& sources) {
  const std::vector<std::string> objects = make_all(sources.size() + 1, [&](size_t i) {
    if (i == sources.size()) {
      const std::string text = "#include \"toprope/operator_library.h\"\n";
      return cached_object(text, [&] { return jit::Build{compile_generated(text)}; });
    }
    const Origin source = folder.with_path(sources[i]);
    return cached_object("operator\n" + source.words() + join(host_flags(source), "\n"),
                         [&] { return compile_operator_source(source); });
  });
  const jit::HostModule library(link(objects, {"-shared", "-Wl,--no-undefined"}));
  return library.get<host::Registry()>("toprope_registry")();
}

bool is_this_chip(const std::string& name) {
  const Chip& chip = default_chip();
  if (chip.architecture == 3510) return name == "ascend950" || name == "ascend910_95";
  return name == (chip.name.starts_with("Ascend910_93") ? "ascend910_93" : "ascend910b");
}

void override_types(std::vector<ops::OpParamDef>& parameters, const std::vector<ops::OpParamDef>& overrides) {
  for (const ops::OpParamDef& chosen : overrides) {
    const auto known = std::ranges::find(parameters, chosen.name, &ops::OpParamDef::name);
    if (known == parameters.end() || chosen.types.empty()) continue;
    known->types = chosen.types;
    known->formats = chosen.formats;
    known->is_independent = chosen.is_independent;
  }
}

void add_functions(gert::OpImplRegister& all, const gert::OpImplRegister& more) {
  if (more.tiling != nullptr) all.tiling = more.tiling;
  if (more.infer_shape != nullptr) all.infer_shape = more.infer_shape;
  if (more.infer_type != nullptr) all.infer_type = more.infer_type;
  if (more.parse != nullptr) all.parse = more.parse, all.new_compile_info = more.new_compile_info;
  all.read_inputs |= more.read_inputs;
}

Definition define(const host::OperatorRegistration& registration, const host::Registry& registry) {
  Definition result{registration.name, {registration.file, registration.line}};
  const ops::OpDef* declared = nullptr;
  run_user_code(result.where, result.name, "definition", [&] { return declared = &registration.define(), 0U; });
  result.inputs = declared->inputs;
  result.outputs = declared->outputs;
  result.attributes = declared->attributes;
  result.functions = declared->core.functions;
  for (const ops::OpAICoreConfig& config : declared->core.configs) {
    if (!is_this_chip(config.chip)) continue;
    override_types(result.inputs, config.inputs);
    override_types(result.outputs, config.outputs);
    result.file = config.file;
    result.entry = config.entry;
  }
  for (const auto* next = registry.implementations; next != nullptr; next = next->next) {
    if (result.name == next->value.name) add_functions(result.functions, next->value);
  }
  for (const auto* next = registry.tilings; next != nullptr; next = next->next) {
    const std::string_view name = next->value.name;
    if (name == result.name) result.tilings[""] = &next->value.describe();
    if (name.starts_with(result.name + '_')) {
      result.tilings[std::string(name.substr(result.name.size() + 1))] = &next->value.describe();
    }
  }
  return result;
}

}  // namespace

int Definition::input_behind(size_t output) const {
  const auto found = std::ranges::find(inputs, outputs[output].name, &ops::OpParamDef::name);
  return found == inputs.end() ? -1 : static_cast<int>(found - inputs.begin());
}

std::vector<Definition> read_definitions(const Origin& folder) {
  Origin origin = folder.resolved();
  const Sources sources = find_sources(origin.path);
  for (const char* part : {"op_host", "op_kernel"}) origin.include_dirs.push_back(fs::path(origin.path) / part);
  const host::Registry registry = build_host_code(origin, sources.host);
  origin.include_dirs.erase(origin.include_dirs.end() - 2);
  std::vector<Definition> all;
  for (const auto* next = registry.operators; next != nullptr; next = next->next) {
    Definition& definition = all.emplace_back(define(next->value, registry));
    definition.origin = origin;
    definition.kernel_files = sources.kernels;
  }
  if (all.empty()) fail_at<CompileError>({sources.host[0], 1}, "no operator is registered with OP_ADD");
  std::ranges::sort(all, {}, &Definition::name);
  return all;
}

Definition read_definition(const Origin& folder, const std::string& name) {
  const std::vector<Definition> all = read_definitions(folder);
  std::vector<std::string> names;
  for (const Definition& definition : all) {
    if (name.empty() ? all.size() == 1 : is_same_name(definition.name, name)) return definition;
    names.push_back(definition.name);
  }
  fail("'{}' has {}; choose with `name`{}", folder.path, join(names, ", "),
       name.empty() ? "" : ", which is now " + name);
}

}  // namespace toprope::project
