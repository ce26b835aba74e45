// Solves the direct method's tridiagonal systems. NVRTC compiles this too.
#pragma once

#include "backend/direct/line_steps.hpp"

namespace exastep::direct {

/// What an endless row of nodes, each with that sink, takes from the node before it.
EXASTEP_INLINE double endless_sink(double sink, double face) {
  return sink > 0 ? face * sink / (sqrt(sink * (face + sink / 4)) + sink / 2) : 0;
}

/// Of a line's loads, each of which includes its node's share, or of its solution. Threads may share the work: each
/// takes every `step`th node from `first` on, and `total` adds up their sums.
template <class Total>
EXASTEP_INLINE void take_off_mean(const LineSystems& systems, Index line, bool of_loads, Index first, Index step,
                                  Total total) {
  double* values = systems.values + line;
  double sum = 0;
  double shares = 0;
  for (Index at = first; at < systems.length; at += step) {
    const double share = systems.layers[at].lateral;
    sum += values[at * systems.lines] * (of_loads ? 1 : share);
    shares += share;
  }
  const double mean = total(sum) / total(shares);
  for (Index at = first; at < systems.length; at += step)
    values[at * systems.lines] -= mean * (of_loads ? systems.layers[at].lateral : 1);
}

/// Solves up to `Width` neighbouring lines. Each node is taken out in turn, and hands its sink and its load on to its
/// neighbours. That subtracts nothing, so no contrast costs digits. A line that floats gets 0 at its last node.
template <int Width>
class LineSolver {
 public:
  EXASTEP_INLINE LineSolver(const LineSystems& systems, Index first, int count)
      : systems_(systems), first_(first), count_(count), last_(systems.length - 1) {
    for (int i = 0; i < this->count(); ++i) {
      const Mode& one = systems.modes[0][(first + i) % systems.columns];
      const Mode& other = systems.modes[1][(first + i) / systems.columns];
      eigenvalue_[i] = one.eigenvalue + other.eigenvalue;
      weight_[i] = one.weight * other.weight;
    }
  }

  /// Only the line of the uniform modes can have a mean.
  [[nodiscard]] EXASTEP_INLINE bool loses_mean(int i) const { return systems_.is_levelled && eigenvalue_[i] == 0; }

  /// `ratios` is room for a number for each node.
  EXASTEP_INLINE void solve(double* ratios) {
    take_off_means(true);
    start();
    if (is_ring()) {
      for (Index at = 0; at < last_; ++at) gather(at, row(at));
      find_last();
      start();
      cut_ring();
    }
    for (Index at = 0; at < last_; ++at) eliminate(at, row(at), ratios + at * count());
    if (!is_ring()) find_last();
    for (Index at = last_ - 1; at >= 0; --at) substitute(row(at), ratios + at * count());
    take_off_means(false);
  }

  /// For a GPU, where the ratios would go through memory. It keeps only the state before each `Stretch` nodes, and
  /// takes those out again on the way back, in registers. So it reads the line twice and writes it once. `marks` is
  /// laid out as the values are. The mean is left to the caller.
  template <int Stretch>
  EXASTEP_INLINE void solve_by_stretches(double* marks) {
    static_assert(Width == 1 && Stretch >= 3);
    const auto with_marks = [&](Index first, auto visit) {
      const Index own = (first / Stretch - 1) * 3 * systems_.lines + first_;
      visit(marks[own], sink_[0]);
      visit(marks[own + systems_.lines], load_[0]);
      if (is_ring()) visit(marks[own + 2 * systems_.lines], link_[0]);
    };
    const auto nodes_from = [&](Index first) {
      return last_ - first < Stretch ? static_cast<int>(last_ - first) : Stretch;
    };
    const auto for_each_node = [&](Index first, auto visit) {
      EXASTEP_UNROLL
      for (int i = 0; i < Stretch; ++i) {
        if (i < nodes_from(first)) visit(i, first + i);
      }
    };

    start();
    Index first = 0;
    for (; first < last_; first += Stretch) {
      double values[Stretch] = {};
      for_each_node(first, [&](int i, Index at) { values[i] = *row(at); });
      if (first > 0) with_marks(first, [](double& mark, double state) { mark = state; });
      for_each_node(first, [&](int i, Index at) { gather(at, values + i); });
    }
    find_last();
    for (first -= Stretch; first >= 0; first -= Stretch) {
      double values[Stretch] = {};
      double ratios[Stretch] = {};
      for_each_node(first, [&](int i, Index at) { values[i] = *row(at); });
      first > 0 ? with_marks(first, [](double mark, double& state) { state = mark; }) : start();
      if (is_ring()) cut_ring();
      for_each_node(first, [&](int i, Index at) { eliminate(at, values + i, ratios + i); });
      EXASTEP_UNROLL
      for (int i = Stretch - 1; i >= 0; --i) {
        if (i < nodes_from(first)) substitute(values + i, ratios + i);
      }
      for_each_node(first, [&](int i, Index at) { *row(at) = values[i]; });
    }
  }

 private:
  /// A constant keeps the arrays in a GPU's registers.
  [[nodiscard]] EXASTEP_INLINE int count() const { return Width == 1 ? 1 : count_; }
  [[nodiscard]] EXASTEP_INLINE bool is_ring() const { return systems_.ends == Ends::periodic; }
  [[nodiscard]] EXASTEP_INLINE double* row(Index at) const { return systems_.values + at * systems_.lines + first_; }

  EXASTEP_INLINE void take_off_means(bool of_loads) const {
    for (int i = 0; i < count(); ++i) {
      if (loses_mean(i)) take_off_mean(systems_, first_ + i, of_loads, 0, 1, [](double sum) { return sum; });
    }
  }

  [[nodiscard]] EXASTEP_INLINE double beyond(int i) const {
    const Layer& layer = systems_.layers[0];
    return systems_.ends == Ends::open ? endless_sink(systems_.sink_of(layer, eigenvalue_[i]), layer.face) : 0;
  }

  /// Before the first node.
  EXASTEP_INLINE void start() {
    for (int i = 0; i < count(); ++i) {
      sink_[i] = beyond(i);
      load_[i] = 0;
      link_[i] = is_ring() ? systems_.layers[last_].face : 0;
    }
  }

  /// Takes a node out and keeps nothing of it. In a ring, it also hands a share to the last node.
  EXASTEP_INLINE void gather(Index at, const double* __restrict__ values) {
    const Layer layer = systems_.layers[at];
    for (int i = 0; i < count(); ++i) {
      const double sink = sink_[i] + systems_.sink_of(layer, eigenvalue_[i]);
      const double load = load_[i] + values[i] * weight_[i];
      const double inverse = 1 / (sink + layer.face + link_[i]);
      gathered_sink_[i] += sink * (link_[i] * inverse);
      gathered_load_[i] += load * (link_[i] * inverse);
      sink_[i] = sink * (layer.face * inverse);
      load_[i] = load * (layer.face * inverse);
      link_[i] *= layer.face * inverse;
    }
  }

  /// Once all other nodes are taken out.
  EXASTEP_INLINE void find_last() {
    double* values = row(last_);
    for (int i = 0; i < count(); ++i) {
      const double sink = sink_[i] + (gathered_sink_[i] + beyond(i));
      values[i] = value_[i] = last_value_[i] =
          quotient_or_zero(load_[i] + gathered_load_[i] + values[i] * weight_[i],
                           sink + systems_.sink_of(systems_.layers[last_], eigenvalue_[i]));
    }
  }

  /// With its last node known, the rest of a ring is a line.
  EXASTEP_INLINE void cut_ring() {
    for (int i = 0; i < count(); ++i) {
      sink_[i] += link_[i];
      load_[i] += link_[i] * last_value_[i];
    }
  }

  /// Takes a node out of a line. Its value is then what this leaves, plus its ratio times the next node's.
  EXASTEP_INLINE void eliminate(Index at, double* __restrict__ values, double* __restrict__ ratios) {
    const Layer layer = systems_.layers[at];
    for (int i = 0; i < count(); ++i) {
      const double sink = sink_[i] + systems_.sink_of(layer, eigenvalue_[i]);
      const double load = load_[i] + values[i] * weight_[i];
      const double inverse = 1 / (sink + layer.face);
      const double ratio = ratios[i] = layer.face * inverse;
      values[i] = load * inverse;
      sink_[i] = sink * ratio;
      load_[i] = load * ratio;
    }
  }

  EXASTEP_INLINE void substitute(double* __restrict__ values, const double* __restrict__ ratios) {
    for (int i = 0; i < count(); ++i) values[i] = value_[i] = values[i] + ratios[i] * value_[i];
  }

  LineSystems systems_;
  Index first_;
  int count_;
  Index last_;
  double eigenvalue_[Width] = {};
  double weight_[Width] = {};
  double sink_[Width] = {};  ///< With `load_`, what the nodes so far hand on to the next.
  double load_[Width] = {};
  double link_[Width] = {};           ///< From the next node to a ring's last, through the nodes so far.
  double gathered_sink_[Width] = {};  ///< With `gathered_load_`, what they hand to that one.
  double gathered_load_[Width] = {};
  double last_value_[Width] = {};
  double value_[Width] = {};  ///< Of the node that was found last.
};

}  // namespace exastep::direct
