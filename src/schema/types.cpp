#include "schema/types.h"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "ascendc/matmul/tiling.h"

// clang-format off
namespace toprope::ascendc {
using FourLengths = uint16_t[4];
}

namespace toprope::schema {
namespace {

// The enums themselves, so that the compiler counts their members and checks the fields' defaults.
#define TOPROPE_ENUM TOPROPE_DECLARE_ENUM
#define TOPROPE_PLAIN_ENUM TOPROPE_DECLARE_PLAIN_ENUM
#define TOPROPE_CHOICE(name, prefix, members) TOPROPE_DECLARE_ENUM(name, int, members)
#include "ascendc/instructions.def"

#define TOPROPE_ENUM(name, ...) [[maybe_unused]] Choice choice_of(name /*any*/) { return Choice::name; }
#define TOPROPE_PLAIN_ENUM TOPROPE_ENUM
#define TOPROPE_CHOICE TOPROPE_ENUM
#include "ascendc/instructions.def"

// A template's argument.
struct T {};

template <class Number>
constexpr DType dtype_of() {
  constexpr DType kSigned[] = {DType::Int8, DType::Int16, DType::Int32, DType::Int64};
  constexpr DType kUnsigned[] = {DType::UInt8, DType::UInt16, DType::UInt32, DType::UInt64};
  static_assert(std::is_integral_v<Number>);
  if (std::is_same_v<Number, bool>) return DType::Bool;
  return (std::is_signed_v<Number> ? kSigned : kUnsigned)[std::countr_zero(sizeof(Number))];
}

template <class Type>
Field field(const char* name, const Type& initial, const char* second_name) {
  Field described{name, second_name};
  if constexpr (std::is_array_v<Type>) {
    described.dtype = dtype_of<std::remove_extent_t<Type>>();
    described.length = std::extent_v<Type>;
  } else if constexpr (std::is_enum_v<Type>) {
    described.choices = &describe(choice_of(initial));
    described.initial = static_cast<int64_t>(initial);
  } else if constexpr (!std::is_same_v<Type, T>) {
    described.dtype = dtype_of<Type>();
    described.initial = static_cast<int64_t>(initial);
  }
  return described;
}

Record record(const char* name, std::vector<Field> fields, const std::vector<std::vector<const char*>>& constructors) {
  Record described{name, std::move(fields)};
  for (const auto& parameters : constructors) {
    std::vector<int>& positions = described.constructors.emplace_back();
    for (const char* parameter : parameters) positions.push_back(described.find(parameter));
  }
  described.is_template = std::ranges::any_of(
      described.fields, [](const Field& x) { return x.dtype == DType::Other && x.choices == nullptr; });
  return described;
}

#define TOPROPE_VALUE_A(name, ...) {#name, static_cast<int64_t>(Own::name)}, TOPROPE_VALUE_B
#define TOPROPE_VALUE_B(name, ...) {#name, static_cast<int64_t>(Own::name)}, TOPROPE_VALUE_A
#define TOPROPE_VALUE_A_END
#define TOPROPE_VALUE_B_END

std::vector<Enum> list_enums() {
  std::vector<Enum> all;
#define TOPROPE_CHOICE(name, prefix, members) \
  { using Own = name; all.push_back({#name, prefix, {TOPROPE_WALK(TOPROPE_VALUE_A members)}}); }
#define TOPROPE_ENUM(name, base, members) TOPROPE_CHOICE(name, #name "::", members)
#define TOPROPE_PLAIN_ENUM(name, base, members) TOPROPE_CHOICE(name, "", members)
#include "ascendc/instructions.def"
  return all;
}

#define TOPROPE_FIELD_A(name, type, initial, ...) field<type>(#name, initial, #__VA_ARGS__), TOPROPE_FIELD_B
#define TOPROPE_FIELD_B(name, type, initial, ...) field<type>(#name, initial, #__VA_ARGS__), TOPROPE_FIELD_A
#define TOPROPE_FIELD_A_END
#define TOPROPE_FIELD_B_END
#define TOPROPE_NAME_A(name, ...) #name, TOPROPE_NAME_B
#define TOPROPE_NAME_B(name, ...) #name, TOPROPE_NAME_A
#define TOPROPE_NAME_A_END
#define TOPROPE_NAME_B_END

std::vector<Record> list_records() {
  std::vector<Record> all;
#define TOPROPE_CONSTRUCTOR(name, needed, optional) {TOPROPE_WALK(TOPROPE_NAME_A needed optional)},
#define TOPROPE_STRUCT(name, fields, ...) \
  all.push_back(record(#name, {TOPROPE_WALK(TOPROPE_FIELD_A fields)}, {__VA_ARGS__}));
#define TOPROPE_PARAMS(name, fields) TOPROPE_STRUCT(name, fields, TOPROPE_CONSTRUCTOR(name, fields, ))
#define TOPROPE_PARAMS_OF_T TOPROPE_PARAMS
#include "ascendc/instructions.def"

#define TOPROPE_TILING(title) all.push_back({.name = #title, .is_tiling = true});
#define TOPROPE_UNSIGNED(name) all.back().fields.push_back(field<uint32_t>(#name, 0, ""));
#define TOPROPE_SIGNED(name) all.back().fields.push_back(field<int32_t>(#name, 0, ""));
  TOPROPE_LIBRARY_TILINGS(TOPROPE_TILING, TOPROPE_UNSIGNED, TOPROPE_UNLISTED)
  TOPROPE_TILING(TCubeTiling) TOPROPE_CUBE_TILING_FIELDS(TOPROPE_SIGNED)
  return all;
}
// clang-format on

}  // namespace

const Enum::Member* Enum::find(std::string_view member) const {
  const auto found = std::ranges::find(members, member, &Member::name);
  return found != members.end() ? &*found : nullptr;
}

const Enum::Member* Enum::find(int64_t value) const {
  const auto found = std::ranges::find(members, value, &Member::value);
  return found != members.end() ? &*found : nullptr;
}

int Record::find(std::string_view field) const {
  const auto found = std::ranges::find(fields, field, &Field::name);
  return found != fields.end() ? static_cast<int>(found - fields.begin()) : -1;
}

std::span<const Enum> enums() {
  static const std::vector<Enum> kAll = list_enums();
  return kAll;
}

std::span<const Record> records() {
  static const std::vector<Record> kAll = list_records();
  return kAll;
}

const char* name(Class kind) {
  constexpr const char* kNames[] = {"object",         "TPipe",    "TBufPool",          "TQue",
                                    "TBuf",           "TQueSync", "LocalMemAllocator", "GroupBarrier",
                                    "MrgSortSrcList", "Matmul",   "MatmulType",        "Capacity"};
  static_assert(std::size(kNames) == static_cast<size_t>(Class::Capacity) + 1);
  return kNames[static_cast<int>(kind)];
}

}  // namespace toprope::schema
