#include "tools/profile/lesson/lesson.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/module.hpp"
#include "base/splitmix.hpp"
#include "tools/profile/finding.hpp"

namespace exastep::lesson {
namespace {

/// Elements behind the array, so that a step that reads too far gets a wrong sum.
constexpr std::size_t margin = 8192;

/// Whole numbers from -8 to 8 at random, but never 0, so that each one counts. Their sums stay far below 2^24, where
/// floats are exact in any order.
int element(std::uint64_t index) {
  const std::uint64_t bits = mixed(state_at(index));
  const int size = static_cast<int>(bits >> 60 & 7) + 1;
  return bits >> 63 == 0 ? size : -size;
}

/// The whole array first, as a profiler takes the first launch; then lengths that end within a warp, a block, a vector
/// and a tile, and one that takes a fixed grid several times round.
std::vector<std::size_t> lengths_to_check(const Settings& settings) {
  std::vector<std::size_t> lengths{static_cast<std::size_t>(settings.length)};
  if (settings.once) return lengths;
  for (const std::size_t odd : {1, 31, 257, 513, 4099, 1'000'003, 30'000'001}) {
    if (odd < lengths[0]) lengths.push_back(odd);
  }
  return lengths;
}

/// Returns the true sum for each length.
std::map<std::size_t, std::int64_t> fill(Reducer& reducer, const std::vector<std::size_t>& lengths) {
  constexpr std::size_t piece = std::size_t{1} << 22;
  std::map<std::size_t, std::int64_t> sums;
  for (const std::size_t length : lengths) sums[length] = 0;
  auto next = sums.begin();
  std::int64_t sum = 0;
  std::vector<float> values;
  for (std::size_t first = 0; first < lengths[0] + margin; first += piece) {
    values.resize(std::min(piece, lengths[0] + margin - first));
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (next != sums.end() && next->first == first + i) (next++)->second = sum;
      const int value = element(first + i);
      values[i] = static_cast<float>(value);
      sum += value;
    }
    reducer.upload(first, values);
  }
  return sums;
}

void measure(Reducer& reducer, std::size_t step, const Outcome& outcome, StepResult& result) {
  constexpr double batch_seconds = 0.01;
  constexpr double most_repeats = 2000;
  const double first = reducer.seconds(step, outcome.length, 1);
  const auto repeats = static_cast<std::int64_t>(std::clamp(batch_seconds / first, 1.0, most_repeats));
  // The meter's batches are timed too, so that seconds and joules belong to the same clocks and the same heat.
  std::vector<double> times;
  const auto batch = [&] {
    times.push_back(reducer.seconds(step, outcome.length, repeats) / static_cast<double>(repeats));
    return repeats;
  };
  result.energy = meter_repeats(outcome.gpu.bus, batch);
  while (times.size() < (repeats == 1 ? 2 : 9)) batch();
  std::ranges::sort(times);
  result.seconds = times[(times.size() - 1) / 2];
}

std::string row_of(const Outcome& outcome, const StepResult& result, const std::string& number) {
  const auto cell = [](std::optional<double> value, int decimals) {
    return value ? fmt::format("{:.{}f}", *value, decimals) : "-";
  };
  const std::string start = fmt::format("{:>2}  {:<22}", number, result.step.name);
  if (!result.step.obstacle.empty()) return fmt::format("{}skipped: it {}\n", start, result.step.obstacle);
  if (!result.mistake.empty()) return fmt::format("{}WRONG: {}\n", start, result.mistake);
  return fmt::format("{}{:>10}{:>8}{:>8}{:>10}  {}\n", start,
                     result.seconds ? profile::nanoseconds_text(*result.seconds * 1e9) : "-",
                     cell(outcome.bandwidth_gb_s(result), 0), cell(outcome.peak_pct(result), 1),
                     result.energy.joules ? fmt::format("{:.3g}", *result.energy.joules) : "-", result.step.change);
}

}  // namespace

std::optional<double> Outcome::bandwidth_gb_s(const StepResult& result) const {
  if (!result.seconds) return std::nullopt;
  return static_cast<double>(length * sizeof(float)) / *result.seconds / 1e9;
}

std::optional<double> Outcome::peak_pct(const StepResult& result) const {
  const std::optional<double> bandwidth = bandwidth_gb_s(result);
  if (!bandwidth || gpu.peak_bytes_per_second <= 0) return std::nullopt;
  return 100 * *bandwidth * 1e9 / gpu.peak_bytes_per_second;
}

std::optional<double> Outcome::best_of_cub_pct() const {
  std::optional<double> best;
  for (std::size_t i = 0; i + 1 < results.size(); ++i) best = std::max(best, bandwidth_gb_s(results[i]));
  const std::optional<double> cub = best ? bandwidth_gb_s(results.back()) : std::nullopt;
  return cub ? std::optional(100 * *best / *cub) : std::nullopt;
}

std::unique_ptr<Reducer> open_reducer(const Settings& settings) {
  const void* module = load_module({"lesson", "reduction lesson", "put nvcc on PATH and configure again"});
  return static_cast<const Module*>(module)->open(settings.length + margin);
}

Outcome run_lesson(Reducer& reducer, const Settings& settings, const std::function<void(const std::string&)>& print) {
  Outcome outcome{reducer.gpu(), static_cast<std::size_t>(settings.length), lengths_to_check(settings)};
  const std::map<std::size_t, std::int64_t> sums = fill(reducer, outcome.checked_lengths);
  print(fmt::format("The sum of {} floats on {}, whose memory has a peak of {:.0f} GB/s\n\n", outcome.length,
                    outcome.gpu.name, outcome.gpu.peak_bytes_per_second / 1e9));
  print(fmt::format("    {:<22}{:>10}{:>8}{:>8}{:>10}  {}\n", "step", "time", "GB/s", "% peak", "joules", "change"));
  const std::vector<Step> steps = reducer.steps();
  for (std::size_t step = 0; step < steps.size(); ++step) {
    StepResult result{steps[step]};
    for (const std::size_t length : outcome.checked_lengths) {
      if (result.verified() != true) break;
      const double sum = reducer.sum(step, length);
      if (sum == static_cast<double>(sums.at(length))) continue;
      result.mistake = fmt::format("the first {} elements add up to {}, not {}", length, sums.at(length), sum);
    }
    if (result.verified() == true && !settings.once) measure(reducer, step, outcome, result);
    print(row_of(outcome, result, step + 1 == steps.size() ? "" : std::to_string(step + 1)));
    outcome.results.push_back(std::move(result));
  }
  return outcome;
}

}  // namespace exastep::lesson
