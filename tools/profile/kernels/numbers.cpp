#include "tools/profile/kernels/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "tools/profile/kernels/metrics.hpp"
#include "tools/profile/strings.hpp"

namespace exastep::profile::ncu {
namespace {

/// Without what groups digits in French, Swiss and Nordic locales, and without a metric's instances: "12 (5; 7)".
std::string bare(std::string_view number) {
  std::string kept(number.substr(0, number.find(" (")));
  std::erase_if(kept, [](char letter) { return letter == ' ' || letter == '\'' || (letter & 0x80) != 0; });
  if (kept.ends_with('%')) kept.pop_back();
  return kept;
}

std::optional<double> nanoseconds_in(const std::string& unit) {
  static const std::map<std::string, double> times{{"ns", 1},        {"nsecond", 1},  {"us", 1e3},
                                                   {"usecond", 1e3}, {"µs", 1e3},     {"msecond", 1e6},
                                                   {"ms", 1e6},      {"second", 1e9}, {"s", 1e9}};
  const auto found = times.find(unit);
  return found == times.end() ? std::nullopt : std::optional(found->second);
}

double scale_of_part(const std::string& unit) {
  if (const auto time = nanoseconds_in(unit)) return *time;
  for (const auto& [base, size] : {std::pair{std::string_view("byte"), 1.0}, {"hz", 1e-9}}) {
    if (unit == base) return size;
    const std::size_t power = std::string_view("kmgtp").find(unit.substr(0, 1));
    if (power != std::string_view::npos && unit.size() == base.size() + 1 && unit.ends_with(base)) {
      return size * std::pow(1e3, power + 1);
    }
  }
  return 1;
}

}  // namespace

std::optional<char> decimal_mark_of(std::string_view number) {
  const std::string digits = bare(number);
  const std::size_t last = digits.find_last_of(".,");
  if (last == std::string::npos || digits.find_first_not_of("0123456789.,eE+-") != std::string::npos) return {};
  const char mark = digits[last];
  if (digits.find(mark) != last) return mark == '.' ? ',' : '.';
  const bool could_group = digits.size() - last == 4 && last >= 1 && last <= 3 && digits[0] != '0' &&
                           digits.find_first_of("eE") == std::string::npos;
  return could_group ? std::nullopt : std::optional(mark);
}

std::optional<double> read_number(std::string_view number, std::optional<char> decimal_mark) {
  const std::string word = lower_case(stripped(number));
  if (word.empty() || word.ends_with("n/a") || word == "no data") return unknown;
  std::string digits = bare(word);
  std::erase_if(digits, [&](char letter) { return (letter == '.' || letter == ',') && letter != decimal_mark; });
  std::ranges::replace(digits, ',', '.');
  double value = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (failure != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  // No counter is negative, but a difference between two replays can be.
  return std::isfinite(value) ? std::max(value, 0.0) : unknown;
}

std::optional<double> scale_of(std::string_view unit, bool is_time) {
  const std::string name = lower_case(stripped(unit));
  if (is_time) return nanoseconds_in(name);
  const std::size_t slash = name.find('/');
  if (slash == std::string::npos) return scale_of_part(name);
  return scale_of_part(name.substr(0, slash)) / scale_of_part(name.substr(slash + 1));
}

}  // namespace exastep::profile::ncu
