#include "time/explicit_stepper.hpp"

#include "time/time_steps.hpp"

namespace exastep {

void ExplicitStepper::set_length(double length) {
  if (std::exchange(length_, length) == length) return;
  model_.problem.taps.empty() ? model_.start_stepping(length) : model_.start();
  if (model_.problem.changes()) model_.sweeps.prepare_single();
}

void ExplicitStepper::advance(const Schedule& schedule, Index goal, Monitor& monitor) {
  const auto unfinished = [&] { return model_.iterations.done() < goal; };
  if (unfinished()) set_length(schedule.length_of(model_.iterations.done()));
  if (!model_.problem.changes()) {
    model_.sweeps.run(goal, monitor);
    return;
  }
  model_.iterations.run(unfinished, [&] {
    const Index done = model_.iterations.done();
    if (monitor.wants(done)) monitor.observe(done, 0);
    check_changed_transfer(model_, *length_, schedule.time_at(done));
    model_.sweeps.sweep_once();
    model_.set_time(schedule.time_at(done + 1));
  });
}

}  // namespace exastep
