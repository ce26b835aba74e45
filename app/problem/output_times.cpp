#include "app/problem/output_times.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/precision.hpp"

namespace exastep {
namespace {

constexpr double most_times = 1e6;

/// Times that differ by less than this share are the same, written in two ways.
constexpr double rounding = 2 * epsilon_of(Precision::f64);

/// Three times 0.1 is meant to be 0.3, though the product is not.
double tidied(double time) {
  const std::string digits = fmt::format("{:.15g}", time);
  double tidy = time;
  std::from_chars(digits.data(), digits.data() + digits.size(), tidy);
  return std::abs(tidy - time) <= rounding * time ? tidy : time;
}

std::vector<double> multiples(const Entry& every, double end) {
  const double interval = every.positive_number();
  const double count = std::ceil(end / interval * (1 - 4 * rounding));
  if (count > most_times) {
    every.refuse(fmt::format("this makes {:.7g} intervals, and the most is {:.0f}; give {:g} or more", count,
                             most_times, end / most_times));
  }
  std::vector<double> times(static_cast<std::size_t>(count) + 1, end);
  for (std::size_t i = 0; i + 1 < times.size(); ++i) times[i] = tidied(static_cast<double>(i) * interval);
  return times;
}

std::vector<double> listed(const Entry& list, double end) {
  std::vector<double> times;
  for (const Entry& item : list.node().is_array() ? list.items() : std::vector{list}) {
    const double time = item.number();
    if (time < 0 || time > end * (1 + rounding)) {
      item.refuse(fmt::format("{} is outside the run; give times from 0 to time.end, which is {}", time, end));
    }
    times.push_back(std::min(std::abs(time), end));
  }
  if (static_cast<double>(times.size()) > most_times) {
    list.refuse(fmt::format("this has more than {:.0f} times; give fewer", most_times));
  }
  std::sort(times.begin(), times.end());
  const auto same = [](double one, double later) { return later - one <= rounding * later; };
  times.erase(std::unique(times.begin(), times.end(), same), times.end());
  return times;
}

}  // namespace

std::vector<double> output_times(const Section& table, double end) {
  const auto every = table.find("every");
  if (every && table.find("times")) every->refuse("the table has times too; keep one of the two");
  return every ? multiples(*every, end) : listed(table.require("times", "times = [0.5, 1] or every = 0.1"), end);
}

}  // namespace exastep
