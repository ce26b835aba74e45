#pragma once

#include <map>
#include <vector>

namespace exastep::plan {

/// The time that something takes, by its size, from measurements.
class Curve {
 public:
  /// Of several times for one size, the mean counts: a run's time is a sum, slow rounds included.
  void add(double size, double seconds);

  [[nodiscard]] bool empty() const { return times_.empty(); }
  [[nodiscard]] double least_size() const { return times_.begin()->first; }

  /// Straight between the measured sizes, and in proportion above them. Below them it heads for the fixed cost that the
  /// two smallest show, or `fixed_seconds` if there is only one.
  [[nodiscard]] double at(double size, double fixed_seconds = 0) const;

 private:
  std::map<double, std::vector<double>> times_;
};

}  // namespace exastep::plan
