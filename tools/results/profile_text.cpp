#include "tools/results/profile_text.hpp"

#include <fmt/format.h>

namespace exastep::profile {

std::string nanoseconds_text(double nanoseconds) {
  for (const auto& [unit, size] : {std::pair{"s", 1e9}, {"ms", 1e6}, {"us", 1e3}}) {
    if (nanoseconds >= size)
      return fmt::format("{:.{}f} {}", nanoseconds / size, nanoseconds < 100 * size ? 2 : 0, unit);
  }
  return fmt::format("{:.0f} ns", nanoseconds);
}

std::string short_kernel_name(const std::string& name) {
  std::string outside;
  int depth = 0;
  for (const char letter : name) {
    if (letter == '<' || letter == '(') ++depth;
    if (depth == 0) outside += letter;
    if ((letter == '>' || letter == ')') && depth > 0) --depth;
  }
  // Only a function's signature has a return type to drop; "CUDA graph 3" has none.
  if (outside != name) outside.erase(0, outside.rfind(' ', outside.find_last_not_of(' ')) + 1);
  // An unnamed namespace leaves its colons.
  for (std::size_t at = 0; (at = outside.find("::::", at)) != std::string::npos;) outside.erase(at, 2);
  outside.erase(0, outside.find_first_not_of(':'));
  return shown(outside.empty() ? name : outside, 64);
}

}  // namespace exastep::profile
