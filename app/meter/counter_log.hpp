#pragma once

#include <vector>

#include "app/meter/energy.hpp"

namespace exastep {

/// The steps of an energy counter, and the spans of time whose energy is wanted. Only steps near the ends of spans are
/// kept, so its size does not grow with time. Times are in seconds on any one clock, and come in order.
class CounterLog {
 public:
  /// The counter is expected to move this often.
  explicit CounterLog(double step_seconds) : step_seconds_(step_seconds) {}

  /// Returns whether the counter has moved.
  bool note(double seconds, double joules);
  /// `watts_before` is the power just before, if a sensor tells it.
  void begin(double seconds, std::optional<double> watts_before = {});
  void end(double seconds);

  [[nodiscard]] bool has_readings() const { return !steps_.empty(); }
  [[nodiscard]] double seconds() const;
  /// Whether the counter has moved since the last span ended, which `energy` needs.
  [[nodiscard]] bool is_complete() const;

  /// Of all spans. Between two steps that enclose a span's end, the work is taken to draw no less than what surrounds
  /// it.
  [[nodiscard]] Energy energy() const;
  /// Of one span of steady work, from the power between the steps that lie within it.
  [[nodiscard]] Energy steady_energy() const;
  /// Of one span, from the power between the first and the last step. It needs no step after the span.
  [[nodiscard]] Energy rough_energy() const;
  [[nodiscard]] bool has_one_span() const { return spans_.size() == 1; }

 private:
  struct Step {
    double seconds;
    double doubt;  ///< How far the true time may lie to either side.
    double joules;
  };
  struct Span {
    double from;
    double to;
    std::optional<double> watts_before;
  };

  [[nodiscard]] std::size_t first_step_after(double seconds) const;
  [[nodiscard]] double watts_before(std::size_t step) const;
  [[nodiscard]] Energy at_power_between(std::size_t first, std::size_t after) const;
  [[nodiscard]] Energy energy_of(const Span& span) const;
  [[nodiscard]] Energy part_before(std::size_t step, double seconds, std::optional<double> likely_watts) const;

  double step_seconds_;
  std::vector<Step> steps_;
  std::vector<Span> spans_;
  double last_reading_ = 0;
  double last_mark_ = 0;
  bool was_reset_ = false;
};

}  // namespace exastep
