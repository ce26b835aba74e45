#pragma once

#include "plan/prediction.hpp"

namespace exastep::plan {

/// In seconds.
struct CycleCost {
  double computing = 0;
  double waiting = 0;
};

/// One iteration of multigrid on several devices. `alone_seconds` is that of one block as a grid of its own.
CycleCost cost_of_cycle(const Predictor& predictor, const Tiling& tiling, const std::string& transport,
                        double alone_seconds);

}  // namespace exastep::plan
