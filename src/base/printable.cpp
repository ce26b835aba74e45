#include "base/printable.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace exastep {
namespace {

/// The length of the character that starts `text`, or 0 if it is malformed or no character at all.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0U) != 0x80) return 0;
    code = (code << 6U) | (next & 0x3FU);
  }
  constexpr std::array<char32_t, 5> least{0, 0, 0xA0, 0x800, 0x10000};  // From 0x80 to 0x9F are controls.
  const bool reserved =
      (code >= 0xD800 && code < 0xE000) || (code >= 0xFDD0 && code < 0xFDF0) || (code | 1U) % 0x10000 == 0xFFFF;
  return code < least.at(length) || code > 0x10FFFF || reserved ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text, std::size_t longest) {
  std::string shown;
  for (std::size_t count = 0; !text.empty(); ++count) {
    if (count == longest) return shown + "…";
    const std::size_t length = character_length(text);
    if (length == 0) {
      shown += "\uFFFD";
    } else if (length == 1 && (text[0] < ' ' || text[0] == '\x7f')) {
      shown += ' ';
    } else {
      shown += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

}  // namespace exastep
