// The schema's enums and structs. device/ascendc/instructions.def has their rows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ascendc/library/tiling_fields.h"
#include "runtime/dtype.h"

namespace toprope::schema {

// clang-format off
enum class Choice : uint8_t {
#define TOPROPE_ENUM(name, ...) name,
#define TOPROPE_PLAIN_ENUM(name, ...) name,
#define TOPROPE_CHOICE(name, ...) name,
#include "ascendc/instructions.def"
};

enum class Struct : uint8_t {
#define TOPROPE_PARAMS(name, ...) name,
#define TOPROPE_PARAMS_OF_T(name, ...) name,
#define TOPROPE_STRUCT(name, ...) name,
#include "ascendc/instructions.def"
#define TOPROPE_LISTED(name) name,
#define TOPROPE_UNLISTED(...)
  TOPROPE_LIBRARY_TILINGS(TOPROPE_LISTED, TOPROPE_UNLISTED, TOPROPE_UNLISTED)
  TCubeTiling,
};
// clang-format on

// The classes of objects.
enum class Class : uint8_t {
  None,
  TPipe,
  TBufPool,
  TQueBind,
  TBuf,
  TQueSync,
  LocalMemAllocator,
  GroupBarrier,
  MrgSortSrcList,
  Matmul,
  MatmulType,
  Capacity,
};

struct Enum {
  struct Member {
    const char* name;
    int64_t value;
  };

  const char* name;
  std::string prefix;  // of a member, in C++
  std::vector<Member> members;

  // The first with that value, or null.
  const Member* find(int64_t value) const;
  const Member* find(std::string_view member) const;
};

struct Record;

struct Field {
  std::string name;
  std::string second_name;
  DType dtype = DType::Other;  // Other in a template stands for its argument
  int length = 0;              // of an array
  int64_t initial = 0;
  const Enum* choices = nullptr;
  const Record* record = nullptr;
};

// A struct: one of the schema's, or one that a pyasc program declares.
struct Record {
  std::string name;
  std::vector<Field> fields;
  std::vector<std::vector<int>> constructors;  // the field that each parameter sets
  bool is_template = false;                    // of one type
  bool is_tiling = false;                      // the host fills it
  int pack = 0;                                // as in #pragma pack, for a program's own; else 0

  // Its position, or -1.
  int find(std::string_view field) const;
};

std::span<const Enum> enums();
std::span<const Record> records();
inline const Enum& describe(Choice choice) { return enums()[static_cast<int>(choice)]; }
inline const Record& describe(Struct name) { return records()[static_cast<int>(name)]; }

const char* name(Class kind);

}  // namespace toprope::schema
