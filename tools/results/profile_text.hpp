// How `profile` and `report` both put times and names into words.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "base/text.hpp"

namespace exastep::profile {

/// A name from a file must not steer the terminal, and one with templates can fill a screen.
inline std::string shown(std::string text, std::size_t longest = 150) {
  if (text.size() > longest) {
    std::size_t end = longest - 3;
    while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // Not within a character of UTF-8.
    text.resize(end);
    text += "...";
  }
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, '?');
  return text;
}

/// What follows the first `top` of `count` kernels.
inline std::string not_shown(std::size_t count, std::size_t top) {
  return count > top ? fmt::format("\n{} not shown; raise --top.\n", counted(count - top, "more kernel")) : "";
}

/// "1.50 ms"
std::string nanoseconds_text(double nanoseconds);

/// A kernel's name without its return type, template arguments and parameters, for sentences and tables.
std::string short_kernel_name(const std::string& name);

}  // namespace exastep::profile
