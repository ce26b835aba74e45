#include "backend/direct/fourier.hpp"

#include <numbers>

namespace exastep::direct {

PeriodTerms::PeriodTerms(const Period& period, std::span<const Wave> waves) {
  const double step = 2 * std::numbers::pi / static_cast<double>(period.nodes);
  const double shift = period.is_shifted ? 0.5 : 0;
  for (Index i = 0; i < period.nodes; ++i) turns.push_back(std::polar(1.0, -step * static_cast<double>(i)));
  for (const Wave& mode : waves) {
    const auto node = std::ssize(nodes);
    nodes.push_back({node, std::polar(1.0, -step * shift * static_cast<double>(node))});
    const Index bin = std::lround(mode.wave / step - shift);
    const Turn half(mode.real[0] / 2, mode.imaginary[0] / 2);
    modes.push_back({bin, std::conj(half)});
    modes.push_back({(period.nodes - bin - (period.is_shifted ? 1 : 0)) % period.nodes, half});
  }
}

}  // namespace exastep::direct
