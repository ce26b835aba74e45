#include "solve/explicit_step.hpp"

#include <fmt/format.h>

#include <cmath>

#include "solve/field_checks.hpp"
#include "solve/inspection.hpp"

namespace exastep {
namespace {

/// The limit comes from rounded coefficients, and must not refuse the exact one or the digits that a message gives.
bool is_stable(double step, const StepLimits& limits, Precision precision) {
  return step <= limits.stable * (1 + 16 * epsilon_of(precision) + 1e-9);
}

std::vector<double> times_to_sample(const Course& course, double end) {
  constexpr int intervals = 1000;
  std::vector<double> times;
  for (int i = 0; i <= intervals; ++i) times.push_back(end * i / intervals);
  for (const double kink : course.kinks) {
    // A table may jump, so both sides of a row count.
    if (0 < kink && kink <= end) times.insert(times.end(), {std::nextafter(kink, 0.0), kink});
  }
  return times;
}

/// When the greatest transfer on a side is greatest, as far as samples tell.
double time_of_peak(Model& model, const Field& transfer, const Course& course, int side, double end) {
  const Grid grid = model.problem.grid.with_nodes_on(side);
  const std::vector<double> times = times_to_sample(course, end);
  std::vector<double> peaks(times.size());
  model.engine.group().agree([&] {
    for (const Block& block : model.engine.blocks()) {
      for (const Box& nodes : patch_boxes(grid.domain.on_side(block.owned(), side))) {
        for (std::size_t i = 0; i < times.size(); ++i) {
          const Box sampled = course.uniform ? box_at(nodes.lo) : nodes;
          const Patch values = sample_checked(grid, transfer, sampled, Sign::not_negative, times[i]);
          peaks[i] = std::max(peaks[i], std::ranges::max(values.values));
        }
      }
    }
  });
  model.engine.group().reduce_all(peaks, Reduce::max);
  return times[std::ranges::max_element(peaks) - peaks.begin()];
}

StepLimits limits_on(Model& model, int side) {
  const Domain& domain = model.engine.domain();
  return step_limits(model, domain.on_side(domain.box(), side));
}

}  // namespace

double longest_explicit_step(Model& model) {
  const TimeSpan& time = *model.problem.time;
  StepLimits limits = step_limits(model, model.engine.domain().box());
  for (int side = 0; side < max_sides; ++side) {
    const Field& transfer = model.problem.sides[side].transfer;
    if (!transfer.changes()) continue;
    model.set_time(time_of_peak(model, transfer, *transfer.course(), side, time.end));
    const StepLimits at_peak = limits_on(model, side);
    limits = {std::min(limits.stable, at_peak.stable), std::min(limits.monotone, at_peak.monotone)};
  }
  model.set_time(0);
  if (time.step && !is_stable(std::min(*time.step, time.end), limits, model.engine.precision())) {
    time.step_place.refuse(fmt::format("{:g} is unstable; the limit is {:.10g}, so give a smaller step or leave it out",
                                       *time.step, limits.stable));
  }
  return time.step.value_or(default_share_of_limit * limits.monotone);
}

void check_changed_transfer(Model& model, double step, double time) {
  for (int side = 0; side < max_sides; ++side) {
    const Field& transfer = model.problem.sides[side].transfer;
    if (!transfer.changes()) continue;
    const StepLimits limits = limits_on(model, side);
    if (is_stable(step, limits, model.engine.precision())) continue;
    transfer.place().refuse(fmt::format(
        "at t = {:g}, this makes the step of {:g} unstable; give time.step below {:.3g}, or use scheme = \"implicit\"",
        time, step, limits.monotone));
  }
}

}  // namespace exastep
