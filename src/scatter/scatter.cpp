#include "scatter/scatter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <mutex>

#include "scatter/engine.h"

namespace toprope::scatter {
namespace {

constexpr int64_t kMostRows = INT32_MAX;
constexpr int64_t kPartialBytes = 16 << 20;  // of the first level
constexpr int64_t kLaterChunk = 32;
constexpr int64_t kAlignment = 256;

// Joins axes that continue each other in both tensors.
Columns joined(const std::vector<Axis>& given) {
  std::vector<Axis> axes;
  for (auto axis = given.rbegin(); axis != given.rend(); ++axis) {
    if (axis->length == 1) continue;
    if (!axes.empty() && axis->source_stride == axes.back().length * axes.back().source_stride &&
        axis->target_stride == axes.back().length * axes.back().target_stride) {
      axes.back().length *= axis->length;
    } else {
      axes.push_back(*axis);
    }
  }
  Columns columns{.inner = axes.empty() ? Axis{1, 1, 1} : axes[0], .lines = 1};
  for (size_t i = 1; i < axes.size(); ++i) {
    columns.outer[columns.outer_axes++] = axes[i];
    columns.lines *= axes[i].length;
  }
  return columns;
}

int aligned_lanes(const Job& job, const Columns& columns) {
  if (columns.inner.source_stride != 1 || columns.inner.target_stride != 1) return 1;
  uint64_t multiples = std::min(8, 16 / std::min(size_of(job.dtype), size_of(job.source_dtype)));
  multiples |= columns.inner.length | job.target_stride | job.source_stride;
  multiples |= reinterpret_cast<uint64_t>(job.target) / size_of(job.dtype);
  multiples |= reinterpret_cast<uint64_t>(job.source) / size_of(job.source_dtype);
  for (int i = 0; i < columns.outer_axes; ++i) {
    multiples |= columns.outer[i].source_stride | columns.outer[i].target_stride;
  }
  return 1 << std::countr_zero(multiples);
}

// One Sums step. Its partial sums and their entries lie at these offsets of scratch memory.
struct Level {
  int64_t count, chunk, partials, entries;
};

std::vector<Level> plan_levels(int64_t count, int64_t row_bytes, int64_t least_chunk, int64_t& bytes) {
  std::vector<Level> levels;
  int64_t chunk = std::max(least_chunk, ceil_div(count, std::max<int64_t>(kPartialBytes / (2 * row_bytes), 1)));
  for (; count > chunk; chunk = count > 2 * kLaterChunk ? kLaterChunk : count) {
    const int64_t slots = 2 * ceil_div(count, chunk), entries = bytes + round_up(slots * row_bytes, kAlignment);
    levels.push_back({count, chunk, bytes, entries});
    bytes = entries + round_up<int64_t>(slots * sizeof(Entry), kAlignment);
    count = slots;
  }
  levels.push_back({count, count});
  return levels;
}

// Makes the partial sums of a step the source of the next.
void take_partials(Sums& sums, Form& form) {
  sums.entries = sums.partial_entries;
  sums.source = sums.partials;
  sums.offsets = nullptr;
  sums.columns.inner.source_stride = 1;
  sums.source_stride = sums.columns.inner.length;
  for (int i = 0; i < sums.columns.outer_axes; ++i) {
    sums.columns.outer[i].source_stride = sums.source_stride;
    sums.source_stride *= sums.columns.outer[i].length;
  }
  form.source_dtype = sum_dtype(form.dtype);
  form.weighted = form.has_offsets = false;
}

// A GPU's fault may be read long after the call.
const Fault::Notice* notices_at(const SourceLine& where) {
  static std::mutex mutex;
  static auto& kept = *new std::map<std::pair<std::string, int>, std::array<Fault::Notice, 2>>;
  const std::lock_guard lock(mutex);
  auto& [place, notices] = *kept.try_emplace({where.file, where.line}).first;
  const Site site{place.first.c_str(), place.second};
  if (notices[0].format == nullptr) {
    notices = {{{Rule::OutOfBounds, site, "scatter-add: the index {} is out of range for a dimension of {}"},
                {Rule::OutOfBounds, site, "scatter-add: a row of the source lies outside its tensor"}}};
  }
  return notices.data();
}

const char* type_name(DType dtype) {
  switch (dtype) {
    case DType::Float16: return "Half";
    case DType::BFloat16: return "BFloat16";
    case DType::Float32: return "float";
    case DType::Float64: return "double";
    default: break;
  }
  // Signed integers wrap as these do.
  constexpr const char* kNames[] = {"uint8_t", "uint16_t", "uint32_t", "uint64_t"};
  return kNames[std::countr_zero<unsigned>(size_of(dtype))];
}

}  // namespace

std::string Form::template_arguments() const {
  return fmt::format("{}, {}, {}", type_name(dtype), type_name(source_dtype), weighted);
}

void add(const Job& job) {
  if (std::max(job.count, job.rows) > kMostRows) {
    fail("a scatter-add takes {} indices and rows at most, got {} and {}", kMostRows, job.count, job.rows);
  }
  if (job.count <= 0 || std::ranges::any_of(job.columns, [](const Axis& axis) { return axis.length <= 0; })) return;
  Sums sums{.rows = static_cast<uint32_t>(job.rows),
            .target = job.target,
            .target_stride = job.target_stride,
            .source = job.source,
            .source_stride = job.source_stride,
            .offsets = job.offsets,
            .weights = job.weights,
            .alpha = job.alpha,
            .columns = joined(job.columns)};
  const Axis& inner = sums.columns.inner;
  Form form{.dtype = job.dtype,
            .source_dtype = job.source_dtype,
            .weighted = job.weights != nullptr,
            .has_offsets = job.offsets != nullptr,
            .neighbours = inner.source_stride == 1 && inner.target_stride == 1,
            .lanes = aligned_lanes(job, sums.columns)};
  Keys keys{.index = job.index,
            .index_stride = job.index_stride,
            .is_int64 = job.index_dtype == DType::Int64,
            .count = static_cast<uint32_t>(job.count),
            .rows = sums.rows,
            .offsets = job.offsets,
            .notices = notices_at(job.where)};
  if (job.offsets != nullptr) {
    keys.last_offset = job.source_elements - 1;
    for (const Axis& axis : job.columns) keys.last_offset -= (axis.length - 1) * axis.source_stride;
  }

  const std::unique_ptr<Engine> engine = job.device.is_cuda() ? gpu_engine(job.device.index, job.stream) : cpu_engine();
  const int64_t columns = sums.columns.count();
  int64_t bytes = 0;
  const std::vector<Level> levels =
      plan_levels(job.count, columns * size_of(sum_dtype(job.dtype)), engine->least_chunk(columns), bytes);
  char* scratch = nullptr;
  std::tie(sums.entries, scratch) = engine->sort(keys, form.lanes, bytes);
  for (const Level& level : levels) {
    sums.count = level.count;
    sums.chunk = level.chunk;
    sums.partials = scratch + level.partials;
    sums.partial_entries = &level == &levels.back() ? nullptr : reinterpret_cast<Entry*>(scratch + level.entries);
    engine->sum(sums, form);
    take_partials(sums, form);
  }
}

}  // namespace toprope::scatter
