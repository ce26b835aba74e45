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

/// The halves of a spacing from an end's node to a mirror, if the end is one. It is an odd one if it has a sink.
std::optional<Index> way_to_mirror(const Chain& chain, int end) {
  if (chain.sinks[end] == 0) return chain.shares[end] == 1 ? 1 : 0;
  if (chain.shares[end] != 1 || (chain.sinks[end] != 1 && chain.sinks[end] != 2)) return std::nullopt;
  return chain.sinks[end] == 1 ? 2 : 1;
}

/// The modes of a chain, by the number of their changes of sign. Small eigenvalues, and the small values beside a high
/// transfer, have all their digits, which a general eigensolver would not give them.
class ChainModes {
 public:
  explicit ChainModes(const Chain& chain) : chain_(chain), last_(chain.nodes - 1) {}

  /// Returns false for one that is no wave.
  bool find_as_wave(Index number, Wave& wave, Mode& mode) const {
    wave = {.nodes = chain_.nodes, .from_first = chain_.nodes};
    const auto nodes = static_cast<double>(chain_.nodes);
    const double volume = last_ == 0 ? share_at(0) : nodes - 2 + chain_.shares[0] + chain_.shares[1];
    if (last_ == 0 || (number == 0 && chain_.sinks[0] + chain_.sinks[1] == 0)) {
      mode = {sink_at(0) / share_at(0), 1 / volume};
      return true;
    }
    if (mismatch(number, shortest_wave()) <= 0) {
      wave.wave = pi;
      mode = {4, 1 / volume};
      return way_to_mirror(chain_, 0) && way_to_mirror(chain_, 1);
    }
    wave.wave = find_wave(number);
    wave.from_first = chain_.nodes / 2;
    double squares = nodes / 2;
    for (const int end : {0, 1}) {
      const double size = std::hypot(std::sin(wave.wave), pull(end, wave.wave));
      const double cosine = std::sin(wave.wave) / size;
      const double sine = pull(end, wave.wave) / size;
      const double sign = end == 1 && number % 2 == 1 ? -1 : 1;
      wave.real[end] = sign * cosine;
      wave.imaginary[end] = -sign * sine;
      squares += (chain_.shares[end] - 0.5) * cosine * cosine - 0.25 + std::cos(wave.wave) * sine / (2 * size);
    }
    mode = {eigenvalue_of(wave.wave), 1 / squares};
    return true;
  }

  /// One of the last two, which may cling to an end.
  [[nodiscard]] Mode find_as_list(Index number, std::span<double> values) const {
    const double eigenvalue = find_beyond_waves(number, values);
    if (number + 1 == last_ && number > 0) {
      // They may cling to one end each, with nearly one eigenvalue.
      std::vector<double> last(chain_.nodes);
      static_cast<void>(find_beyond_waves(last_, last));
      const double common = product(values, last) / product(last, last);
      for (Index at = 0; at <= last_; ++at) values[at] -= common * last[at];
    }
    return {eigenvalue, 1 / product(values, values)};
  }

 private:
  [[nodiscard]] double product(std::span<const double> one, std::span<const double> other) const {
    double sum = 0;
    for (Index at = 0; at <= last_; ++at) sum += share_at(at) * one[at] * other[at];
    return sum;
  }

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
      const bool is_inside = wave >= bounds[0] && wave <= bounds[1];
      if (halves || !is_inside) wave = std::sqrt(bounds[0]) * std::sqrt(bounds[1]);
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

  /// By bisection on the count of negative pivots, and a twisted factorisation. Returns the eigenvalue.
  [[nodiscard]] double find_beyond_waves(Index number, std::span<double> values) const {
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

void find_open_modes(const ModalAxis& axis, AxisModes& into) {
  const OpenQuadrature rule(axis);
  for (Index point = 0; point < rule.points(); ++point) {
    const double wave = rule.wave(point);
    // Cosines and sines about the middle, which lies between two nodes if their number is even.
    const double phase = wave * static_cast<double>(1 - axis.chain.nodes % 2) / 2;
    const Index nodes = (axis.chain.nodes + 1) / 2;
    into.waves[point] = {wave, {0, std::cos(phase)}, {0, std::sin(phase)}, nodes};
    into.waves[rule.points() + point] = {wave, {0, std::sin(phase)}, {0, -std::cos(phase)}, nodes};
    into.modes[point] = into.modes[rule.points() + point] = {eigenvalue_of(wave), rule.weight(point)};
  }
}

/// They come from `first` on. The whole axis is `copies` times as long as the chain.
void find_closed_modes(const Chain& chain, Index first, double copies, AxisModes& into) {
  const ChainModes modes(chain);
#pragma omp parallel for schedule(static) if (chain.nodes > 200)
  for (Index number = 0; number < chain.nodes; ++number) {
    if (!modes.find_as_wave(number, into.waves[first + number], into.modes[first + number]))
      into.waves[first + number].listed = 0;
  }
  for (Index number = 0; number < chain.nodes; ++number) {
    if (Index& listed = into.waves[first + number].listed; listed == 0) {
      listed = std::ssize(into.listed);
      into.listed.resize(listed + chain.nodes);
      into.modes[first + number] = modes.find_as_list(number, std::span(into.listed).last(chain.nodes));
    }
    into.modes[first + number].weight /= copies;
  }
}

}  // namespace

MatrixShape ModalAxis::shape() const {
  if (ends == Ends::open) return {Fold::inputs, chain.nodes, 2 * OpenQuadrature(*this).points()};
  return {is_symmetric(*this) ? Fold::inputs : Fold::none, chain.nodes, chain.nodes};
}

std::optional<Period> ModalAxis::fast_period(bool on_gpu) const {
  const std::optional<Index> low = way_to_mirror(chain, 0);
  const std::optional<Index> high = way_to_mirror(chain, 1);
  if (ends == Ends::open || !low || !high || chain.nodes < 2) return std::nullopt;
  const Period period{ends == Ends::periodic ? chain.nodes : 2 * (chain.nodes - 1) + *low + *high,
                      (chain.sinks[0] == 0) != (chain.sinks[1] == 0)};
  const bool is_sooner = period.multiplications(chain.nodes, on_gpu) < static_cast<double>(shape().depth());
  return is_sooner && (!on_gpu || period.fits_gpu()) ? std::optional(period) : std::nullopt;
}

AxisModes::AxisModes(const ModalAxis& axis) : waves(axis.shape().outputs), modes(waves.size()) {
  if (axis.ends == Ends::open) {
    find_open_modes(axis, *this);
  } else if (is_symmetric(axis)) {
    for (const int parity : {0, 1}) find_closed_modes(half_of(axis, parity), parity * axis.shape().rows(), 2, *this);
  } else {
    find_closed_modes(axis.chain, 0, 1, *this);
  }
}

}  // namespace exastep::direct
