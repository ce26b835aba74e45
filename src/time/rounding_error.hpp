#pragma once

#include "analysis/statistics.hpp"
#include "base/saved_state.hpp"

namespace exastep {

/// Estimates what rounding costs a transient run. Each step rounds the field, and a change below half a last digit is
/// lost whole: a bar at 300 K may never warm in f32. Every call that takes the model is collective.
class RoundingError {
 public:
  explicit RoundingError(Model& model) : model_(model) {}

  /// The run has that many more.
  void add_steps(Index steps) { steps_ += static_cast<double>(steps); }

  /// Whether rounding could matter at all. If not, nothing is looked at.
  [[nodiscard]] bool is_needed() const;
  /// Takes note of the field as it stands, which `found` describes.
  void look(const FieldStatistics& found);
  void keep(SavedState& state);

  /// As a share of the range that the field has been seen to cover, or of the largest flux.
  [[nodiscard]] double error() const;
  /// Why that is too much, and the remedy.
  [[nodiscard]] std::string shortfall() const;

 private:
  [[nodiscard]] double range() const;
  [[nodiscard]] double half_digit() const;
  [[nodiscard]] double measure_loss();

  Model& model_;
  double steps_ = 0;
  double min_ = HUGE_VAL;
  double max_ = -HUGE_VAL;
  double lost_ = 0;  ///< In the whole run, at the worst rate that has been seen.
  double largest_flux_ = 0;
  double flux_rounding_ = 0;
};

}  // namespace exastep
