#include "project/host_sources.h"

#include <filesystem>

#include "ascendc/module.h"
#include "jit/clang.h"
#include "project/names.h"
#include "project/objects.h"

namespace toprope::project {
namespace {

using cxx::Request;

std::string stand_in(const std::string& name, const Headers& generated) {
  constexpr std::string_view kPrefix = "aclrtlaunch_";
  if (name.starts_with(kPrefix) && name.ends_with(".h")) {
    return launch_header(name.substr(kPrefix.size(), name.size() - kPrefix.size() - 2));
  }
  for (const auto& [known, text] : generated) {
    if (is_same_name(known, name)) return text;
  }
  return name.starts_with("aclnnop/") ? "#error \"the vendor's built-in aclnn operators are not supported\"\n"
                                      : "#error \"no operator has this header; name its folder with --op\"\n";
}

// A source as the host sees it, which has no __CCE_AICORE__, with the headers that the vendor's build would write.
class HostSource {
 public:
  HostSource(const Origin& source, const Headers& generated) : source_(source), flags_(host_flags(source)) {
    seen = jit::run_clang(request(Request::kScan)).seen;
    for (const std::string& name : seen.generated_headers) {
      if (name.find("..") != std::string::npos) continue;
      std::filesystem::create_directories(std::filesystem::path(folder_ / name).parent_path());
      write_file(folder_ / name, "#line 1 \"<generated>\"\n" + stand_in(name, generated));
    }
    flags_.insert(flags_.end(), {"-isystem", folder_ / ""});
  }

  cxx::Sightings seen;

  Request request(Request::Job job) const {
    Request made{.job = job,
                 .flags = jit::language_flags(),
                 .is_for_debugger = ascendc::is_debugging(),
                 .prelude = "#include \"ascendc/keywords.h\"\n#include \"toprope/launch.h\"\n",
                 .path = source_.path};
    made.flags.insert(made.flags.end(), flags_.begin(), flags_.end());
    made.flags.insert(made.flags.end(), {jit::processor_flag(), "-fvisibility=default", "-DTOPROPE_HOST_BUILD",
                                         "-DTOPROPE_BUILTIN_FLOAT16"});
    made.origin = source_.words();
    return made;
  }

  jit::Build compile_plainly(jit::Flags flags) const {
    flags.insert(flags.begin(), flags_.begin(), flags_.end());
    flags.insert(flags.end(), {"-c", "-fpermissive", "-include", source_.path});
    if (ascendc::is_debugging()) flags.insert(flags.end(), {"-O0", "-g"});
    return jit::build_from(jit::compile_host("", flags, jit::Author::User), seen);
  }

 private:
  const Origin& source_;
  jit::Flags flags_;
  TemporaryFolder folder_;
};

}  // namespace

Unit compile_unit(const Origin& source, const Headers& generated) {
  const HostSource host(source, generated);
  const ascendc::Source kernels = source.kernels();
  // An #if may hide entries from the host, which can then launch them only by name.
  const bool hides_entries = !host.seen.mentions_entries && host.seen.asks_for_chip &&
                             jit::run_clang(ascendc::request_for(kernels, Request::kScan)).seen.mentions_entries;
  if (!host.seen.has_kernel_code && !hides_entries) {
    return {host.compile_plainly({"-O1", "-fvisibility=default", "-include", "toprope/launch.h"})};
  }
  Request request = host.request(Request::kHost);
  const bool needs_entries_first = hides_entries || (host.seen.mentions_entries && host.seen.asks_for_chip);
  if (needs_entries_first) {
    const ascendc::Module built(kernels);
    for (const ascendc::Kernel& kernel : built.kernels) request.hidden_entries.push_back(kernel.name());
  }
  Unit unit{.entries = request.hidden_entries};
  make_all(host.seen.mentions_entries && !needs_entries_first ? 2 : 1, [&](size_t which) {
    if (which == 1) return ascendc::Module(kernels), std::string();
    const cxx::Reply reply = jit::run_clang(request);
    unit.object = jit::build_from(reply.code.front(), host.seen);
    for (const cxx::Entry& entry : reply.description.entries) unit.entries.push_back(entry.name);
    return std::string();
  });
  return unit;
}

jit::Build compile_operator_source(const Origin& source) {
  Origin with_macro = source;
  with_macro.defines.emplace("OP_TILING_LIB", "1");
  return HostSource(with_macro, {}).compile_plainly({"-O0", "-fsanitize=integer-divide-by-zero,null"});
}

std::string launch_header(std::string_view entry) {
  return fmt::format(R"(#pragma once
#include "acl/acl.h"
#include "toprope/launch.h"
extern "C" ::toprope::host::Entry {0}{1};
template <class... Arguments>
uint32_t aclrtlaunch_{1}(::toprope::host::Blocks blocks, aclrtStream, const Arguments&... arguments) {{
  return ::toprope::host::launch({0}{1}, blocks, {{::toprope::host::Value::of(arguments)...}});
}}
)",
                     cxx::kEntrySymbol, entry);
}

}  // namespace toprope::project
