#pragma once

#include "model/model.hpp"
#include "time/schedule.hpp"

namespace exastep {

/// A scheme of time steps. Step n of a schedule is the model's iteration n.
class TimeStepper {
 public:
  virtual ~TimeStepper() = default;

  /// Collective. Steps until `goal` are done, up to which the steps are equally long. It may come again, also with
  /// another schedule. The monitor hears of some steps, and its norms mean nothing. The halos are left current.
  virtual void advance(const Schedule& schedule, Index goal, Monitor& monitor) = 0;
};

}  // namespace exastep
