#include "linear/direct/modes.hpp"

#include <bit>
#include <cmath>
#include <numbers>
#include <span>

namespace exastep::direct {
namespace {

using std::numbers::pi;
constexpr double epsilon = std::numeric_limits<double>::epsilon();

double eigenvalue_of(double wave) { return 4 * std::pow(std::sin(wave / 2), 2); }

/// Writes the real part of (real + i imaginary) * exp(i * wave * position). Each turn is added to the last value, so
/// that the rounding of a long wave's cosine does not build up.
template <class Iterator>
void write_wave(double wave, double real, double imaginary, Iterator from, Iterator to) {
  const double shrink = eigenvalue_of(wave) / 2;
  const double sine = std::sin(wave);
  for (; from != to; ++from) {
    *from = real;
    real -= shrink * *from + sine * imaginary;
    imaginary -= shrink * imaginary - sine * *from;
  }
}

/// The modes of a chain, by the number of their changes of sign. Small eigenvalues, and the small values beside a high
/// transfer, have all their digits, which a general eigensolver would not give them.
class ChainModes {
 public:
  explicit ChainModes(const Chain& chain) : chain_(chain), last_(chain.nodes - 1) {}

  /// Returns the eigenvalue. `values` has one for each node.
  double find(Index number, std::span<double> values) const {
    if (last_ == 0 || (number == 0 && chain_.sinks[0] + chain_.sinks[1] == 0)) {
      std::ranges::fill(values, 1);
      return sink_at(0) / share_at(0);
    }
    if (mismatch(number, shortest_wave()) <= 0) return find_beyond_waves(number, values);
    const double wave = find_wave(number);
    const auto write_from = [&](int end, double sign, auto from, auto to) {
      const double size = sign / std::hypot(std::sin(wave), pull(end, wave));
      write_wave(wave, size * std::sin(wave), -size * pull(end, wave), from, to);
    };
    write_from(0, 1, values.begin(), values.begin() + chain_.nodes / 2);
    write_from(1, number % 2 == 0 ? 1 : -1, values.rbegin(), values.rend() - chain_.nodes / 2);
    return eigenvalue_of(wave);
  }

  [[nodiscard]] double product(std::span<const double> one, std::span<const double> other) const {
    double sum = 0;
    for (Index at = 0; at <= last_; ++at) sum += share_at(at) * one[at] * other[at];
    return sum;
  }

 private:
  [[nodiscard]] double sink_at(Index at) const {
    return (at == 0 ? chain_.sinks[0] : 0) + (at == last_ ? chain_.sinks[1] : 0);
  }
  [[nodiscard]] double share_at(Index at) const {
    return (at == 0 ? chain_.shares[0] : 1) * (at == last_ ? chain_.shares[1] : 1);
  }

  /// Closer to pi, an end's phase is 0 over 0.
  [[nodiscard]] double shortest_wave() const { return pi - pi / 4 / static_cast<double>(chain_.nodes); }

  /// From an end, a mode is cos(wave * position - phase), where tan(phase) is this over sin(wave).
  [[nodiscard]] double pull(int end, double wave) const {
    return chain_.sinks[end] + eigenvalue_of(wave) * (0.5 - chain_.shares[end]);
  }

  /// It rises through 0 where the waves from both ends are one.
  [[nodiscard]] double mismatch(Index number, double wave) const {
    const double phases = std::atan2(pull(0, wave), std::sin(wave)) + std::atan2(pull(1, wave), std::sin(wave));
    return wave * static_cast<double>(last_) - phases - pi * static_cast<double>(number);
  }

  /// Secants, which end at once for held and insulated sides, take turns with halvings.
  [[nodiscard]] double find_wave(Index number) const {
    const double spacing = pi / static_cast<double>(last_);
    std::array bounds{std::max(spacing * static_cast<double>(number - 1), 1e-160),
                      std::min(spacing * static_cast<double>(number + 1), shortest_wave())};
    std::array mismatches{mismatch(number, bounds[0]), mismatch(number, bounds[1])};
    for (bool halves = false;; halves = !halves) {
      double wave = std::lerp(bounds[0], bounds[1], mismatches[0] / (mismatches[0] - mismatches[1]));
      if (halves || !(wave >= bounds[0] && wave <= bounds[1])) wave = std::sqrt(bounds[0]) * std::sqrt(bounds[1]);
      const double found = mismatch(number, wave);
      if (std::abs(found) <= 2 * epsilon * wave * static_cast<double>(last_)) return wave;
      if (bounds[1] - bounds[0] <= 4 * epsilon * wave) return wave;
      bounds[found > 0 ? 1 : 0] = wave;
      mismatches[found > 0 ? 1 : 0] = found;
    }
  }

  /// Takes out the nodes from one end, of the matrix less `shift` times the shares. Each node gets the pivot and the
  /// sink that the nodes before it hand on.
  void eliminate(int end, double shift, std::span<double> pivots, std::span<double> handed) const {
    double next = 0;
    for (Index i = 0; i <= last_; ++i) {
      const Index at = end == 0 ? i : last_ - i;
      const double sink = (handed[at] = next) + (sink_at(at) - shift * share_at(at));
      pivots[at] = sink + (i < last_ ? 1 : 0);
      if (pivots[at] == 0) pivots[at] = -epsilon;
      next = sink / pivots[at];
    }
  }

  /// One of the last two modes, which may cling to an end: by bisection on the count of negative pivots, and a twisted
  /// factorisation.
  double find_beyond_waves(Index number, std::span<double> values) const {
    std::array<std::vector<double>, 2> pivots{std::vector<double>(chain_.nodes), std::vector<double>(chain_.nodes)};
    std::array<std::vector<double>, 2> handed = pivots;
    std::array bits{Index{0}, std::bit_cast<Index>(2 * (4 + chain_.sinks[0] + chain_.sinks[1]))};
    while (bits[1] - bits[0] > 1) {
      const Index middle = bits[0] + (bits[1] - bits[0]) / 2;
      eliminate(0, std::bit_cast<double>(middle), pivots[0], handed[0]);
      bits[std::ranges::count_if(pivots[0], [](double pivot) { return pivot < 0; }) > number ? 1 : 0] = middle;
    }
    const auto eigenvalue = std::bit_cast<double>(bits[1]);
    for (const int end : {0, 1}) eliminate(end, eigenvalue, pivots[end], handed[end]);
    const auto excess = [&](Index at) {
      return std::abs(handed[0][at] + handed[1][at] + (sink_at(at) - eigenvalue * share_at(at)));
    };
    Index twist = 0;
    for (Index at = 1; at <= last_; ++at) twist = excess(at) < excess(twist) ? at : twist;
    values[twist] = 1;
    for (Index at = twist - 1; at >= 0; --at) values[at] = values[at + 1] / pivots[0][at];
    for (Index at = twist + 1; at <= last_; ++at) values[at] = values[at - 1] / pivots[1][at];
    return eigenvalue;
  }

  Chain chain_;
  Index last_;
};

/// Ends that differ by less would have two modes that rounding cannot tell apart.
bool is_symmetric(const ModalAxis& axis) {
  const auto& [nodes, sinks, shares] = axis.chain;
  return nodes > 1 && shares[0] == shares[1] && std::abs(sinks[0] - sinks[1]) <= 1e-13 * sinks[0];
}

/// The first half of a symmetric axis, as its even (0) or odd (1) modes see it. A mirror passes nothing, and an odd
/// mode is 0 there. A periodic axis has a second mirror, at its ends.
Chain half_of(const ModalAxis& axis, int parity) {
  const Chain& whole = axis.chain;
  const bool has_middle = whole.nodes % 2 == 1;
  const double first_sink = axis.ends == Ends::periodic ? 2 * parity : whole.sinks[0];
  return {(whole.nodes + 1 - parity) / 2,
          {first_sink, parity * (has_middle ? 1.0 : 2.0)},
          {whole.shares[0], has_middle && parity == 0 ? 0.5 : 1}};
}

/// The trapezoidal rule for (1 / pi) times an integral over waves from 0 to pi, longest first. Its points are evenly
/// spaced among short waves, which must be told apart across the axis. Towards 0, where the Green's function's
/// transform has its pole, they are so in the logarithm. It converges exponentially in both.
class OpenQuadrature {
 public:
  explicit OpenQuadrature(const ModalAxis& axis)
      : scale_(pi / std::max(step * static_cast<double>(axis.chain.nodes), 28.0)),
        points_(static_cast<Index>(std::ceil((pi / scale_ - std::log(axis.least_wave / scale_)) / step))) {}

  [[nodiscard]] Index points() const { return points_; }
  [[nodiscard]] double wave(Index point) const {
    const double at = variable(point);
    return scale_ * (std::max(at, 0.0) + std::log1p(std::exp(-std::abs(at))));
  }
  [[nodiscard]] double weight(Index point) const { return scale_ * step / pi / (1 + std::exp(-variable(point))); }

 private:
  static constexpr double step = 0.25;

  [[nodiscard]] double variable(Index point) const {
    return pi / scale_ - (static_cast<double>(points_ - point) - 0.5) * step;
  }

  double scale_;
  Index points_;
};

/// Writes a mode's values into both matrices. With a fold, they are those of the axis's first half.
void enter(AxisModes& into, Index number, std::span<const double> values) {
  const MatrixShape& there = into.shape;
  const MatrixShape back = reversed(there);
  const int half = number < there.rows() ? 0 : 1;
  const Index row = number - half * there.rows();
  for (Index at = 0; at < std::ssize(values); ++at) {
    // A fold adds the middle node to itself.
    const bool is_middle = there.fold != Fold::none && there.second_input(at) == at;
    into.forward[there.entry(half, row, at)] = is_middle ? values[at] / 2 : values[at];
    const int second = at < back.rows() ? 0 : 1;
    into.backward[there.fold == Fold::none ? back.entry(second, at - second * back.rows(), number)
                                           : back.entry(half, at, row)] = values[at];
  }
}

Mode write_open_mode(const ModalAxis& axis, Index number, std::vector<double>& values) {
  const OpenQuadrature rule(axis);
  const double wave = rule.wave(number % rule.points());
  const double phase = wave * static_cast<double>(1 - axis.chain.nodes % 2) / 2;
  const auto [cosine, sine] = std::pair(std::cos(phase), std::sin(phase));
  const bool is_even = number < rule.points();
  values.resize((axis.chain.nodes + 1) / 2);
  write_wave(wave, is_even ? cosine : sine, is_even ? sine : -cosine, values.rbegin(), values.rend());
  return {eigenvalue_of(wave), rule.weight(number % rule.points())};
}

Mode write_closed_mode(const ModalAxis& axis, Index number, std::vector<double>& values) {
  const bool is_folded = is_symmetric(axis);
  const Index evens = (axis.chain.nodes + 1) / 2;
  const int parity = is_folded && number >= evens ? 1 : 0;
  const Chain chain = is_folded ? half_of(axis, parity) : axis.chain;
  const ChainModes modes(chain);
  values.resize(chain.nodes);
  const double eigenvalue = modes.find(number - parity * evens, values);
  if (!is_folded && number + 2 == chain.nodes && number > 0) {
    // The last two may cling to one end each, with nearly one eigenvalue.
    std::vector<double> last(chain.nodes);
    modes.find(number + 1, last);
    const double common = modes.product(values, last) / modes.product(last, last);
    for (Index at = 0; at < chain.nodes; ++at) values[at] -= common * last[at];
  }
  return {eigenvalue, (is_folded ? 0.5 : 1) / modes.product(values, values)};
}

}  // namespace

MatrixShape ModalAxis::shape() const {
  if (ends == Ends::open) return {Fold::inputs, chain.nodes, 2 * OpenQuadrature(*this).points()};
  return {is_symmetric(*this) ? Fold::inputs : Fold::none, chain.nodes, chain.nodes};
}

MatrixShape reversed(const MatrixShape& shape) {
  return {shape.fold == Fold::none ? Fold::none : Fold::outputs, shape.outputs, shape.inputs};
}

AxisModes::AxisModes(const ModalAxis& axis)
    : shape(axis.shape()), forward(shape.entries()), backward(reversed(shape).entries()), modes(shape.outputs) {
#pragma omp parallel if (shape.outputs > 100)
  {
    std::vector<double> values;
#pragma omp for schedule(static)
    for (Index number = 0; number < shape.outputs; ++number) {
      modes[number] = (axis.ends == Ends::open ? write_open_mode : write_closed_mode)(axis, number, values);
      enter(*this, number, values);
    }
  }
}

}  // namespace exastep::direct
