#pragma once

#include "time/planning/propagator.hpp"
#include "time/schedule.hpp"

namespace exastep {

struct StepPlan {
  Scheme scheme = Scheme::forward_euler;
  std::vector<Leg> legs;
  double error = 0;  ///< An estimate, as a share of the range that the field covers.

  [[nodiscard]] double steps() const;
};

/// Chooses time steps before the run, by trying them on the equations' modes.
///
/// The equations are linear and symmetric, so the field is a sum of modes, dy/dt = f(t) - rate * y, each driven by
/// the data. A few dozen rates, from 0 to the fastest, stand for all of them. Their exact solutions are known, so the
/// error that steps leave in each at the output times is known too, and the steps are shortened until it is small.
/// No step of the field is ever taken back, and the plan is the same on every back end and split.
class StepPlanner {
 public:
  /// `outputs` rise, and go up to `end` at most.
  StepPlanner(const std::vector<Signals>& data, const std::vector<double>& outputs, double end, double fastest_rate,
              double start = 0);

  /// With no step longer than `longest`. Its error is above the tolerance only if steps would be too many to count.
  [[nodiscard]] StepPlan plan(Scheme scheme, double longest, double tolerance) const;

 private:
  /// A span of time with no output time inside, and one piece of each signal.
  struct Span {
    double from = 0;
    double to = 0;
    double judged_at = 0;            ///< The next time at which errors count.
    std::vector<Quadratic> forcing;  ///< For each signal.
  };

  /// What errors are multiplied by, for one signal and one mode.
  struct Weight {
    double of_value = 0;
    double of_flux = 0;  ///< It counts once the start is forgotten.
  };

  void cut_spans(const std::vector<Signals>& data, const std::vector<double>& outputs, double end);
  void add_forcing(const Signals& datum);
  void weigh(const Signals& datum, std::size_t first_signal);
  [[nodiscard]] double weight_at(std::size_t signal, std::size_t mode, double time) const;
  [[nodiscard]] StepPlan try_plan(Scheme scheme, double longest, double allowed) const;

  double start_;
  std::vector<Span> spans_;
  std::vector<double> rates_;
  std::vector<std::vector<Weight>> weights_;  ///< By signal, then by mode.
};

}  // namespace exastep
