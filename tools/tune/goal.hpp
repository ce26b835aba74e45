#pragma once

#include "tools/tune/result.hpp"

namespace exastep::tune {

struct Objective {
  std::string figure;
  bool maximised = false;
};

/// What the user wants. With several objectives that is their Pareto front, and the best is so by the first.
struct Goal {
  std::vector<Objective> objectives;
  std::optional<double> max_slowdown;  ///< A share of the least time among those within `max_error`.
  std::optional<double> max_error;

  [[nodiscard]] bool wants(const std::string& figure) const;
};

/// "time", "energy", "edp", "error" or a figure's name, perhaps after "max:" or "min:". Without these, only rates such
/// as GFLOP/s are maximised. Throws InputError unless it is one of the `figures`.
Objective objective_named(const std::string& name, const std::vector<std::string>& figures);

/// Positions in `evaluations`, from the best by this objective to the worst. Those within the limits lead; then come
/// those past a limit, the nearest first; then those that failed.
std::vector<std::size_t> ranked(const Evaluations& evaluations, const Goal& goal, const Objective& objective);

/// How many of the ranked are correct, have every objective's figure and are within the limits.
std::size_t count_admitted(const Evaluations& evaluations, const Goal& goal);

/// Those admitted that no other beats in one of these objectives and equals in the rest; by the first objective.
std::vector<std::size_t> pareto_front(const Evaluations& evaluations, const Goal& goal,
                                      const std::vector<Objective>& objectives);

}  // namespace exastep::tune
