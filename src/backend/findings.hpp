// What a GPU tells of whole arrays, so that they need not go to the host. NVRTC compiles this too.
#pragma once

#include "equation/operator.hpp"
#include "base/sums.hpp"

namespace exastep {

constexpr double largest_double = 0x1.FFFFFFFFFFFFFp1023;

/// Of the values that are finite.
struct ValueRange {
  double least = largest_double;
  double least_positive = largest_double;
  double greatest = -largest_double;
  bool is_sound = true;  ///< Every value is finite, and every label has one.

  EXASTEP_INLINE void merge(const ValueRange& other) {
    least = other.least < least ? other.least : least;
    least_positive = other.least_positive < least_positive ? other.least_positive : least_positive;
    greatest = other.greatest > greatest ? other.greatest : greatest;
    is_sound = is_sound && other.is_sound;
  }
};

/// Of nodes that are two or more from every wall. The host finds the same for the others, in solve/.
struct InnerFindings {
  Squares right_hand_side;  ///< Down to `rate`, only of free nodes; before it, only if steady.
  Squares residual;
  Squares magnitude;  ///< The diagonal times the value.
  double largest_residual = 0;
  double gross_residual = 0;  ///< The sum of their sizes.
  double net_residual = 0;
  double weighted_residual = 0;  ///< The sum of each times its node's value.
  double rate = 0;               ///< The greatest diagonal over capacity.
  bool any_insulator = false;
  bool any_held = false;
  ValueRange field;
  ValueRange conducting;  ///< The field where the conductivity is above 0.

  /// `share` is the node's, of a cell.
  EXASTEP_INLINE void add_residual(double own, double value, double share) {
    const double size = own < 0 ? -own : own;
    residual.add(own);
    largest_residual = size > largest_residual ? size : largest_residual;
    gross_residual += share * size;
    net_residual += share * own;
    weighted_residual += share * own * value;
  }

  EXASTEP_INLINE void merge(const InnerFindings& other) {
    right_hand_side.merge(other.right_hand_side);
    residual.merge(other.residual);
    magnitude.merge(other.magnitude);
    largest_residual = other.largest_residual > largest_residual ? other.largest_residual : largest_residual;
    gross_residual += other.gross_residual;
    net_residual += other.net_residual;
    weighted_residual += other.weighted_residual;
    rate = other.rate > rate ? other.rate : rate;
    any_insulator = any_insulator || other.any_insulator;
    any_held = any_held || other.any_held;
    field.merge(other.field);
    conducting.merge(other.conducting);
  }
};

}  // namespace exastep
