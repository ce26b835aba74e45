#pragma once

#include "mpi/communicator.hpp"
#include "tools/bench/timing/trial.hpp"
#include "tools/results/runs.hpp"

namespace exastep::bench {

enum class OverRanks { first, mean, min, max };

/// When to stop measuring one size.
struct Stopping {
  double interval = 0.02;  ///< The median's 95% interval may reach this share of it to either side.
  double seconds = 0.5;    ///< No round starts after this.
};

struct Plan {
  Index warmup = 0;   ///< Before each round.
  Index timings = 1;  ///< In a round.
  /// Without it, there is one round.
  std::optional<Stopping> stopping;
  OverRanks over_ranks = OverRanks::mean;
  bool check = true;
};

/// Times are in seconds, for one timing, combined over the timed ranks.
struct Measurement {
  Index timings = 0;
  double mean = 0;
  double fastest_rank = 0;  ///< The least of the ranks' own means.
  double slowest_rank = 0;  ///< The greatest of them.
  /// Means of consecutive timings, which are nearer to independent than single ones. Ascending.
  std::vector<double> samples;
  std::vector<double> singles;  ///< Ascending.
  std::optional<Index> wrong;   ///< Over all ranks; nothing if unchecked.
};

/// Collective. The one measuring loop: rounds until the plan says stop, then an untimed check of the payload.
Measurement measure(const Communicator& group, Trial& trial, const Plan& plan);

/// How a time becomes a figure of the record.
struct Figure {
  std::string key;
  double scale = 1;
  bool is_rate = false;

  [[nodiscard]] double of(double seconds) const { return is_rate ? scale / seconds : scale * seconds; }

  static Figure latency(const Trial& trial, const std::string& key = "latency_us") { return {key, 1e6 / trial.legs}; }
  static Figure bandwidth(const Trial& trial) { return {"bandwidth_mb_s", trial.bytes / 1e6, true}; }
};

/// Appends the figure and its statistics, with `prefix` before each key. A rate's high percentiles are its fast end.
void add_statistics(Facts& row, const Measurement& measured, const Figure& figure, std::vector<int> percentiles = {},
                    const std::string& prefix = "");

template <class Known>
Value known(const std::optional<Known>& value) {
  return value ? Value(*value) : Value();
}

/// Null if unchecked.
Value validity_of(const Measurement& measured);

}  // namespace exastep::bench
