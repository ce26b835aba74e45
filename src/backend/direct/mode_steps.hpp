// How the direct method's matrices are made from an axis's modes. NVRTC compiles this too.
#pragma once

#include "backend/direct/line_steps.hpp"

namespace exastep::direct {

/// A mode's values, on the axis's first half if that is folded. At some distance from either end of those nodes, they
/// are the real part of (real + i imaginary) * exp(i * wave * distance).
struct Wave {
  double wave = 0;  ///< In radians a node.
  double real[2] = {1, 1};
  double imaginary[2] = {};
  Index nodes = 0;
  Index from_first = 0;  ///< That many are counted from the first end, and the others from the last.
  Index listed = -1;     ///< Where its values start in a list, if it is no wave.
};

/// Writes modes into the matrix that takes loads to modes, and into that for the way back. Both start as 0.
struct Tabulation {
  MatrixShape shape;  ///< Of the first.
  const Wave* waves = nullptr;
  const double* listed = nullptr;
  double* forward = nullptr;
  double* backward = nullptr;

  EXASTEP_INLINE void run(Index number) const {
    const Wave mode = waves[number];
    if (mode.listed >= 0) {
      for (Index at = 0; at < mode.nodes; ++at) enter(number, at, listed[mode.listed + at]);
      return;
    }
    // Each turn is added to the last value, so that the rounding of a long wave's cosine does not build up.
    const double shrink = 2 * sin(mode.wave / 2) * sin(mode.wave / 2);
    const double sine = sin(mode.wave);
    EXASTEP_UNROLL
    for (int end = 0; end < 2; ++end) {
      double real = mode.real[end];
      double imaginary = mode.imaginary[end];
      for (Index i = 0; i < (end == 0 ? mode.from_first : mode.nodes - mode.from_first); ++i) {
        const double value = real;
        enter(number, end == 0 ? i : mode.nodes - 1 - i, value);
        real -= shrink * value + sine * imaginary;
        imaginary -= shrink * imaginary - sine * value;
      }
    }
  }

  EXASTEP_INLINE void enter(Index number, Index at, double value) const {
    const MatrixShape back = shape.reversed();
    const int half = number < shape.rows() ? 0 : 1;
    const Index row = number - half * shape.rows();
    // A fold adds the middle node to itself.
    const bool is_middle = shape.fold != Fold::none && shape.second_input(at) == at;
    forward[shape.entry(half, row, at)] = is_middle ? value / 2 : value;
    const int second = at < back.rows() ? 0 : 1;
    backward[shape.fold == Fold::none ? back.entry(second, at - second * back.rows(), number)
                                      : back.entry(half, at, row)] = value;
  }
};

}  // namespace exastep::direct
