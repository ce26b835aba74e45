#pragma once

#include "problem/toml_entry.hpp"

namespace exastep {

/// The values that the numbers of a segmented image stand for, as in labels = { 0 = 1.0, 85 = 0.0 }.
class Labels {
 public:
  /// Throws InputError.
  explicit Labels(const Entry& table);

  /// Replaces each label by its value, up to the first that has none, and returns where that is.
  [[nodiscard]] std::optional<Point> apply(Patch& patch) const;

  /// Each with its value, rising.
  [[nodiscard]] std::vector<std::pair<double, double>> listed() const { return {values_.begin(), values_.end()}; }

 private:
  std::map<double, double> values_;
};

}  // namespace exastep
