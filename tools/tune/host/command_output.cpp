#include "tools/tune/host/command_output.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <sstream>

#include "base/error.hpp"
#include "base/file_text.hpp"
#include "base/text.hpp"

namespace exastep::tune {
namespace {

/// Six digits are what printf's %g and C++'s streams give, and the last may differ.
constexpr double usual_text_tolerance = 1e-5;

struct PrintedNumber {
  double value;
  std::size_t length;
  bool is_whole;
};

/// The one that the text starts with. Fortran may write its exponent with a D.
std::optional<PrintedNumber> number_at(std::string_view text) {
  constexpr std::size_t longest = 400;
  const std::size_t first = text.find_first_not_of("+-.");
  if (first > 2 || !is_digit(text[first])) return std::nullopt;
  const std::size_t plus = text.starts_with('+') ? 1 : 0;
  std::string digits(
      text.substr(plus, std::min(text.substr(0, longest).find_first_not_of("+-.0123456789eEdD"), longest) - plus));
  std::ranges::replace_if(
      digits, [](char letter) { return letter == 'd' || letter == 'D'; }, 'e');
  double value = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (failure != std::errc()) return std::nullopt;
  const std::size_t length = end - digits.data();
  // The full stop of a sentence does not make a count a real number.
  return PrintedNumber{value, length + plus, digits.find_first_of("eE") >= length && digits.find('.') >= length - 1};
}

void skip_blanks(std::string_view& text) { text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size())); }

/// Takes a number, a name or one other character off the text. A number that runs on into a name, as in a hash, is
/// none.
std::pair<std::string_view, std::optional<PrintedNumber>> take_token(std::string_view& text) {
  std::optional<PrintedNumber> number = number_at(text);
  std::size_t length = number ? number->length : 0;
  const std::string_view name(text.begin() + length, std::find_if_not(text.begin() + length, text.end(), is_in_name));
  if (!number || std::ranges::any_of(name, is_digit)) {
    number.reset();
    length = std::max<std::size_t>(length + name.size(), 1);
  }
  const std::string_view token = text.substr(0, length);
  text.remove_prefix(length);
  skip_blanks(text);
  return {token, number};
}

/// The greatest relative difference of their real numbers. Nothing if one is too great, or anything else differs.
std::optional<double> error_of_line(std::string_view got, std::string_view wanted, const OutputRule& rule) {
  double worst = 0;
  if (got == wanted) return worst;
  skip_blanks(got);
  skip_blanks(wanted);
  while (!got.empty() && !wanted.empty()) {
    const auto [token, one] = take_token(got);
    const auto [wanted_token, other] = take_token(wanted);
    if (token == wanted_token) continue;
    if (!one || !other || (one->is_whole && other->is_whole && !rule.tolerance)) return std::nullopt;
    const double gap = std::abs(one->value - other->value);
    if (gap <= rule.absolute_tolerance) continue;
    worst = std::max(worst, gap / std::abs(other->value));
  }
  if (!got.empty() || !wanted.empty() || worst > rule.tolerance.value_or(usual_text_tolerance)) return std::nullopt;
  return worst;
}

std::string shown_line(const Texts& lines, std::size_t i) {
  constexpr std::size_t longest = 100;
  if (i >= lines.size()) return "nothing";
  std::string text = lines[i].substr(0, longest);
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return fmt::format("\"{}{}\"", text, lines[i].size() > longest ? "..." : "");
}

}  // namespace

CommandOutput::CommandOutput(const std::filesystem::path& file, const OutputRule& rule) : rule_(rule) {
  if (lower_case(file.extension().string()) == ".npy") {
    array_ = read_npy(file);
    return;
  }
  std::string bytes = read_bytes(file);
  if (auto text = from_utf16(bytes)) bytes = std::move(*text);
  is_binary_ = bytes.find('\0') != std::string::npos;
  if (is_binary_) {
    lines_.push_back(std::move(bytes));
    return;
  }
  std::istringstream text(with_line_feeds(std::move(bytes), file.string()));
  for (std::string line; std::getline(text, line);) {
    const auto is_held = [&](const std::string& part) { return line.find(part) != std::string::npos; };
    line.erase(line.find_last_not_of('\r') + 1);
    if (line.find_first_not_of(" \t") == std::string::npos || std::ranges::any_of(rule.ignore, is_held)) continue;
    if (rule.lines.empty() || std::ranges::any_of(rule.lines, is_held)) lines_.push_back(line);
  }
}

Result CommandOutput::compare_arrays(const Array& wanted) const {
  if (array_->size() != wanted.size())
    return {Verdict::correctness, fmt::format("its array has {} elements, not {}", array_->size(), wanted.size())};
  const Difference difference = difference_of(*array_, wanted);
  const double tolerance = rule_.tolerance.value_or(array_->type->tolerance);
  if (difference.scaled_max <= tolerance || difference.max <= rule_.absolute_tolerance)
    return {.figures = {{error, difference.scaled_max}}};
  const std::int64_t at = difference.worst_at;
  return {Verdict::correctness,
          fmt::format("element {} is {:.9g}, not {:.9g}: the error is {:.3g}, and the tolerance {:g}", at,
                      array_->at(at), wanted.at(at), difference.scaled_max, tolerance)};
}

Result CommandOutput::compared_with(const CommandOutput& wanted) const {
  if (array_ && wanted.array_) return compare_arrays(*wanted.array_);
  if (array_ || wanted.array_)
    throw InputError("check: only one of 'file' and 'expected' is a .npy file; make both so");
  if ((is_binary_ || wanted.is_binary_) && lines_ != wanted.lines_)
    return {Verdict::correctness, "its output is no text, and its bytes differ"};
  double worst = 0;
  for (std::size_t i = 0; i < std::max(lines_.size(), wanted.lines_.size()); ++i) {
    const bool has_both = i < std::min(lines_.size(), wanted.lines_.size());
    const std::optional<double> found = has_both ? error_of_line(lines_[i], wanted.lines_[i], rule_) : std::nullopt;
    if (!found)
      return {Verdict::correctness,
              fmt::format("it gave {}, not {}", shown_line(lines_, i), shown_line(wanted.lines_, i))};
    worst = std::max(worst, *found);
  }
  return {.figures = {{error, worst}}};
}

std::optional<double> number_after(const std::string& text, const std::string& lead) {
  const std::size_t at = text.rfind(lead);
  if (at == std::string::npos) return std::nullopt;
  std::string_view line = std::string_view(text).substr(at + lead.size());
  line = line.substr(0, line.find('\n'));
  for (skip_blanks(line); !line.empty();) {
    if (const auto number = take_token(line).second) return number->value;
  }
  return std::nullopt;
}

}  // namespace exastep::tune
