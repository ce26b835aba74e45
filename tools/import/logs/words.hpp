// Scanning of a log's lines. Nothing here allocates or depends on the locale: a log may have millions of lines.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text.hpp"

namespace exastep::logs {

constexpr std::size_t nowhere = std::string_view::npos;

constexpr bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }
constexpr bool is_letter(char letter) { return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'); }
constexpr bool is_in_name(char letter) { return is_letter(letter) || is_digit(letter) || letter == '_'; }
constexpr bool contains(std::string_view text, std::string_view part) { return text.find(part) != nowhere; }

/// The longest start of `text` whose characters all pass the test.
template <class Test>
constexpr std::string_view leading(std::string_view text, const Test& passes) {
  std::size_t count = 0;
  while (count < text.size() && passes(text[count])) ++count;
  return text.substr(0, count);
}

constexpr std::string_view without_indent(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return without_indent(text);
}

/// A comment's text. The sign is optional, because pasting often loses it.
constexpr std::string_view uncommented(std::string_view text) {
  while (!text.empty() && (is_blank(text.front()) || text.front() == '#')) text.remove_prefix(1);
  return trimmed(text);
}

/// Removes the first word from `text`. Empty if there is none.
constexpr std::string_view take_word(std::string_view& text) {
  text = without_indent(text);
  const std::string_view word = leading(text, [](char letter) { return !is_blank(letter); });
  text.remove_prefix(word.size());
  return word;
}

constexpr std::string_view first_word(std::string_view text) { return take_word(text); }

/// What follows the first `label`, or nothing.
constexpr std::string_view after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  return at == nowhere ? std::string_view() : without_indent(text.substr(at + label.size()));
}

constexpr bool is_whole(std::string_view word) { return !word.empty() && leading(word, is_digit) == word; }

/// Whether `text` starts like `form`, in which 0 stands for any digit.
constexpr bool has_form(std::string_view text, std::string_view form) {
  if (text.size() < form.size()) return false;
  for (std::size_t i = 0; i < form.size(); ++i) {
    if ((is_digit(text[i]) ? '0' : text[i]) != form[i]) return false;
  }
  return true;
}

/// The name or version at the start of `text`, without what another process may have glued to it.
constexpr std::string_view leading_name(std::string_view text) {
  return leading(text.substr(0, 64),
                 [](char letter) { return is_in_name(letter) || letter == '.' || letter == '-' || letter == '+'; });
}

inline std::optional<std::int64_t> leading_whole(std::string_view text) {
  std::int64_t value = 0;
  const bool good = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
  return good ? std::optional(value) : std::nullopt;
}

inline std::optional<std::int64_t> whole_after(std::string_view text, std::string_view label) {
  return leading_whole(after(text, label));
}

}  // namespace exastep::logs
