#pragma once

#include "equation/problem.hpp"
#include "equation/slope.hpp"
#include "mpi/communicator.hpp"

namespace exastep {

/// The coefficients of 1, s and s^2, where s goes from 0 to 1 over a span of time.
using Quadratic = std::array<double, 3>;

inline double value_of(const Quadratic& curve, double s) { return curve[0] + s * (curve[1] + s * curve[2]); }

/// The part from `first` to `last` of its span, over a span of its own.
inline Quadratic part_of(const Quadratic& curve, double first, double last) {
  const double length = last - first;
  return {value_of(curve, first), length * (curve[1] + 2 * first * curve[2]), length * length * curve[2]};
}

/// A field that changes in time, boiled down to a few functions of time alone. The first is its mean over the nodes.
/// If it varies in space, sums with random signs follow, which change as fast as single nodes do.
struct Signals {
  enum class Kind {
    heat,          ///< A source or a flux, whose integral counts.
    level,         ///< A Dirichlet value or an ambient.
    transfer,      ///< It changes the equations' modes.
    log_transfer,  ///< The same, with its relative changes made visible.
  };

  Kind kind = Kind::heat;
  /// From the start to the end. Between two of them the field has no jump and hides no pulse that matters.
  std::vector<double> times;
  std::vector<std::vector<Quadratic>> pieces;  ///< For each span between two times, those of each signal.
  double gross = 0;                            ///< The integral over time of the mean size.
};

/// Collective, and the same on any number of ranks. Of all the problem's data that changes. Throws InputError for a
/// value that is not finite, and an Error of status `not_achieved` for data that cannot be resolved.
std::vector<Signals> signals_of(const Communicator& group, const Problem& problem, double least_capacity,
                                double tolerance);

}  // namespace exastep
