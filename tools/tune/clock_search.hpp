// The tuner's search over the clock and the power limit.
#pragma once

#include "tools/energy/clock_guard.hpp"
#include "tools/energy/power_fit.hpp"
#include "tools/tune/spec.hpp"

namespace exastep::tune {

/// Each gives the spec that parameter within the fit's range, or keeps those of its own values that lie there.
/// They throw InputError if none does.
void search_clocks_within(const clocks::Fit& fit, const clocks::ClockDevice& device, Spec& spec);
void search_power_within(const clocks::Fit& fit, const clocks::ClockDevice& device, Spec& spec);

/// Throws InputError for a clock or a power limit that the device does not take.
void check_settings(const Spec& spec, const clocks::ClockDevice& device);

/// Sets the device as each configuration says, before another evaluator measures it.
class ClockSettingEvaluator final : public Evaluator {
 public:
  ClockSettingEvaluator(Evaluator& inner, const Space& space, clocks::ClockGuard& guard)
      : inner_(inner), space_(space), guard_(guard) {}

  [[nodiscard]] std::size_t lookahead() const override { return inner_.lookahead(); }
  Result evaluate(std::span<const Config> next) override;

 private:
  Evaluator& inner_;
  const Space& space_;
  clocks::ClockGuard& guard_;
};

}  // namespace exastep::tune
