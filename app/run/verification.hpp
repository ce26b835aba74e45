#pragma once

#include "model/model.hpp"

namespace exastep {

/// Collective. Describes the first node at which the two fields differ, or is NaN. Only rank 0 has `whole`.
std::optional<std::string> find_mismatch(DistributedField& spread, DistributedField* whole);

/// Rank 0's repeat, on one device, of the undamped Jacobi sweeps that a spread run has done. All calls are collective.
class OneDeviceRun {
 public:
  /// `monitor` must not stop it. `spread_seconds` is how long the other run took, set-up included: it bounds how long
  /// the other ranks wait for this one.
  OneDeviceRun(Model& spread, RunSettings settings, Monitor& monitor, double spread_seconds);

  /// Of the same sweeps as the spread run's seconds. Nothing if the grid does not fit one device.
  [[nodiscard]] const std::optional<double>& seconds() const { return seconds_; }

  /// Only if there are `seconds`.
  [[nodiscard]] std::optional<std::string> mismatch_with(DistributedField& spread);

 private:
  std::optional<Model> whole_;
  std::optional<double> seconds_;
  double patience_;
};

}  // namespace exastep
