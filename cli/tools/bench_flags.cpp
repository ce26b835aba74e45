#include "cli/tools/bench_flags.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"

namespace exastep::cli {

Index size_in(const std::string& flag, const std::string& text, Index most) {
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit = lower_case(text.substr(end));
  std::erase(unit, ' ');
  const std::size_t power = unit.empty() ? 0 : std::string_view("bkmg").find(unit.front());
  const bool is_unit = unit.size() <= 1 || (power > 0 && (unit.substr(1) == "b" || unit.substr(1) == "ib"));
  const auto number = number_in(std::string_view(text).substr(0, end), 0.0, static_cast<double>(most));
  if (number && is_unit && power != std::string::npos) {
    const double bytes = std::ldexp(*number, static_cast<int>(10 * power));
    if (bytes <= static_cast<double>(most) && (power > 0 || bytes == std::floor(bytes)))
      return static_cast<Index>(bytes);
  }
  throw InputError(fmt::format("{} {}: give a size of at most {}, such as 4096, 64K, 8M or 1G", flag, text, most));
}

void read_range(const std::string& flag, const std::string& text, Index least, Index most, std::optional<Index>& low,
                std::optional<Index>& high) {
  const std::size_t colon = text.find(':');
  if (colon != std::string::npos && colon > 0) low = size_in(flag, text.substr(0, colon), most);
  if (colon == std::string::npos || colon + 1 < text.size()) high = size_in(flag, text.substr(colon + 1), most);
  if (low.value_or(least) < least || high.value_or(most) < low.value_or(least)) {
    throw InputError(fmt::format("{} {}: give MIN:MAX, with MIN from {} to MAX", flag, text, least));
  }
}

void add_ignored(Options& options, const std::string& names, bool has_value, bench::Settings& settings) {
  const auto note = [&settings, flag = names.substr(0, 2)] {
    settings.notes.push_back(flag + " is accepted, but does nothing here");
  };
  if (has_value)
    options.value(
        names, "", [note](const std::string&) { note(); }, "");
  else
    options.flag(names, note, "");
}

}  // namespace exastep::cli
