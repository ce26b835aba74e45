#pragma once

#include <algorithm>
#include <string>

#include "base/text.hpp"

namespace exastep::profile {

/// A name from a file must not steer the terminal, and one with templates can fill a screen.
inline std::string shown(std::string text) {
  constexpr std::size_t longest = 150;
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, '?');
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

/// What follows the first `top` of `count` kernels.
inline std::string not_shown(std::size_t count, std::size_t top) {
  return count > top ? "\n" + counted(count - top, "more kernel") + " not shown; raise --top.\n" : "";
}

}  // namespace exastep::profile
