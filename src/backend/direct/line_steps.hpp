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

/// What an endless row of nodes, each with that sink, takes from the node before it.
EXASTEP_INLINE double endless_sink(double sink, double face) {
  return sink > 0 ? face * sink / (sqrt(sink * (face + sink / 4)) + sink / 2) : 0;
}

/// Solves up to `Width` neighbouring lines. Each node is taken out in turn, and hands its sink and its load on to its
/// neighbours. That subtracts nothing, so no contrast costs digits. A line that floats gets 0 at its last node.
template <int Width>
class LineSolver {
 public:
  EXASTEP_INLINE LineSolver(const LineSystems& systems, Index first, int count)
      : systems_(systems), values_(systems.values + first), count_(count), last_(systems.length - 1) {
    for (int i = 0; i < this->count(); ++i) {
      const Mode& one = systems.modes[0][(first + i) % systems.columns];
      const Mode& other = systems.modes[1][(first + i) / systems.columns];
      eigenvalue_[i] = one.eigenvalue + other.eigenvalue;
      weight_[i] = one.weight * other.weight;
    }
  }

  /// `ratios` is room for a number for each node, with that stride along the lines.
  EXASTEP_INLINE void solve(double* ratios, Index ratio_stride) {
    const bool is_ring = systems_.ends == Ends::periodic;
    take_off_means(true);
    if (is_ring) find_last_of_ring();
    for (int i = 0; i < count(); ++i) {
      sink_[i] = is_ring ? systems_.layers[last_].face : beyond(i);
      load_[i] = is_ring ? sink_[i] * value_[i] : 0;
    }
    for (Index at = 0; at < last_; ++at) {
      const Layer layer = systems_.layers[at];
      double* __restrict__ values = values_ + at * systems_.lines;
      double* __restrict__ own_ratios = ratios + at * ratio_stride;
      expect(values_, systems_.lines, at + ahead);
      for (int i = 0; i < count(); ++i) {
        const double sink = sink_[i] + systems_.sink_of(layer, eigenvalue_[i]);
        const double load = load_[i] + values[i] * weight_[i];
        const double inverse = 1 / (sink + layer.face);
        const double ratio = own_ratios[i] = layer.face * inverse;
        values[i] = load * inverse;
        sink_[i] = sink * ratio;
        load_[i] = load * ratio;
      }
    }
    for (int i = 0; i < count(); ++i) {
      if (!is_ring) value_[i] = last_value(i, beyond(i), 0);
      values_[last_ * systems_.lines + i] = value_[i];
    }
    for (Index at = last_ - 1; at >= 0; --at) {
      double* __restrict__ values = values_ + at * systems_.lines;
      const double* __restrict__ own_ratios = ratios + at * ratio_stride;
      expect(values_, systems_.lines, at - ahead);
      expect(ratios, ratio_stride, at - ahead);
      for (int i = 0; i < count(); ++i) values[i] = value_[i] = values[i] + own_ratios[i] * value_[i];
    }
    take_off_means(false);
  }

 private:
  static constexpr Index ahead = 8;

  /// A constant keeps the arrays in a GPU's registers.
  [[nodiscard]] EXASTEP_INLINE int count() const { return Width == 1 ? 1 : count_; }

  /// A GPU's thread would otherwise have only one load under way.
  EXASTEP_INLINE void expect([[maybe_unused]] const double* line, [[maybe_unused]] Index stride,
                             [[maybe_unused]] Index at) const {
#ifdef __CUDACC__
    if (at >= 0 && at <= last_) asm volatile("prefetch.global.L2 [%0];" ::"l"(line + at * stride));
#endif
  }

  /// Only the line of the uniform modes has one. A load includes its node's share.
  EXASTEP_INLINE void take_off_means(bool of_loads) const {
    for (int i = 0; systems_.is_levelled && i < count(); ++i) {
      if (eigenvalue_[i] != 0) continue;
      double sum = 0;
      double shares = 0;
      for_each_of_line(i, [&](double value, double share, double& /*place*/) {
        sum += of_loads ? value : value * share;
        shares += share;
      });
      const double mean = sum / shares;
      for_each_of_line(
          i, [&](double value, double share, double& place) { place = value - (of_loads ? mean * share : mean); });
    }
  }

  /// Calls `visit(value, share, place)`. The loads go in batches, or a GPU's one thread would outlast all the others.
  template <class Visit>
  EXASTEP_INLINE void for_each_of_line(int i, Visit visit) const {
    for (Index first = 0; first <= last_; first += ahead) {
      double values[ahead];
      double shares[ahead];
      EXASTEP_UNROLL
      for (Index step = 0; step < ahead; ++step) {
        const Index at = first + step < last_ ? first + step : last_;
        expect(values_ + i, systems_.lines, at + 4 * ahead);
        values[step] = values_[at * systems_.lines + i];
        shares[step] = systems_.layers[at].lateral;
      }
      EXASTEP_UNROLL
      for (Index step = 0; step < ahead; ++step) {
        if (first + step <= last_) visit(values[step], shares[step], values_[(first + step) * systems_.lines + i]);
      }
    }
  }

  [[nodiscard]] EXASTEP_INLINE double beyond(int i) const {
    const Layer& layer = systems_.layers[0];
    return systems_.ends == Ends::open ? endless_sink(systems_.sink_of(layer, eigenvalue_[i]), layer.face) : 0;
  }

  /// Once all other nodes are taken out.
  [[nodiscard]] EXASTEP_INLINE double last_value(int i, double more_sink, double more_load) const {
    return quotient_or_zero(load_[i] + more_load + values_[last_ * systems_.lines + i] * weight_[i],
                            sink_[i] + more_sink + systems_.sink_of(systems_.layers[last_], eigenvalue_[i]));
  }

  /// With that node known, the rest of a ring is a line. Each node has a link to it, and hands a share to it.
  EXASTEP_INLINE void find_last_of_ring() {
    double link[Width];
    double gathered_sink[Width];
    double gathered_load[Width];
    for (int i = 0; i < count(); ++i) {
      link[i] = systems_.layers[last_].face;
      sink_[i] = load_[i] = gathered_sink[i] = gathered_load[i] = 0;
    }
    for (Index at = 0; at < last_; ++at) {
      const Layer layer = systems_.layers[at];
      const double* __restrict__ values = values_ + at * systems_.lines;
      expect(values_, systems_.lines, at + ahead);
      for (int i = 0; i < count(); ++i) {
        const double sink = sink_[i] + systems_.sink_of(layer, eigenvalue_[i]);
        const double load = load_[i] + values[i] * weight_[i];
        const double inverse = 1 / (sink + layer.face + link[i]);
        gathered_sink[i] += sink * (link[i] * inverse);
        gathered_load[i] += load * (link[i] * inverse);
        sink_[i] = sink * (layer.face * inverse);
        load_[i] = load * (layer.face * inverse);
        link[i] *= layer.face * inverse;
      }
    }
    for (int i = 0; i < count(); ++i) value_[i] = last_value(i, gathered_sink[i], gathered_load[i]);
  }

  LineSystems systems_;
  double* values_;
  int count_;
  Index last_;
  double eigenvalue_[Width] = {};
  double weight_[Width] = {};
  double sink_[Width] = {};  ///< With `load_`, what the nodes so far hand on to the next.
  double load_[Width] = {};
  double value_[Width] = {};
};

}  // namespace exastep::direct
