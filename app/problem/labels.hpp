#pragma once

#include "app/problem/toml_entry.hpp"

namespace exastep {

/// The values that the numbers of a segmented image stand for, as in labels = { 0 = 1.0, "1-255" = 0.0 }.
class Labels {
 public:
  /// Throws InputError.
  explicit Labels(const Entry& table);

  /// Replaces each label by its value, up to the first that has none, and returns where that is.
  [[nodiscard]] std::optional<Point> apply(Patch& patch) const;

  [[nodiscard]] std::optional<double> value_of(double label) const;
  [[nodiscard]] bool has_ranges() const;

  /// The first label of each range with its value, rising.
  [[nodiscard]] std::vector<std::pair<double, double>> listed() const;

 private:
  struct Range {
    double last;  ///< Included.
    double value;
  };

  std::map<double, Range> ranges_;  ///< By their first labels. A single label is a range of one.
};

}  // namespace exastep
