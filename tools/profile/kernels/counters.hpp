// What the rules share: a launch's figures as shares from 0 to 1, and the bounds on what any change could save.
#pragma once

#include <initializer_list>

#include "tools/profile/finding.hpp"
#include "tools/profile/kernels/metrics.hpp"

namespace exastep::profile::ncu {

/// One figure for each part of the GPU that can be a kernel's limit.
struct Units {
  double sm = 1;
  double l1 = 1;  ///< With shared memory.
  double l2 = 1;
  double dram = 1;
};

constexpr double warp_lanes = 32;
constexpr double sector_bytes = 32;

/// A unit that is this busy is as good as saturated.
constexpr double saturated = 0.8;

/// A launch's figures without its name, so that no rule can go by that.
class Counters {
 public:
  explicit Counters(const KernelLaunch& launch);

  double operator[](Metric metric) const { return figures_.at(slot_of(metric)); }
  [[nodiscard]] double share(Metric percentage) const { return (*this)[percentage] / 100; }

  /// How busy each unit is over the whole launch.
  [[nodiscard]] const Units& busy() const { return busy_; }
  /// The busiest of the memory's units, also where the export does not say which it is.
  [[nodiscard]] double memory_busy() const;
  [[nodiscard]] double busiest() const;
  /// The share of the launch in which the average multiprocessor has a block.
  [[nodiscard]] double occupied() const;
  /// The share of the warps' time in which they wait for any of these. Unknown only if all are.
  [[nodiscard]] double stalled(std::initializer_list<Stall> reasons) const;
  /// The share of cycles in which a multiprocessor that has blocks gets nothing done, so that more warps would help.
  [[nodiscard]] double idle_issue() const;
  [[nodiscard]] double dram_bytes() const;
  [[nodiscard]] double waves() const;
  /// How many of a sector's bytes the average global load or store uses.
  [[nodiscard]] double used_by_loads() const;
  [[nodiscard]] double used_by_stores() const;

  /// A kernel cannot be faster than its busiest unit allows. `left` is the share of each unit's work that a change
  /// would leave. Returns the smaller of that bound and the estimate, as a share of the time.
  [[nodiscard]] double bounded(double estimate, const Units& left = {}) const;

 private:
  decltype(KernelLaunch::figures) figures_;
  Units busy_;
};

/// Unknown only if both are.
double known_sum(double one, double other);
double known_or(double value, double otherwise);

/// Leaves out what is unknown, and keeps two decimals.
Facts evidence_of(std::initializer_list<std::pair<const char*, double>> figures);

}  // namespace exastep::profile::ncu
