#include "time/planning/propagator.hpp"

#include <bit>
#include <cmath>

namespace exastep {
namespace {

/// `second` starts at `start`, where `first` ends, and its gains count s from there.
Propagator joined(const Propagator& first, const Propagator& second, double start) {
  const auto& [constant, linear, square] = second.gain;
  const double kept = 1 + second.change;
  return {first.change * kept + second.change,
          {first.gain[0] * kept + constant, first.gain[1] * kept + linear + start * constant,
           first.gain[2] * kept + square + start * (2 * linear + start * constant)}};
}

Propagator one_step(Scheme scheme, double decay, double length) {
  const double z = decay * length;
  if (scheme == Scheme::forward_euler) return {-z, {length, 0, 0}};
  const double damping = 1 / (1 + stage_share * z);
  const double first = length * (1 - stage_share) * damping * damping;
  const double second = length * stage_share * damping;
  const double at = stage_share * length;
  return {-z * damping * (1 + stage_share * stage_share * z) * damping,
          {first + second, first * at + second * length, first * at * at + second * length * length}};
}

}  // namespace

Propagator Propagator::exact(double decay) {
  Propagator found{std::expm1(-decay)};
  auto& [constant, linear, square] = found.gain;
  // One recurrence links the gains. It loses no digits upwards for a large decay, and downwards for a small one.
  if (decay > 0.5) {
    constant = -found.change / decay;
    linear = (1 - constant) / decay;
    square = (1 - 2 * linear) / decay;
    return found;
  }
  for (int power = 16; power > 2; --power) square = (1 - decay * square) / power;
  linear = (1 - decay * square) / 2;
  constant = 1 - decay * linear;
  return found;
}

Propagator Propagator::in_steps(Scheme scheme, double decay, Index steps) {
  const double length = 1 / static_cast<double>(steps);
  const Propagator step = one_step(scheme, decay, length);
  Propagator found = step;
  for (auto bit = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(steps))) - 1; bit > 0; --bit) {
    const double done = static_cast<double>(steps >> bit) * length;
    found = joined(found, found, done);
    if ((steps >> (bit - 1) & 1) != 0) found = joined(found, step, 2 * done);
  }
  return found;
}

}  // namespace exastep
