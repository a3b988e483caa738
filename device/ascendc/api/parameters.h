// The enums and the parameter structs of the schema.
#pragma once

#include "ascendc/api/language.h"
#include "ascendc/position.h"

namespace toprope::ascendc {

using FourLengths = uint16_t[4];

template <class T>
inline constexpr bool kIsEnum = __is_enum(T);

// What a constructor takes for a field.
template <class T>
using Given = Choose<kSame<T, FourLengths>, const uint16_t*, Choose<kIsEnum<T>, T, Loosely<T>>>;

template <class T>
TOPROPE_INLINE constexpr void set_field(T& field, Given<T> given) {
  if constexpr (kSame<T, FourLengths>) {
    for (int i = 0; i < 4; ++i) field[i] = given[i];
  } else if constexpr (kIsEnum<T>) {
    field = given;
  } else {
    field = given.value;
  }
}

}  // namespace toprope::ascendc

// clang-format off
#define TOPROPE_NAMESPACE(name) namespace name {
#define TOPROPE_END_NAMESPACE() }
#define TOPROPE_ENUM TOPROPE_DECLARE_ENUM
#define TOPROPE_PLAIN_ENUM TOPROPE_DECLARE_PLAIN_ENUM
#define TOPROPE_PARAMS TOPROPE_DECLARE_PARAMS
#define TOPROPE_PARAMS_OF_T template <class T> TOPROPE_DECLARE_PARAMS
#define TOPROPE_STRUCT TOPROPE_DECLARE_STRUCT
#define TOPROPE_CONSTRUCTOR TOPROPE_DECLARE_CONSTRUCTOR
#include "ascendc/instructions.def"
// clang-format on
