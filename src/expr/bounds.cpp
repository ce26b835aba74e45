#include "expr/bounds.hpp"

#include <numbers>

namespace exastep {
namespace {

using std::numbers::pi;

Interval not_negative(const Interval& of) { return clamped(of, {0, HUGE_VAL}); }
Interval root_of(const Interval& of) {
  return monotone([](double value) { return std::sqrt(value); }, not_negative(of));
}
Interval exp_of(const Interval& of) {
  return monotone([](double value) { return std::exp(value); }, of);
}
Interval cosh_of(const Interval& of) {
  return monotone([](double value) { return std::cosh(value); }, absolute(of));
}

bool meets(const Interval& of, double phase, double period) {
  return !(std::ceil((of.lo - phase) / period) > std::floor((of.hi - phase) / period));
}

Interval wave(const Interval& of, bool is_sine) {
  Interval found = monotone([&](double value) { return is_sine ? std::sin(value) : std::cos(value); }, of);
  if (of.is_point()) return found;
  const double crest = is_sine ? pi / 2 : 0;
  if (meets(of, crest, 2 * pi)) found.hi = 1;
  if (meets(of, crest + pi, 2 * pi)) found.lo = -1;
  return found;
}

Interval power_of(const Interval& base, double exponent) {
  const auto raised = [&](double value) { return std::pow(value, exponent); };
  if (base.is_point()) return raised(base.lo);
  if (exponent != std::round(exponent)) return monotone(raised, not_negative(base));
  if (std::fmod(exponent, 2) == 0) return monotone(raised, absolute(base));
  return exponent < 0 && base.contains(0) ? Interval::all() : monotone(raised, base);
}

Bounds power_bounds(const Bounds& base, const Bounds& exponent) {
  if (exponent.value.is_point() && exponent.slope == 0.0) {
    const double power = exponent.value.lo;
    return {power_of(base.value, power),
            base.slope == 0.0 ? 0.0 : power * power_of(base.value, power - 1) * base.slope};
  }
  const Interval value = hull(power_of(base.value, exponent.value.lo), power_of(base.value, exponent.value.hi));
  // A negative base alternates in sign with its exponent.
  if (base.value.lo < 0) return {exponent.value.is_point() ? value : Interval::all(), Interval::all()};
  const Interval logarithm = monotone([](double of) { return std::log(of); }, base.value);
  return {value, value * (exponent.slope * logarithm + exponent.value * base.slope / base.value)};
}

Bounds hypot_bounds(const Bounds& one, const Bounds& other) {
  const Interval first = absolute(one.value);
  const Interval second = absolute(other.value);
  const Interval value{std::hypot(first.lo, second.lo), std::hypot(first.hi, second.hi)};
  return {value, clamped(one.value / value, {-1, 1}) * one.slope + clamped(other.value / value, {-1, 1}) * other.slope};
}

Bounds jumping(const Interval& value) { return {value, value.is_point() ? 0.0 : Interval::all(), !value.is_point()}; }

Bounds angle_bounds(const Bounds& y, const Bounds& x) {
  const bool is_point = x.value.is_point() && y.value.is_point();
  if (!is_point && x.value.lo <= 0 && y.value.contains(0)) return jumping({-pi, pi});
  const auto at = [&](double height) { return monotone([&](double of) { return std::atan2(height, of); }, x.value); };
  return {hull(at(y.value.lo), at(y.value.hi)),
          (x.value * y.slope - y.value * x.slope) / (squared(x.value) + squared(y.value))};
}

Bounds lesser(const Bounds& one, const Bounds& other) {
  if (one.value.hi <= other.value.lo) return {one.value, one.slope};
  if (other.value.hi <= one.value.lo) return {other.value, other.slope};
  return {{std::min(one.value.lo, other.value.lo), std::min(one.value.hi, other.value.hi)},
          hull(one.slope, other.slope),
          true};
}

Bounds negated(const Bounds& of) { return {-of.value, -of.slope, of.switches}; }

Bounds condition(bool may_fail, bool may_hold) { return jumping({may_fail ? 0.0 : 1.0, may_hold ? 1.0 : 0.0}); }

/// For the operations from `sin` on.
Bounds function_bounds(const Term& term, const Bounds& of) {
  const Interval& x = of.value;
  const auto over = [&](const Interval& domain) { return monotone(term.function, clamped(x, domain)); };
  if (x.is_point() && of.slope == 0.0) return {term.function(x.lo), 0.0};
  const auto chain = [&](const Interval& value, const Interval& derivative) {
    return Bounds{value, derivative * of.slope};
  };
  const Interval all = Interval::all();
  const Interval positive{0, HUGE_VAL};
  switch (term.operation) {
    using enum Operation;
    case sin:
      return chain(wave(x, true), wave(x, false));
    case cos:
      return chain(wave(x, false), -wave(x, true));
    case tan:
      return !x.is_point() && meets(x, pi / 2, pi) ? jumping(all) : chain(over(all), 1 + squared(over(all)));
    case asin:
    case acos:
      return chain(over({-1, 1}), (term.operation == asin ? 1 : -1) / root_of(1 - squared(x)));
    case atan:
      return chain(over(all), 1 / (1 + squared(x)));
    case sinh:
      return chain(over(all), cosh_of(x));
    case cosh:
      return chain(cosh_of(x), monotone([](double value) { return std::sinh(value); }, x));
    case tanh:
      return chain(over(all), 1 / squared(cosh_of(x)));
    case asinh:
      return chain(over(all), 1 / root_of(squared(x) + 1));
    case acosh:
      return chain(over({1, HUGE_VAL}), 1 / root_of(squared(x) - 1));
    case atanh:
      return chain(over({-1, 1}), 1 / not_negative(1 - squared(x)));
    case exp:
      return chain(over(all), over(all));
    case log:
    case log2:
    case log10:
      return chain(over(positive), term.function(std::numbers::e) / not_negative(x));
    case sqrt:
      return chain(over(positive), 0.5 / root_of(x));
    case erf:
    case erfc:
      return chain(over(all), (term.operation == erf ? 2 : -2) * std::numbers::inv_sqrtpi * exp_of(-squared(x)));
    default:
      return jumping(over(all));
  }
}

Bounds bounds_of(const Term& term, const std::vector<Bounds>& earlier, const Region& region) {
  if (term.operation == Operation::variable) return {region[term.index], 1.0};
  if (term.operands.empty()) return {term.constant, 0.0};
  const Bounds& a = earlier[term.operands[0]];
  const Bounds& b = earlier[term.operands[term.operands.size() > 1 ? 1 : 0]];
  const bool may_equal = a.value.lo <= b.value.hi && b.value.lo <= a.value.hi;
  const bool may_differ = !a.value.is_point() || a.value != b.value;
  switch (term.operation) {
    using enum Operation;
    case negate:
      return {-a.value, -a.slope};
    case square:
      return {squared(a.value), 2 * a.value * a.slope};
    case add:
      return {a.value + b.value, a.slope + b.slope};
    case subtract:
      return {a.value - b.value, a.slope - b.slope};
    case multiply:
      return {a.value * b.value, a.slope * b.value + a.value * b.slope};
    case divide:
      return {a.value / b.value, (a.slope - a.value / b.value * b.slope) / b.value};
    case power:
      return power_bounds(a, b);
    case hypot:
      return hypot_bounds(a, b);
    case atan2:
      return angle_bounds(a, b);
    case min:
      return lesser(a, b);
    case max:
      return negated(lesser(negated(a), negated(b)));
    case abs: {
      const Bounds folded = negated(lesser(a, negated(a)));
      return {absolute(a.value), folded.slope, folded.switches};
    }
    case less:
      return condition(a.value.hi >= b.value.lo, a.value.lo < b.value.hi);
    case less_or_equal:
      return condition(a.value.hi > b.value.lo, a.value.lo <= b.value.hi);
    case equal:
      return condition(may_differ, may_equal);
    case not_equal:
      return condition(may_equal, may_differ);
    case both:
      return condition(a.may_be(false) || b.may_be(false), a.may_be(true) && b.may_be(true));
    case either:
      return condition(a.may_be(false) && b.may_be(false), a.may_be(true) || b.may_be(true));
    case choose: {
      const Bounds& c = earlier[term.operands[2]];
      if (a.may_be(true) && a.may_be(false)) return jumping(hull(b.value, c.value));
      return a.may_be(true) ? Bounds{b.value, b.slope} : Bounds{c.value, c.slope};
    }
    default:
      return function_bounds(term, a);
  }
}

/// Whether an operation is defined for all such operands.
bool is_defined(Operation operation, const Interval& a, const Interval& b) {
  switch (operation) {
    using enum Operation;
    case divide:
      return !b.contains(0);
    case power:
      return a.lo >= 0 || (b.is_point() && b.lo == std::round(b.lo));
    case sqrt:
    case log:
    case log2:
    case log10:
      return a.lo >= 0;
    case asin:
    case acos:
    case atanh:
      return a.magnitude() <= 1;
    case acosh:
      return a.lo >= 1;
    default:
      return true;
  }
}

}  // namespace

const Bounds& Bounder::over(const Region& region) {
  unsigned changed = 0;
  for (std::size_t variable = 0; variable < region.size(); ++variable) {
    if (region[variable] != region_[variable]) changed |= 1U << variable;
  }
  for (std::size_t i = 0; i < formula_.size(); ++i) {
    const Term& term = formula_[i];
    if (started_ && (term.variables & changed) == 0) continue;
    bounds_[i] = bounds_of(term, bounds_, region);
    if ((term.variables & in_time) == 0) bounds_[i].slope = 0.0;
  }
  region_ = region;
  started_ = true;
  return bounds_.back();
}

bool Bounder::is_finite() const {
  for (int i = 0; i < std::ssize(formula_); ++i) {
    const std::vector<int>& operands = formula_[i].operands;
    const bool is_sound =
        std::isfinite(of(i).value.magnitude()) &&
        (operands.empty() || is_defined(formula_[i].operation, of(operands.front()).value, of(operands.back()).value));
    if (!is_sound && reaches(i, false)) return false;
  }
  return true;
}

bool Bounder::reaches(int term, bool surely) const {
  for (int parent = 0; (parent = formula_[term].parent) >= 0; term = parent) {
    const Term& above = formula_[parent];
    if (above.operation != Operation::choose || above.operands[0] == term) continue;
    const Bounds& test = bounds_[above.operands[0]];
    const bool needed = above.operands[1] == term;
    if (surely ? test.may_be(!needed) : !test.may_be(needed)) return false;
  }
  return true;
}

}  // namespace exastep
