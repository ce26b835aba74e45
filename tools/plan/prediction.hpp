#pragma once

#include "tools/plan/cluster.hpp"

namespace exastep::plan {

/// One way to run, and what one sweep, iteration or step of it would take.
struct Prediction {
  Tiling tiling;
  std::string transport;  ///< Empty on one device.
  int depth = 1;
  bool overlap = false;
  double computing = 0;  ///< In seconds, with the work that deep halos repeat.
  double waiting = 0;    ///< For messages, as far as nothing hides them.

  [[nodiscard]] double seconds() const { return computing + waiting; }
};

struct Predictor {
  const Work& work;
  const Rates& rates;
  const Cluster& cluster;

  /// One for each transport and choice of overlap that the solver could be told to take.
  [[nodiscard]] std::vector<Prediction> choices(const Tiling& tiling, int depth) const;

  [[nodiscard]] double bytes_a_device(const Tiling& tiling, int depth) const;
};

}  // namespace exastep::plan
