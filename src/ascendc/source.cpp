#include "ascendc/source.h"

#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "ascendc/declarations.h"
#include "ascendc/host_code.h"
#include "ascendc/ptx.h"
#include "ascendc/unknown_names.h"
#include "jit/installation.h"
#include "jit/nvrtc.h"
#include "support/error.h"
#include "support/text.h"

namespace toprope::ascendc {
namespace {

std::string readable(const std::string& path, const char* what) {
  if (access(path.c_str(), R_OK) != 0) fail("the {} '{}' cannot be read: {}", what, path, std::strerror(errno));
  if (std::filesystem::is_directory(path)) fail("the {} '{}' is a folder", what, path);
  return std::filesystem::absolute(path).lexically_normal();
}

}  // namespace

jit::Flags preprocessor_flags(const Source& source) {
  const Chip& chip = source.chip;
  const std::string ours = jit::include_folder() + "/ascendc";
  jit::Flags flags{fmt::format("-D__NPU_ARCH__={}", chip.architecture),
                   fmt::format("-D__CCE_AICORE__={}", chip.architecture == 2201 ? 220 : 310),
                   fmt::format("-DTOPROPE_UB_BYTES={}", chip.ub_physical_bytes),
                   fmt::format("-DTOPROPE_L1_BYTES={}", chip.l1_bytes),
                   fmt::format("-DTOPROPE_L0A_BYTES={}", chip.l0a_bytes),
                   fmt::format("-DTOPROPE_L0B_BYTES={}", chip.l0b_bytes),
                   fmt::format("-DTOPROPE_L0C_BYTES={}", chip.l0c_bytes),
                   "-I" + ours + "/include"};
  if (source.is_checked) flags.emplace_back("-DTOPROPE_CHECKING");
  if (source.is_program) flags.emplace_back("-DTOPROPE_PROGRAM");
  if (is_debugging()) flags.emplace_back("-DTOPROPE_DEBUG");
  const char* kind = source.is_for_cube ? "CUBE" : "VEC";
  flags.push_back(fmt::format("-D__DAV_{}__", kind));
  flags.push_back(chip.architecture == 2201 ? fmt::format("-D__DAV_C220_{}__", kind) : "-D__DAV_C310__");
  for (const auto& [name, value] : source.defines) flags.push_back(fmt::format("-D{}={}", name, value));
  for (const std::string& folder : source.include_dirs) flags.push_back("-I" + folder);
  // As options, since an #include line cannot spell every path.
  for (const std::string& file : {ours + "/include/kernel_operator.h", source.tiling_header, ours + "/tiling_end.h",
                                  source.text.empty() ? source.path : ""}) {
    if (!file.empty()) flags.insert(flags.end(), {"-include", file});
  }
  return flags;
}

namespace {

Source for_cube(Source source) {
  source.is_for_cube = true;
  return source;
}

// The preprocessor may have hidden all the cube's code from a vector core.
void add_cube_view(const Source& source, Declarations& declarations) {
  const std::string text = preprocess_kernels(for_cube(source), preprocessor_flags(for_cube(source))).text;
  Tokens tokens(text);
  for (const EntryDeclaration& seen : read_declarations(tokens, text).entries) {
    for (EntryDeclaration& entry : declarations.entries) {
      if (entry.scope + entry.name == seen.scope + seen.name) entry.cores.merge(seen.cores);
    }
  }
}

// Compiles the rewritten text with compile(text, declarations). Failing that, it tries without the ASSERTs, as the
// vendor does.
template <class Compile>
jit::Build build(const Source& source, const jit::Flags& flags, std::string_view only_entry, const Compile& compile) {
  jit::Preprocessed preprocessed = preprocess_kernels(source, flags);
  if (!only_entry.empty()) preprocessed.text = with_only_entry(preprocessed.text, only_entry);
  Tokens tokens(preprocessed.text);
  Declarations declarations = read_declarations(tokens, preprocessed.text);
  if (!source.is_for_cube && tests_for_cube(preprocessed.inputs)) add_cube_view(source, declarations);
  remove_launches(tokens);
  std::vector<std::string> texts{tokens.edited()};
  if (remove_debug_assertions(tokens)) texts.push_back(tokens.edited());
  for (const std::string& text : texts) {
    try {
      return {compile(text, declarations), preprocessed.inputs};
    } catch (const CompileError& error) {
      if (&text == &texts.back()) throw explain_unknown_name(error);
    }
  }
  __builtin_unreachable();
}

constexpr const char* kTailMarker = "\n# 1 \"<entries>\"\n";

std::vector<std::pair<EntryDeclaration, std::string>> with_expressions(const Source& source,
                                                                       const Declarations& declarations) {
  if (declarations.entries.empty()) {
    fail_at<CompileError>({source.path, 1},
                          "there is no kernel here: an entry is a function marked __global__ __aicore__");
  }
  std::vector<std::pair<EntryDeclaration, std::string>> entries;
  for (const EntryDeclaration& entry : declarations.entries) {
    entries.emplace_back(entry, entry.is_template ? "" : entry.scope + entry.name);
    for (const std::string& instance : source.instances) {
      if (!entry.is_template || !instance.starts_with(entry.name + '<')) continue;
      entries.emplace_back(entry, entry.scope + instance).first.name = instance;
    }
  }
  return entries;
}

constexpr const char* kExported = R"(extern "C" __attribute__((visibility("default"))))";

std::string runner(size_t number, const std::string& expression) {
  return fmt::format(
      "{} void toprope_run_{}(const toprope::ascendc::Launch& launch, unsigned core) {{ "
      "toprope::ascendc::run_entry<&{}>(launch, core); }}\n",
      kExported, number, expression);
}

std::string cpu_tail(const Source& source, const Declarations& declarations) {
  std::string text = kTailMarker;
  text += "template <class Struct> void toprope::ascendc::list_fields(const Reflector& reflector) {\n";
  for (const std::string& name : declarations.field_names) {
    text += fmt::format(
        "  if constexpr (requires {{ reflector.field<Struct>(\"\", &Struct::{0}); }}) "
        "reflector.field<Struct>({1}, &Struct::{0});\n",
        name, string_literal(name));
  }
  text += "}\n";
  std::string mixes;
  std::string listing;
  std::string descriptions;
  int number = 0;
  for (const auto& [entry, expression] : with_expressions(source, declarations)) {
    listing +=
        fmt::format("{}\t{}\t{}\n", entry.name, expression.empty() ? "-" : expression, join(entry.parameters, "\t"));
    const Mix mix = entry.cores.mix();
    mixes += fmt::format("{{{}, {}}}, ", mix.cubes, mix.vectors);
    if (!expression.empty()) {
      descriptions += fmt::format("  reflector.signature(&{});\n", expression);
      if (mix.vectors != 0) text += runner(number, expression);
    }
    ++number;
  }
  if (!declarations.tiling_type.empty())
    descriptions += fmt::format("  reflector.type<{}>(\"\", 0);\n", declarations.tiling_type);
  return text + fmt::format(
                    "{0} const char toprope_entries[] = {1};\n"
                    "{0} const toprope::ascendc::Mix toprope_mixes[] = {{{3}}};\n"
                    "{0} void toprope_describe(toprope::ascendc::TypeSink* sink) {{\n"
                    "  const toprope::ascendc::Reflector reflector(sink);\n{2}}}\n",
                    kExported, string_literal(listing), descriptions, mixes);
}

// `entries` is what the tail depends on, besides the source.
template <class Tail>
jit::HostModule build_with_tail(const Source& source, const std::string& entries, const Tail& tail) {
  const jit::Flags flags = preprocessor_flags(source);
  const std::string key = join(
      {jit::host_identity(), jit::file_identity(jit::library_path()), join(flags, "\n"), entries, source.text}, "\n");
  return jit::HostModule(jit::cached(key, [&] {
    return build(source, flags, "", [&](const std::string& text, const Declarations& declarations) {
      return jit::compile_host(text + tail(declarations), jit::SourceKind::Preprocessed,
                               {"-fpermissive", is_debugging() ? "-O0" : "-O2", is_debugging() ? "-g" : "-g0",
                                "-Wl,--as-needed", jit::library_path()},
                               jit::Author::User);
    });
  }));
}

// A mixed kernel is one CUDA kernel, so that its cores run at once. The cube's copy of the text has its own namespace.
// The workers' loop comes after the entry, so that every kind of work is known by then; see device/cuda/handlers.h.
std::string gpu_tail(const std::string& expression, Mix mix) {
  const auto run = [&](const char* copy) {
    return fmt::format(
        "{0}::toprope::ascendc::run_entry<&{0}{1}>(reinterpret_cast<const {0}::toprope::ascendc::Launch&>(launch), "
        "blockIdx.x); return {0}::toprope::ascendc::engine::serve<struct TopropeLast>();",
        copy, expression);
  };
  const std::string on_cube =
      fmt::format("if ((launch.first_core + blockIdx.x) % {} == 0) {{ {} }} ", mix.cores(), run("toprope_on_cube"));
  return fmt::format(
      "{}extern \"C\" __global__ void __launch_bounds__(toprope::ascendc::kBlockThreads, 1) "
      "toprope_run(const __grid_constant__ toprope::ascendc::Launch launch) {{ {}{} }}\n",
      kTailMarker, mix.cubes != 0 && mix.vectors != 0 ? on_cube : "", run(""));
}

jit::Flags gpu_flags(const Source& source, const GpuTarget& target) {
  jit::Flags flags = preprocessor_flags(source);
  flags.insert(flags.end(), {"-undef", "-nostdinc", "-I" + jit::include_folder() + "/cuda/std", "-D__CUDACC_RTC__",
                             fmt::format("-D__CUDA_ARCH__={}0", std::atoi(target.architecture.c_str() + 3)),
                             fmt::format("-DTOPROPE_UB_IS_SHARED={:d}", target.ub_is_shared)});
  if (target.architecture == "sm_90a") flags.emplace_back("-D__CUDA_ARCH_FEAT_SM90_ALL");
  return flags;
}

// The product is three flags and the cubin.
std::string compile_for_gpu(const std::string& text, const GpuTarget& target) {
  const jit::CudaCode code = jit::compile_cuda(text, target.architecture, {}, jit::Author::User);
  const auto mentions = [&](const char* word) -> char { return code.ptx.find(word) != std::string::npos ? 1 : 0; };
  return std::string{mentions("toprope_pause"), mentions("toprope_cube_memory"),
                     static_cast<char>(dereferences_pointers(code.ptx))} +
         code.cubin;
}

}  // namespace

bool is_debugging() { return environment("TOPROPE_DEBUG", "0") != "0"; }

Source Source::resolved() const {
  Source result = *this;
  if (text.empty()) result.path = readable(path, "kernel file");
  for (std::string& folder : result.include_dirs) folder = std::filesystem::absolute(folder);
  if (tiling_header.empty()) return result;
  // Beside the kernel, if it is not in the working directory.
  const auto beside = std::filesystem::path(result.path).parent_path() / tiling_header;
  const bool is_beside = !std::filesystem::exists(tiling_header) && std::filesystem::exists(beside);
  result.tiling_header = readable(is_beside ? beside.string() : tiling_header, "tiling header");
  return result;
}

jit::HostModule build_for_cpu(const Source& source) {
  return build_with_tail(source, join(source.instances, "\n"),
                         [&](const Declarations& declarations) { return cpu_tail(source, declarations); });
}

jit::HostModule build_cube_for_cpu(const Source& source, const std::map<size_t, std::string>& entries) {
  std::string tail = kTailMarker;
  for (const auto& [number, expression] : entries) tail += runner(number, expression);
  return build_with_tail(for_cube(source), tail, [&](const Declarations& /*declarations*/) { return tail; });
}

GpuCode build_for_gpu(const Source& source, const std::string& expression, Mix mix, const GpuTarget& target) {
  const Source first = mix.vectors != 0 ? source : for_cube(source);
  const jit::Flags flags = gpu_flags(first, target);
  const std::string tail = gpu_tail(expression, mix);
  const std::string key = join({jit::nvrtc_identity(), jit::file_identity(jit::library_path()), target.architecture,
                                join(flags, "\n"), tail, source.text},
                               "\n");
  const auto build_all = [&] {
    std::vector<std::string> cube_inputs;
    jit::Build built =
        build(first, flags, expression, [&](const std::string& text, const Declarations& /*declarations*/) {
          if (mix.cubes == 0 || mix.vectors == 0) return compile_for_gpu(text + tail, target);
          jit::Flags cube_flags = gpu_flags(for_cube(source), target);
          cube_flags.emplace_back("-DTOPROPE_SECOND_COPY");
          jit::Build both = build(
              for_cube(source), cube_flags, expression, [&](const std::string& copy, const Declarations& /*its*/) {
                return compile_for_gpu(text + "\nnamespace toprope_on_cube {\n" + copy + "\n}" + tail, target);
              });
          cube_inputs = std::move(both.inputs);
          return both.product;
        });
    built.inputs.insert(built.inputs.end(), cube_inputs.begin(), cube_inputs.end());
    return built;
  };
  const std::string product = jit::cached(key, build_all).bytes;
  return {product.substr(3), product[0] != 0, product[1] != 0, product[2] != 0};
}

}  // namespace toprope::ascendc
