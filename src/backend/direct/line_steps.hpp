// The direct method's steps on whole lines of a dense array of doubles. NVRTC compiles this too.
#pragma once

#include "equation/update.hpp"

namespace exastep::direct {

/// On an axis whose ends are alike, each mode is even or odd about the middle. Even modes need only the sums of mirror
/// images, and odd ones their differences, which halves the multiplications.
enum class Fold { none, inputs, outputs };

/// A matrix from `inputs` values to `outputs`, as two halves of `rows()` by `depth()`. The second half takes
/// `second_input` and gives `second_output`, and a fold mixes those with the first half's.
struct MatrixShape {
  static constexpr Index row_unit = 64;  ///< With `depth_unit`, what a half is padded to, with zeros.
  static constexpr Index depth_unit = 8;
  static constexpr Index row_group = 4;  ///< That many rows are interleaved.

  Fold fold = Fold::none;
  Index inputs = 0;
  Index outputs = 0;

  /// Of the way back from modes.
  [[nodiscard]] EXASTEP_INLINE MatrixShape reversed() const {
    return {fold == Fold::none ? Fold::none : Fold::outputs, outputs, inputs};
  }

  [[nodiscard]] EXASTEP_INLINE Index rows() const { return (outputs + 1) / 2; }
  [[nodiscard]] EXASTEP_INLINE Index depth() const { return fold == Fold::none ? inputs : (inputs + 1) / 2; }
  [[nodiscard]] EXASTEP_INLINE Index padded_rows() const { return (rows() + row_unit - 1) / row_unit * row_unit; }
  [[nodiscard]] EXASTEP_INLINE Index padded_depth() const {
    return (depth() + depth_unit - 1) / depth_unit * depth_unit;
  }
  [[nodiscard]] EXASTEP_INLINE Index entries() const { return 2 * padded_rows() * padded_depth(); }
  [[nodiscard]] EXASTEP_INLINE Index entry(int half, Index row, Index column) const {
    return ((half * padded_rows() + row) / row_group * padded_depth() + column) * row_group + row % row_group;
  }

  /// Of an odd number of modes, the last is named twice, and its second entries are 0.
  [[nodiscard]] EXASTEP_INLINE Index second_input(Index column) const {
    if (fold != Fold::outputs) return fold == Fold::none ? column : inputs - 1 - column;
    return depth() + column < inputs ? depth() + column : inputs - 1;
  }
  /// It is `outputs` where the second half has no such row.
  [[nodiscard]] EXASTEP_INLINE Index second_output(Index row) const {
    return fold == Fold::outputs ? outputs - 1 - row : rows() + row;
  }
  EXASTEP_INLINE void mix_if(Fold which, double& first, double& second) const {
    if (fold != which) return;
    const double sum = first + second;
    second = first - second;
    first = sum;
  }
};

/// Multiplies every line along one axis by a matrix.
struct Product : MatrixShape {
  const double* matrix = nullptr;
  const double* from = nullptr;
  double* to = nullptr;
  Index stride = 1;  ///< Along the lines, and so the number of them that lie side by side.
  Index lines = 0;

  /// `length` is `inputs` or `outputs`.
  [[nodiscard]] EXASTEP_INLINE Index start_of(Index line, Index length) const {
    return line / stride * stride * length + line % stride;
  }
};

struct Mode {
  double eigenvalue = 0;
  double weight = 1;  ///< One over its norm squared.
};

/// One position along the axis that is not transformed. All terms include its share of a cell.
struct Layer {
  double face = 0;     ///< To the next, or from the last to the first.
  double lateral = 0;  ///< What turns the other axes' eigenvalues into a sink.
  double sink = 0;
  double capacity = 0;
};

enum class Ends { closed, periodic, open };

/// A tridiagonal system along the array's last axis for each pair of the other axes' modes.
struct LineSystems {
  double* values = nullptr;  ///< The right-hand sides, and then the solutions.
  const Mode* modes[2] = {};
  const Layer* layers = nullptr;
  Index columns = 0;  ///< The modes of the first axis.
  Index lines = 0;
  Index length = 0;
  double mass = 0;
  Ends ends = Ends::closed;
  /// Nothing drains, and the conductivity is uniform. The loads then lose their mean, and the solution has none.
  bool is_levelled = false;

  [[nodiscard]] EXASTEP_INLINE double sink_of(const Layer& layer, double eigenvalue) const {
    return eigenvalue * layer.lateral + (layer.sink + mass * layer.capacity);
  }
};

}  // namespace exastep::direct
