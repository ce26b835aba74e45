#pragma once

#include "backend/findings.hpp"
#include "backend/sweeper.hpp"
#include "equation/coefficients.hpp"
#include "grid/array_view.hpp"
#include "mpi/exact_sum.hpp"

namespace exastep {

struct InnerSums {
  InnerFindings found;
  ExactSum net_source;  ///< With `gross_source`, only of free nodes, and only if steady.
  ExactSum gross_source;
  ExactSum integral;
};

/// Set-up and analysis that a GPU does where the arrays lie, on its main queue. Each call waits for its result.
class ArrayWork {
 public:
  virtual ~ArrayWork() = default;

  /// For the work of every library on this GPU.
  virtual void wait_for_all() = 0;

  /// Writes the nodes of `box`, moved by `shift`, rounded as the host would. The range is that before the scaling.
  virtual ValueRange convert(const ArrayView& to, const Point& shift, const LabelledView& from, const Box& box,
                             Scaling scaling) = 0;

  /// `box` lies two nodes or more from every boundary, so the operator needs none.
  virtual InnerSums examine(const SweepSetup& setup, const std::byte* field, const Box& box) = 0;
};

}  // namespace exastep
