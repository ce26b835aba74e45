#include <algorithm>
#include <cmath>

#include "tools/profile/trace/accounting.hpp"

namespace exastep::profile::trace {
namespace {

constexpr auto steps = static_cast<std::int64_t>(Strip::steps);
constexpr std::size_t most_in_full = 4;
constexpr std::size_t most_rows = 64;

Strip empty_strip(Interval window) { return {window.start, window.length() / steps + 1, {}}; }

Interval step_of(const Strip& strip, std::int64_t step) {
  return {strip.start_ns + step * strip.step_ns, strip.start_ns + (step + 1) * strip.step_ns};
}

/// `onto` is no finer than `from`, and covers it.
std::vector<int> resampled(const Strip& from, const Strip::Row& row, const Strip& onto) {
  std::vector<int> percent;
  for (std::int64_t step = 0; step < steps; ++step) {
    const Interval wide = step_of(onto, step);
    double sum = 0;
    for (std::int64_t i = 0; i < std::ssize(row.percent); ++i) {
      const Interval narrow = step_of(from, i);
      const std::int64_t shared = std::min(wide.end, narrow.end) - std::max(wide.start, narrow.start);
      if (shared > 0) sum += static_cast<double>(shared) * row.percent[i];
    }
    percent.push_back(static_cast<int>(std::lround(sum / static_cast<double>(onto.step_ns))));
  }
  return percent;
}

}  // namespace

Strip strip_of(const Layers& layers, Interval window) {
  Strip strip = empty_strip(window);
  for (const auto& [name, time] : layers) {
    if (!strip.rows.empty() && time.length_in(window) == 0) continue;
    Strip::Row& row = strip.rows.emplace_back(Strip::Row{name, {}});
    for (std::int64_t step = 0; step < steps; ++step) {
      const auto busy = static_cast<double>(time.length_in(step_of(strip, step)));
      row.percent.push_back(static_cast<int>(std::lround(100 * busy / static_cast<double>(strip.step_ns))));
    }
  }
  return strip;
}

Strip joint_overview(const Summary& summary) {
  const std::vector<Account>& accounts = summary.accounts;
  if (accounts.size() == 1) return accounts[0].overview;
  std::vector<Interval> spans;
  spans.reserve(accounts.size());
  for (const Account& account : accounts) {
    spans.push_back({account.overview.start_ns, step_of(account.overview, steps).start});
  }
  Strip joint = empty_strip(Intervals(spans).hull());
  const bool with_rank = summary.count_ranks() > 1;
  const std::size_t stride = (accounts.size() + most_rows - 1) / most_rows;
  for (std::size_t i = 0; i < accounts.size(); i += stride) {
    const Account& account = accounts[i];
    const std::string title = with_rank && summary.count_ranks() == accounts.size()
                                  ? "rank " + std::to_string(account.rank)
                                  : account.title(with_rank);
    for (const Strip::Row& row : account.overview.rows) {
      joint.rows.push_back({title + " " + row.name, resampled(account.overview, row, joint)});
      if (accounts.size() > most_in_full) break;
    }
  }
  return joint;
}

}  // namespace exastep::profile::trace
