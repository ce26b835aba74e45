#pragma once

#include <functional>
#include <span>

#include "tools/tune/goal.hpp"
#include "tools/tune/python/expression.hpp"

namespace exastep::tune {

/// Measures configurations, or looks them up.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// How many configurations it could prepare while it measures another.
  [[nodiscard]] virtual std::size_t lookahead() const { return 0; }

  /// Of `next` it evaluates the first; the others are likely to follow. May throw Interrupted.
  virtual Result evaluate(std::span<const Config> next) = 0;
};

/// A user's figure. Its variables are `metric_figures` and then the parameters, to which more may be added later.
struct Metric {
  std::string name;
  Expression formula;
};

const std::vector<std::string>& metric_figures();

/// Adds what follows from the measured figures. A metric is left out if a figure that it needs is missing.
void derive_figures(const Space& space, const std::vector<Metric>& metrics, Evaluation& evaluation);

struct SearchSettings {
  std::optional<std::string> strategy;
  std::optional<std::int64_t> budget;
  std::optional<double> seconds;
  std::uint64_t seed = 0;
};

struct Search {
  const Space& space;
  const Goal& goal;
  const std::vector<Metric>& metrics;
  std::string strategy;
  std::int64_t budget;
  std::optional<double> seconds;
  std::uint64_t seed;
  std::function<void(const Evaluations&)> progress;
};

/// Appends to `done`, so that it is whole up to any exception. It ends early, and well, on Interrupted.
/// Returns whether it ran to its end.
bool run_search(const Search& search, Evaluator& evaluator, Evaluations& done);

}  // namespace exastep::tune
