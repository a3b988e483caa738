#include "check/ascendc/limits.h"

#include <bit>

#include "check/ascendc/runs.h"
#include "support/text.h"

namespace toprope::check {
namespace {

using namespace ascendc;  // NOLINT(google-build-using-namespace): the sets of types
using schema::Alignment, schema::Demand, schema::name;

constexpr uint64_t kRepeatBytes = 256;

std::string mode_name(int mode) {
  const schema::Enum::Member* member = describe(schema::Choice::RoundMode).find(mode);
  return member != nullptr ? member->name : fmt::format("mode {}", mode);
}

void check_conversion(const Reporter& reporter, const Step& step) {
  const Types from = step.call.type, to = step.detail.cast_target;
  const int modes = schema::rounding_modes_on_a2(from, to);
  if (to == 0 || (modes >> step.detail.mode & 1) != 0) return;
  reporter.report({Rule::ChipLimit, Severity::Error, step.call.site()}, [&](Finding& finding) {
    finding.pipe = check::name(step.pipe);
    finding.problem =
        fmt::format("the {} has no Cast from {} to {}", reporter.facts.kernel.chip.name, name(from), name(to));
    finding.fix = "cast in two steps, through half or float";
    if (modes == 0) return;
    finding.problem += fmt::format(" with {}", mode_name(step.detail.mode));
    finding.fix = fmt::format("use {}", mode_name(std::countr_zero<uint32_t>(modes)));
  });
}

void check_type(const Reporter& reporter, const Step& step) {
  const Chip& chip = reporter.facts.kernel.chip;
  const schema::Row& instruction = step.row();
  const int types = chip.architecture == 2201 ? instruction.types_on_a2 : instruction.types_on_950;
  if (((types | instruction.tolerated_types) & step.call.type) != 0) return;
  reporter.report({Rule::ChipLimit, Severity::Error, step.call.site()}, [&](Finding& finding) {
    finding.pipe = check::name(step.pipe);
    finding.problem = fmt::format("the {} has no {} on {}; it takes {}", chip.name, instruction.name,
                                  name(step.call.type), join(schema::names_of(types), ", "));
    finding.fix = step.call.type == kBFloat16 && (types & kFloat) != 0 ? "Cast to float first, and back afterwards"
                                                                       : "Cast or ReinterpretCast to one of those";
  });
}

void check_equality(const Reporter& reporter, const Step& step, int64_t types) {
  constexpr uint8_t kEqual = 2;
  if ((step.call.type & types) == 0 || step.detail.mode == kEqual) return;
  reporter.report(
      {Rule::ChipLimit, Severity::Error, step.call.site()},
      fmt::format("the {} compares {} only with CMPMODE::EQ", reporter.facts.kernel.chip.name, name(step.call.type)),
      "Cast to float first");
}

void check_whole_repeats(const Reporter& reporter, const Step& step) {
  const uint64_t bytes = length_of(step.accesses.back());
  if (bytes % kRepeatBytes == 0) return;
  reporter.report(
      {Rule::ChipLimit, Severity::Error, step.call.site()},
      fmt::format("{} covers {} bytes; it must cover a multiple of {}", step.row().name, bytes, kRepeatBytes),
      fmt::format("round the count up to {}", round_up(bytes, kRepeatBytes) / size_of(step.call.type)));
}

void check_end_of_ub(const Reporter& reporter, const Step& step, uint32_t scratch_bytes, uint32_t ub_top) {
  const uint32_t room = reporter.facts.kernel.chip.ub_physical_bytes - scratch_bytes;
  if (step.detail.mode == 0 || ub_top <= room) return;
  reporter.report({Rule::UbOverflow, Severity::Warning, step.call.site()},
                  fmt::format("this {} uses the last {} bytes of the UB as scratch, and the buffers reach byte {}",
                              step.row().name, scratch_bytes, ub_top),
                  fmt::format("keep the buffers within {} bytes", room));
}

// Repeats overlap in time, so one may not read what an earlier one wrote.
void check_operands_apart(const Reporter& reporter, const Step& step) {
  const Access& target = step.accesses.front();
  for (const Access& source : step.accesses.subspan(1)) {
    if (source.begin > target.begin || target.begin >= source.end() || !target.is_gapless || !source.is_gapless)
      continue;
    if (source.begin == target.begin && source.extent >= target.extent) continue;
    if (std::max(target.extent, source.extent) <= kRepeatBytes || target.extent > 8 * source.extent) continue;
    reporter.report({Rule::Race, Severity::Error, step.call.site()}, [&](Finding& finding) {
      finding.pipe = check::name(step.pipe);
      finding.problem =
          fmt::format("{} overwrites {}, which its later repeats still have to read", check::name(step.call.op),
                      reporter.locate(finding, source, target.begin, std::min(target.end(), source.end())));
      finding.fix = "give the result a place of its own";
    });
  }
}

uint64_t alignment_of(const Step& step, const Access& access) {
  const uint64_t size = size_of(step.call.type);
  if (step.row().alignment == Alignment::Element) return size;
  if (step.row().alignment == Alignment::SixteenElements) return std::min(16 * size, check::kBlockBytes);
  switch (access.space) {
    case Space::L0A:
    case Space::L0B: return 512;
    case Space::L0C:
    case Space::Bias:
    case Space::Fixpipe: return 64;
    default: return step.row().family == Family::Reduce && access.writes() ? size : kBlockBytes;
  }
}

bool check_global_bounds(const Reporter& reporter, const Step& step, const Access& access) {
  const Span* span = reporter.facts.span(access.owner);
  if (span == nullptr) return true;
  const uint64_t end = reinterpret_cast<uint64_t>(span->begin) + span->bytes;
  const bool is_before = access.begin < reinterpret_cast<uint64_t>(span->begin);
  if (!is_before && access.end() <= end) return true;
  // Copies move whole blocks, so working kernels often do this. What they read there is tracked as garbage.
  const bool is_rounding = !is_before && !access.writes() && step.pipe != Pipe::S && access.end() - end < kBlockBytes;
  reporter.report(
      {Rule::OutOfBounds, is_rounding ? Severity::Warning : Severity::Error, step.call.site()}, [&](Finding& finding) {
        finding.pipe = check::name(step.pipe);
        finding.problem =
            fmt::format("{} {} {}, which has {} bytes", check::name(step.call.op), access.writes() ? "writes" : "reads",
                        reporter.locate(finding, access, access.begin, access.end()), span->bytes);
        finding.fix = step.pipe == Pipe::S ? "test the index, or pass a larger tensor"
                                           : "copy only what is left, with DataCopyPad, or pass a larger tensor";
      });
  return is_rounding;
}

}  // namespace

Pipe pipe_of(Call call, std::span<const Access> accesses) {
  const auto source = std::ranges::find(accesses, Access::kRead, &Access::use);
  return schema::pipe_of(schema::describe(call.op), accesses.front().space,
                         source != accesses.end() ? std::optional(source->space) : std::nullopt);
}

uint32_t size_of(Types type) {
  return (type & k64Bit) != 0 ? 8 : (type & k32Bit) != 0 ? 4 : (type & k16Bit) != 0 ? 2 : 1;
}

bool check_bounds(const Reporter& reporter, const Step& step, const Access& access) {
  if (access.space == kGlobal) return check_global_bounds(reporter, step, access);
  const Buffer* buffer = reporter.buffer(access.owner);
  if (buffer == nullptr || (access.begin >= buffer->offset && access.end() <= buffer->offset + buffer->bytes))
    return true;
  // Some instructions take only whole repeats, so working kernels round their counts up.
  const bool is_rounding = step.pipe == Pipe::V && !access.writes() && access.begin >= buffer->offset &&
                           access.extent % kRepeatBytes == 0 &&
                           access.end() < buffer->offset + buffer->bytes + kRepeatBytes;
  const Severity severity = is_rounding ? Severity::Warning : Severity::Error;
  reporter.report({Rule::OutOfBounds, severity, step.call.site(), {}, buffer->site}, [&](Finding& finding) {
    finding.pipe = check::name(step.pipe);
    finding.problem =
        fmt::format("{} {} {}, which has {} bytes", check::name(step.call.op), access.writes() ? "writes" : "reads",
                    reporter.locate(finding, access, access.begin, access.end()), buffer->bytes);
    finding.fix = access.begin < buffer->offset
                      ? "mend the index, which is negative"
                      : fmt::format("give it {} bytes at {}, or touch less", access.end() - buffer->offset,
                                    mention(buffer->site, step.call.site()));
    finding.notes = {{line_of(buffer->site), "the buffer is made here"}};
  });
  return false;
}

void check_alignment(const Reporter& reporter, const Step& step, const Access& access) {
  if (access.space == kGlobal || step.pipe == Pipe::S) return;
  const uint64_t alignment = alignment_of(step, access);
  if ((access.begin & (alignment - 1)) == 0) return;
  reporter.report({Rule::Misaligned, Severity::Error, step.call.site()}, [&](Finding& finding) {
    finding.pipe = check::name(step.pipe);
    finding.problem =
        fmt::format("{} {} {}, which start {} bytes past a multiple of {}", check::name(step.call.op),
                    access.writes() ? "writes" : "reads", reporter.locate(finding, access, access.begin, access.end()),
                    access.begin % alignment, alignment);
    finding.fix = fmt::format("keep offsets in the {} to multiples of {} bytes", check::name(access.space), alignment);
  });
}

void check_operation(const Reporter& reporter, const Step& step, uint32_t ub_top) {
  check_type(reporter, step);
  for (const auto& [demand, value, is_only_on_a2] : step.row().constraints) {
    if (is_only_on_a2 && reporter.facts.kernel.chip.architecture != 2201) continue;
    switch (demand) {
      case Demand::OperandsApart: check_operands_apart(reporter, step); break;
      case Demand::ListedConversion: check_conversion(reporter, step); break;
      case Demand::WholeRepeats: check_whole_repeats(reporter, step); break;
      case Demand::OnlyEquality: check_equality(reporter, step, value); break;
      case Demand::FreeEndOfUb: check_end_of_ub(reporter, step, value, ub_top); break;
    }
  }
}

}  // namespace toprope::check
