// The tuner's search over the clock and the power limit.
#pragma once

#include "tools/clocks/guard.hpp"
#include "tools/clocks/model.hpp"
#include "tools/tune/spec.hpp"

namespace exastep::clocks {

/// Each gives the spec that parameter within the fit's range, or keeps those of its own values that lie there.
/// They throw InputError if none does.
void search_clocks_within(const Fit& fit, const ClockDevice& device, tune::Spec& spec);
void search_power_within(const Fit& fit, const ClockDevice& device, tune::Spec& spec);

/// Throws InputError for a clock or a power limit that the device does not take.
void check_settings(const tune::Spec& spec, const ClockDevice& device);

/// Sets the device as each configuration says, before another evaluator measures it.
class Clocked final : public tune::Evaluator {
 public:
  Clocked(tune::Evaluator& inner, const tune::Space& space, ClockGuard& guard)
      : inner_(inner), space_(space), guard_(guard) {}

  [[nodiscard]] std::size_t lookahead() const override { return inner_.lookahead(); }
  tune::Result evaluate(std::span<const tune::Config> next) override;

 private:
  tune::Evaluator& inner_;
  const tune::Space& space_;
  ClockGuard& guard_;
};

}  // namespace exastep::clocks
