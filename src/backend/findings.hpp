// What a GPU tells of whole arrays, so that they need not go to the host. NVRTC compiles this too.
#pragma once

#include "base/sums.hpp"
#include "equation/operator.hpp"

namespace exastep {

constexpr double largest_double = 0x1.FFFFFFFFFFFFFp1023;

EXASTEP_INLINE double greater(double kept, double other) { return other > kept ? other : kept; }

/// Of the values that are finite.
struct ValueRange {
  double least = largest_double;
  double least_positive = largest_double;
  double greatest = -largest_double;
  bool is_sound = true;  ///< Every value is finite, and every label has one.

  EXASTEP_INLINE void merge(const ValueRange& other) {
    least = other.least < least ? other.least : least;
    least_positive = other.least_positive < least_positive ? other.least_positive : least_positive;
    greatest = greater(greatest, other.greatest);
    is_sound = is_sound && other.is_sound;
  }
};

EXASTEP_INLINE ValueRange range_of(double value) { return {value, value > 0 ? value : largest_double, value}; }

/// Of nodes that are two or more from every boundary. The host finds the same for the others, in analysis/.
struct InnerFindings {
  // Of the free nodes, if steady.
  Squares right_hand_side;
  Squares residual;
  Squares magnitude;  ///< The diagonal times the value.
  double largest_residual = 0;
  double gross_residual = 0;  ///< The sum of their sizes.
  double net_residual = 0;
  double weighted_residual = 0;  ///< The sum of each times its node's value.
  // Of the free nodes.
  double absorbed = 0;        ///< The sum of the sizes of source - absorption * u.
  double gross_absorbed = 0;  ///< The sum of the sizes of absorption * u.
  double absorption = 0;      ///< The sum of that coefficient.
  double stable_rate = 0;     ///< The inverses of the StepLimits.
  double monotone_rate = 0;
  bool any_sink = false;
  bool any_insulator = false;
  // Of all nodes.
  bool any_dirichlet = false;
  ValueRange field;
  ValueRange conducting;  ///< The field where the conductivity is above 0.

  EXASTEP_INLINE void add_equation(const NodeEquation<double>& equation, int dims) {
    // By Gershgorin, no mode decays faster than twice the weights plus the sink.
    const double diagonal = diagonal_of(equation, dims);
    const double inverse_capacity = equation.coefficients[Coefficient::capacity];
    stable_rate = greater(stable_rate, (diagonal - equation.sink / 2) * inverse_capacity);
    monotone_rate = greater(monotone_rate, diagonal * inverse_capacity);
    any_sink = any_sink || equation.sink > 0;
  }

  /// `share` is the node's, of a cell.
  EXASTEP_INLINE void add_residual(double own, double value, double share) {
    const double size = own < 0 ? -own : own;
    residual.add(own);
    largest_residual = greater(largest_residual, size);
    gross_residual += share * size;
    net_residual += share * own;
    weighted_residual += share * own * value;
  }

  EXASTEP_INLINE void add_absorption(const NodeEquation<double>& equation, double value, double share) {
    const double own = equation.coefficients[Coefficient::absorption];
    const double net = equation.coefficients[Coefficient::source] - own * value;
    absorbed += share * (net < 0 ? -net : net);
    gross_absorbed += share * own * (value < 0 ? -value : value);
    absorption += share * own;
  }

  EXASTEP_INLINE void merge(const InnerFindings& other) {
    absorbed += other.absorbed;
    gross_absorbed += other.gross_absorbed;
    absorption += other.absorption;
    right_hand_side.merge(other.right_hand_side);
    residual.merge(other.residual);
    magnitude.merge(other.magnitude);
    largest_residual = greater(largest_residual, other.largest_residual);
    gross_residual += other.gross_residual;
    net_residual += other.net_residual;
    weighted_residual += other.weighted_residual;
    stable_rate = greater(stable_rate, other.stable_rate);
    monotone_rate = greater(monotone_rate, other.monotone_rate);
    any_sink = any_sink || other.any_sink;
    any_insulator = any_insulator || other.any_insulator;
    any_dirichlet = any_dirichlet || other.any_dirichlet;
    field.merge(other.field);
    conducting.merge(other.conducting);
  }
};

}  // namespace exastep
