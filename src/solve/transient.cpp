#include <fmt/format.h>

#include <cmath>

#include "solve/explicit_step.hpp"
#include "solve/implicit_step.hpp"
#include "solve/outcome.hpp"
#include "solve/schedule.hpp"

namespace exastep {
namespace {

/// Takes the field from one time to a later one. It finds the data of `from` in the model, may leave it with that of
/// any time, and leaves the devices idle.
using Step = std::function<void(double from, double length)>;

struct Scheme {
  Schedule schedule;
  Step step;  ///< Empty if the steps are sweeps with nothing between them, of which the engine fuses many.
};

Scheme start_explicit(Model& model) {
  const Schedule schedule(*model.problem.time, longest_explicit_step(model), {});
  model.start_stepping(schedule.length_of(0));
  if (!model.problem.changes()) return {schedule, nullptr};
  model.engine.prepare_single_sweeps();
  return {schedule, [&model](double from, double length) {
            check_changed_transfer(model, length, from);
            model.engine.sweep_once();
          }};
}

/// Its steps may differ in length, so they end on the output times.
Scheme start_implicit(Model& model) {
  const TimeSpan& time = *model.problem.time;
  const auto step = std::make_shared<ImplicitStep>(model);
  return {{time, time.step.value_or(time.end), model.problem.output_times},
          [step](double from, double length) { (*step)(from, length); }};
}

Scheme start_scheme(Model& model) {
  const TimeSpan& time = *model.problem.time;
  if (model.problem.taps.empty()) return time.implicit ? start_implicit(model) : start_explicit(model);
  model.engine.start(model.equations);
  return {{time, 1, {}}, nullptr};
}

/// Leads a scheme through its steps and the snapshots between them.
class Stepping final : private ResumableMonitor {
 public:
  Stepping(Model& model, Checkpoints& checkpoints, ProgressReport progress)
      : model_(model),
        checkpoints_(checkpoints),
        progress_(std::move(progress)),
        scheme_(start_scheme(model)),
        steps_(std::min(schedule().steps(), model.problem.max_iterations.value_or(schedule().steps()))) {}

  [[nodiscard]] const Schedule& schedule() const { return scheme_.schedule; }

  void run(const SnapshotTaker& take_snapshot) {
    checkpoints_.attach(model_, schedule().length_of(0), steps_, *this);
    check_restored_time();
    model_.set_time(now());
    checkpoints_.set_saves_at_end(false);
    for (const double time : model_.problem.output_times) {
      const Moment moment = schedule().moment_of(time);
      if (time <= last_snapshot_ || moment.step < done()) continue;
      if (moment.step + (moment.share > 0 ? 1 : 0) > steps_) break;
      if (moment.step > done()) advance_to(moment.step);
      snapshot(time, moment.share, take_snapshot);
    }
    checkpoints_.set_saves_at_end(true);
    advance_to(steps_);
  }

 private:
  [[nodiscard]] Index done() const { return model_.engine.sweeps_done(); }
  [[nodiscard]] double now() const { return schedule().time_at(done()); }

  /// A step is measured now and then, only to learn how far the device has come.
  bool wants(Index step) override { return step % longest_unwatched == 0; }

  void observe(Index step, double /*norm*/) override {
    if (progress_) progress_({step, std::nullopt, schedule().time_at(step), static_cast<double>(steps_ - step)});
  }

  void keep(SavedState& state) override {
    kept_time_ = now();
    state.keep("time", kept_time_);
    state.keep("last_snapshot", last_snapshot_);
  }

  /// Where the steps depend on the output times, the same count of them may now stand for another time.
  void check_restored_time() const {
    const TimeSpan& time = *model_.problem.time;
    if (!time.implicit || std::abs(kept_time_ - now()) <= 16 * epsilon_of(Precision::f64) * kept_time_) return;
    time.end_place.refuse(
        fmt::format("the checkpoint is at time {}, but its {} steps now lead to {}; restart with the output times "
                    "that wrote it",
                    kept_time_, done(), now()));
  }

  void advance_to(Index goal) {
    if (!scheme_.step) {
      checkpoints_.run(goal);
      return;
    }
    checkpoints_.run([&] { return done() < goal; },
                     [&] {
                       if (model_.problem.time->implicit || wants(done())) observe(done(), 0);
                       scheme_.step(now(), schedule().length_of(done()));
                       model_.set_time(schedule().time_at(done() + 1));
                     });
  }

  /// A share of an explicit step is exactly a shorter one. It is taken aside, so that snapshots change no result.
  void snapshot(double time, double share, const SnapshotTaker& take) {
    if (share == 0) {
      take(time);
    } else {
      model_.engine.look_ahead(share, [&] {
        model_.set_time(time);
        take(time);
      });
      model_.set_time(now());
    }
    last_snapshot_ = time;
  }

  Model& model_;
  Checkpoints& checkpoints_;
  ProgressReport progress_;
  Scheme scheme_;
  Index steps_;  ///< Of the schedule, or fewer if the problem limits them.
  double kept_time_ = 0;
  double last_snapshot_ = -1;
};

}  // namespace

void start_transient(Model& model) {
  const TimeSpan& time = *model.problem.time;
  if (time.implicit) time.end_place.refuse("implicit steps have no sweeps to tune; solve the problem as it is");
  start_scheme(model);
}

Outcome solve_transient(Model& model, Checkpoints& checkpoints, const ProgressReport& progress,
                        const SnapshotTaker& take_snapshot) {
  const TimeSpan& time = *model.problem.time;
  Stepping stepping(model, checkpoints, progress);
  stepping.run(take_snapshot);
  const Schedule& schedule = stepping.schedule();
  const Index steps = model.engine.sweeps_done();

  Outcome outcome;
  outcome.method = time.implicit ? "implicit" : "explicit";
  if (!model.problem.taps.empty()) outcome.method = "stencil";
  outcome.warnings = model.problem.warnings;
  outcome.survey = survey(model);
  outcome.time = schedule.time_at(steps);
  if (schedule.steps() > 0) outcome.time_step = schedule.longest();
  if (!std::isfinite(outcome.survey.integral)) {
    outcome.shortfall =
        fmt::format("the field overflowed {}; {}", name_of(model.engine.stored_precision()),
                    model.problem.taps.empty() ? "choose other units" : "check that the stencil is stable");
  } else if (steps < schedule.steps()) {
    outcome.shortfall = fmt::format("stopped at time {:g} of {:g}, after {} of {} steps; raise solver.max_iterations",
                                    *outcome.time, time.end, steps, schedule.steps());
  }
  return outcome;
}

}  // namespace exastep
