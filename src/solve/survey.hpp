#pragma once

#include "results/record.hpp"
#include "solve/model.hpp"

namespace exastep {

/// The field as it stands, judged in double precision. Norms are in the model's unit.
struct Survey {
  double residual = 0;
  double rounding_floor = 0;  ///< The residual norm that one rounding of every value would cause.
  double integral = 0;        ///< NaN if any value is not finite.
  double min = 0;
  double max = 0;
  NamedValues flux;
};

/// All but the norms are the same on any number of ranks and threads. The halos must be current.
Survey survey(Model& model);

}  // namespace exastep
