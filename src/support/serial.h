// Values as bytes, for programs of one build. A struct lists its members with TOPROPE_FIELDS.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>

#define TOPROPE_FIELDS(...)                       \
  auto fields() { return std::tie(__VA_ARGS__); } \
  auto fields() const { return std::tie(__VA_ARGS__); }

namespace toprope {

template <class T>
void serialize(const T& value, std::string& bytes) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (requires { value.fields(); }) {
    std::apply([&](const auto&... field) { (serialize(field, bytes), ...); }, value.fields());
  } else {
    serialize(value.size(), bytes);
    for (const auto& item : value) serialize(item, bytes);
  }
}

// Moves `bytes` past the value.
template <class T>
void deserialize(T& value, const char*& bytes) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    std::memcpy(&value, bytes, sizeof value);
    bytes += sizeof value;
  } else if constexpr (requires { value.fields(); }) {
    std::apply([&](auto&... field) { (deserialize(field, bytes), ...); }, value.fields());
  } else {
    size_t size = 0;
    deserialize(size, bytes);
    value.resize(size);
    for (auto& item : value) deserialize(item, bytes);
  }
}

template <class T>
std::string serialized(const T& value) {
  std::string bytes;
  serialize(value, bytes);
  return bytes;
}

template <class T>
T deserialized(const char* bytes) {
  T value;
  deserialize(value, bytes);
  return value;
}

}  // namespace toprope
