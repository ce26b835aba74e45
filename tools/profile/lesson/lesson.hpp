// Checks and times the steps of the reduction lesson.
#pragma once

#include <functional>
#include <optional>

#include "app/meter/meter.hpp"
#include "tools/profile/lesson/module.hpp"

namespace exastep::lesson {

struct Settings {
  std::int64_t length = std::int64_t{1} << 28;
  bool once = false;  ///< One checked sum of the whole array for each step, and no timing: for a profiler.
};

constexpr std::int64_t longest_array = std::int64_t{1} << 34;

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
struct StepResult {
  Step step;
  std::string mistake{};  ///< The first wrong sum, in words.
  std::optional<double> seconds{};
  Energy energy{};

  [[nodiscard]] std::optional<bool> verified() const {
    return step.obstacle.empty() ? std::optional(mistake.empty()) : std::nullopt;
  }
};

struct Outcome {
  Gpu gpu;
  std::size_t length = 0;
  std::vector<std::size_t> checked_lengths{};
  std::vector<StepResult> results{};  ///< CUB's is the last.

  [[nodiscard]] std::optional<double> bandwidth_gb_s(const StepResult& result) const;
  [[nodiscard]] std::optional<double> peak_pct(const StepResult& result) const;
  /// The fastest step's bandwidth as a percentage of CUB's.
  [[nodiscard]] std::optional<double> best_of_cub_pct() const;
};
// NOLINTEND(readability-redundant-member-init)

/// With room for the array and a margin behind it. Throws RunError without the module or a GPU.
std::unique_ptr<Reducer> open_reducer(const Settings& settings);

/// `print` gets the table line by line, as the steps end.
Outcome run_lesson(Reducer& reducer, const Settings& settings, const std::function<void(const std::string&)>& print);

}  // namespace exastep::lesson
