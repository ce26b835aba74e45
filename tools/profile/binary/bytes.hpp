// Reads from a file that may be damaged, so every access is checked.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string_view>

namespace exastep::profile::binary {

/// The message says what is wrong, but not in which file.
class Damaged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline std::string_view part_of(std::string_view bytes, std::uint64_t start, std::uint64_t size) {
  if (start > bytes.size() || size > bytes.size() - start) throw Damaged("a part of it lies beyond its end");
  return bytes.substr(start, size);
}

template <class Plain>
Plain read_at(std::string_view bytes, std::uint64_t start) {
  Plain value{};
  const std::string_view part = part_of(bytes, start, sizeof value);
  std::memcpy(&value, part.data(), part.size());
  return value;
}

}  // namespace exastep::profile::binary
