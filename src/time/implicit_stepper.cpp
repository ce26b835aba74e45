#include "time/implicit_stepper.hpp"

#include <fmt/format.h>

#include "analysis/closed_heat.hpp"
#include "base/error.hpp"
#include "equation/field_checks.hpp"
#include "linear/cg/multigrid_solver.hpp"
#include "linear/direct/choice.hpp"
#include "time/planning/propagator.hpp"

namespace exastep {
namespace {

using State = multigrid::PreconditionedSolver::State;

[[noreturn]] void refuse_overflow(const Model& model, double time) {
  throw Error(Status::not_achieved, fmt::format("the field overflowed {} at time {:g}; choose other units",
                                                name_of(model.field.precision()), time));
}

[[noreturn]] void refuse_stall(double time, const std::string& remedy) {
  throw Error(Status::not_achieved,
              fmt::format("the implicit step to time {:g} stalled; shorten time.step, or {}", time, remedy));
}

}  // namespace

ImplicitStepper::ImplicitStepper(Model& model, Index steps)
    : model_(model), conductances_(conductances_of(model)), steps_(static_cast<double>(steps)) {
  model.start();
  if (auto separation = direct::choose_separation(model)) {
    corrector_.emplace(model, std::move(*separation));
  } else {
    solver_.emplace(model, conductances_.medium);
  }
}

void ImplicitStepper::advance(const Schedule& schedule, Index goal, Monitor& monitor) {
  const auto unfinished = [&] { return model_.iterations.done() < goal; };
  model_.iterations.run(unfinished, [&] {
    const Index done = model_.iterations.done();
    monitor.observe(done, 0);
    const double from = schedule.time_at(done);
    const double to = schedule.time_at(done + 1);
    // A planned leg may end on a jump of the data, which belongs to the next one.
    const bool may_jump = !model_.problem.time->step && schedule.end_of_leg(done) == done + 1;
    step(from, schedule.length_of(done), may_jump ? just_before(to, from) : to);
    model_.set_time(to);
  });
}

void ImplicitStepper::step(double from, double length, double last_time) {
  const Field& capacity = model_.problem.capacity;
  const double mass =
      storable(capacity, model_.unit * uniform_property(capacity) / (stage_share * length), model_.field.precision());
  solve_stage(std::min(from + stage_share * length, last_time), mass, 0);
  // The second stage starts from the first one's slope, kept up for the rest of the step.
  solve_stage(last_time, mass, (1 - 2 * stage_share) / stage_share);
}

void ImplicitStepper::build(double mass) {
  if (model_.transfer_changes()) conductances_ = conductances_of(model_);
  // A pore's heat is hidden from the grid's own levels once it evens out within a step. The box's is hidden only by
  // rounding, in steps that outlast its own diffusion time.
  const double own_mass = mass * model_.capacity().least;
  const bool is_long = model_.has_insulators() ? 100 * own_mass < conductances_.medium.greatest
                                               : !conductances_.drains && own_mass * conductances_.resistance < 1;
  keeps_heat_ = is_long && has_closed_components(model_);
  // With less mass than this, the cycle would blow a closed component's rounding up. All other modes are far faster.
  least_mass_ =
      keeps_heat_ ? 1e-3 * conductances_.least / (model_.field.domain().nodes() * model_.capacity().greatest) : 0;
  corrector_ ? corrector_->build(mass, least_mass_) : solver_->build(mass, least_mass_);
}

/// Relative to the stage's change, not to the field: slow changes of a large value then count as much as any.
double ImplicitStepper::allowed() const { return model_.tolerance() * std::max(change_, greatest_change_ / steps_); }

/// Whether the error that is left could count in the whole run. In a field at rest, all that moves is rounding.
bool ImplicitStepper::may_do_harm(double error) {
  if (error <= std::max(allowed(), model_.problem.time->wanted_tolerance() / 100 * std::max(change_, greatest_change_)))
    return false;
  if (!magnitude_) magnitude_ = statistics_of(model_, {}).magnitude();
  const Precision precision = model_.field.precision();
  return error > (precision == Precision::f64 ? 1e4 : 64) * epsilon_of(precision) * *magnitude_;
}

/// Returns false if the solver stalls.
bool ImplicitStepper::converge(double mass) {
  // Iterations move the means that the levels leave alone, so those are put right every so often.
  constexpr int most_rounds = 10;
  const int most_iterations = mass < least_mass_ ? 20 : std::numeric_limits<int>::max();
  const auto unfinished = [&] { return solver_->error().field > allowed() && solver_->state() == State::falling; };
  for (int round = 0; round < most_rounds; ++round) {
    if (round == 0 || keeps_heat_) solver_->restart();
    for (int done = 0; done < most_iterations && unfinished(); ++done) {
      solver_->iterate();
      if (round == 0) change_ = solver_->change();
    }
    if (solver_->state() == State::overflowed) break;
    if (keeps_heat_) restore_closed_heat(model_, mass);
    change_ = solver_->distance_from_anchor();
    if (!unfinished()) return solver_->state() != State::stalled;
  }
  return false;
}

void ImplicitStepper::iterate_stage(double time, double mass) {
  bool is_solved = converge(mass);
  // The grid's own levels may rest at the floor with an error that the contrast hides, or only seem to rest.
  for (double before = HUGE_VAL;
       is_solved && solver_->error().field < before / 2 && may_do_harm(solver_->error().field);) {
    before = solver_->error().field;
    if (conductances_.medium.contrast() > 1 || model_.has_insulators()) solver_->change_to_algebraic();
    is_solved = converge(mass);
  }
  if (solver_->state() == State::overflowed) refuse_overflow(model_, time);
  if (!is_solved || (solver_->lacked_room() && may_do_harm(solver_->error().field)))
    refuse_stall(time, slow_levels_remedy(solver_->lacked_room()));
}

/// A correction errs by some roundings of its residual, which the slowest mode magnifies. Where that could count, the
/// next correction shows it.
void ImplicitStepper::correct_stage(double time, double mass) {
  const double slowest = mass * model_.capacity().least + (conductances_.drains ? 1 / conductances_.resistance : 0);
  const double rounding = 1e3 * epsilon_of(Precision::f64) * conductances_.medium.greatest / slowest;
  const bool is_sure = mass >= least_mass_ && rounding <= model_.tolerance();
  constexpr int patience = 2;
  double least = HUGE_VAL;
  for (int round = 0, idle = 0; idle < patience; ++round) {
    if (keeps_heat_) model_.field.exchange_halos();
    const double correction = corrector_->correct();
    if (!std::isfinite(correction)) refuse_overflow(model_, time);
    if (keeps_heat_) restore_closed_heat(model_, mass);
    if (round == 0) change_ = correction;
    if (is_sure || correction <= allowed()) return;
    idle = correction < least / 2 ? 0 : idle + 1;
    least = std::min(least, correction);
  }
  if (may_do_harm(least)) refuse_stall(time, "use method = \"multigrid\"");
}

void ImplicitStepper::solve_stage(double time, double mass, double beyond) {
  model_.set_time(time);
  if (std::exchange(mass_, mass) != mass || model_.transfer_changes()) build(mass);
  corrector_ ? corrector_->move_anchor(beyond) : solver_->move_anchor(beyond);
  if (mass < least_mass_) restore_closed_heat(model_, mass);
  change_ = 0;
  corrector_ ? correct_stage(time, mass) : iterate_stage(time, mass);
  greatest_change_ = std::max(greatest_change_, change_);
}

}  // namespace exastep
