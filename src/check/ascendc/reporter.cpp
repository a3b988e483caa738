#include "check/ascendc/reporter.h"

#include "runtime/faults.h"
#include "schema/schema.h"
#include "support/text.h"

namespace toprope::check {
namespace {

std::string_view last_word(std::string_view text) {
  text = trim(text);
  const size_t gap = text.find_last_of(" =&*>");
  return gap == std::string_view::npos ? text : text.substr(gap + 1);
}

}  // namespace

const char* name(Op op) { return schema::describe(op).name; }

const char* name(Space space) {
  constexpr const char* kNames[] = {"UB", "L1", "L0A", "L0B", "L0C", "bias table", "Fixpipe buffer", "global memory"};
  return kNames[static_cast<int>(space)];
}

std::string LaunchFacts::locate(Finding& finding, uint8_t number, uint64_t begin, uint64_t end) const {
  const ascendc::Span* known = span(number);
  if (known == nullptr) return fmt::format("{} bytes at address {:#x}", end - begin, begin);
  const auto origin = reinterpret_cast<uint64_t>(known->begin);
  const bool is_named = !kernel.entry.parameters[known->argument].name.empty();
  finding.buffer =
      is_named ? kernel.entry.parameters[known->argument].name : fmt::format("argument {}", known->argument + 1);
  finding.bytes = {static_cast<int64_t>(begin - origin), static_cast<int64_t>(end - origin)};
  return fmt::format("bytes {} to {} of `{}`", begin - origin, end - origin, finding.buffer);
}

std::string Buffer::variable() const {
  const std::string line = source_text(line_of(site));
  for (const std::string_view maker : {"InitBuffer(", "InitBufPool(", "init_buffer("}) {
    const size_t call = line.find(maker);
    if (call == std::string::npos) continue;
    const std::string_view arguments = std::string_view(line).substr(call + maker.size());
    return std::string(last_word(arguments.substr(0, arguments.find(','))));
  }
  const size_t equals = line.find('=');
  return equals < line.find('(') ? std::string(last_word(line.substr(0, equals))) : "";
}

std::string Buffer::name() const {
  const std::string word = variable();
  return word.empty() ? fmt::format("the buffer made at line {}", site.line) : fmt::format("`{}`", word);
}

std::string Reporter::locate(Finding& finding, const Access& access, uint64_t begin, uint64_t end) const {
  if (access.space == kGlobal) return facts.locate(finding, access.owner, begin, end);
  const Buffer* owner = buffer(access.owner);
  const int64_t origin = owner != nullptr ? owner->offset : 0;
  finding.buffer = owner != nullptr ? owner->variable() : name(access.space);
  const ByteRange bytes{static_cast<int64_t>(begin) - origin, static_cast<int64_t>(end) - origin};
  finding.bytes = bytes;
  return fmt::format("bytes {} to {} of {}", bytes[0], bytes[1],
                     owner != nullptr ? owner->name() : fmt::format("the {}", name(access.space)));
}

void Reporter::report(const Fingerprint& fault, const std::string& problem, const std::string& fix) const {
  facts.findings.add(fault, core.block, [&] { return Finding{problem, fix}; });
}

}  // namespace toprope::check
