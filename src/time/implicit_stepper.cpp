#include "time/implicit_stepper.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "equation/field_checks.hpp"
#include "analysis/closed_heat.hpp"
#include "linear/cg/multigrid_solver.hpp"
#include "time/planning/propagator.hpp"

namespace exastep {
namespace {

using State = multigrid::Solver::State;

Engine& started(Model& model) {
  model.engine.start(model.equations);
  return model.engine;
}

}  // namespace

ImplicitStep::ImplicitStep(Model& model, Index steps)
    : model_(model),
      conductances_(conductances_of(model)),
      solver_(started(model), model.equations, conductances_.medium),
      steps_(static_cast<double>(steps)) {}

void ImplicitStep::operator()(double from, double length, double last_time) {
  const Field& capacity = model_.problem.capacity;
  const double mass =
      storable(capacity, model_.unit * uniform_property(capacity) / (stage_share * length), model_.engine.precision());
  solve_stage(std::min(from + stage_share * length, last_time), mass, 0);
  // The second stage starts from the first one's slope, kept up for the rest of the step.
  solve_stage(last_time, mass, (1 - 2 * stage_share) / stage_share);
}

void ImplicitStep::build(double mass) {
  if (model_.transfer_changes()) conductances_ = conductances_of(model_);
  // A pore's heat is hidden from the grid's own levels once it evens out within a step. The box's is hidden only by
  // rounding, in steps that outlast its own diffusion time.
  const double own_mass = mass * model_.least_capacity;
  const bool is_long = model_.has_insulators ? 100 * own_mass < conductances_.medium.greatest
                                             : !conductances_.drains && own_mass * conductances_.resistance < 1;
  keeps_heat_ = is_long && has_closed_parts(model_);
  // With less mass than this, the cycle would blow a closed part's rounding up. All other modes are far faster.
  least_mass_ =
      keeps_heat_ ? 1e-3 * conductances_.least / (model_.engine.domain().nodes() * model_.greatest_capacity) : 0;
  solver_.build(mass, least_mass_);
}

/// Relative to the stage's change, not to the field: slow changes of a large value then count as much as any.
double ImplicitStep::allowed() const { return model_.tolerance() * std::max(change_, greatest_change_ / steps_); }

/// Whether the error that is left could count in the whole run. In a field at rest, all that moves is rounding.
bool ImplicitStep::may_do_harm() {
  const double error = solver_.error().field;
  if (error <= std::max(allowed(), model_.time_tolerance() / 100 * std::max(change_, greatest_change_))) return false;
  if (!magnitude_) magnitude_ = survey(model_, {}).magnitude();
  const Precision precision = model_.engine.precision();
  return error > (precision == Precision::f64 ? 1e4 : 64) * epsilon_of(precision) * *magnitude_;
}

/// Returns false if the solver stalls.
bool ImplicitStep::converge(double mass) {
  // Iterations move the means that the levels leave alone, so those are put right every so often.
  constexpr int most_rounds = 10;
  const int most_iterations = mass < least_mass_ ? 20 : std::numeric_limits<int>::max();
  const auto unfinished = [&] { return solver_.error().field > allowed() && solver_.state() == State::falling; };
  for (int round = 0; round < most_rounds; ++round) {
    if (round == 0 || keeps_heat_) solver_.restart();
    for (int done = 0; done < most_iterations && unfinished(); ++done) {
      solver_.iterate();
      if (round == 0) change_ = solver_.change();
    }
    if (solver_.state() == State::overflowed) break;
    if (keeps_heat_) restore_closed_heat(model_, mass);
    change_ = solver_.distance_from_anchor();
    if (!unfinished()) return solver_.state() != State::stalled;
  }
  return false;
}

void ImplicitStep::solve_stage(double time, double mass, double beyond) {
  model_.set_time(time);
  if (std::exchange(mass_, mass) != mass || model_.transfer_changes()) build(mass);
  solver_.move_anchor(beyond);
  if (mass < least_mass_) restore_closed_heat(model_, mass);
  change_ = 0;
  bool is_solved = converge(mass);
  // The grid's own levels may rest at the floor with an error that the contrast hides, or only seem to rest.
  for (double before = HUGE_VAL; is_solved && solver_.error().field < before / 2 && may_do_harm();) {
    before = solver_.error().field;
    if (conductances_.medium.contrast() > 1 || model_.has_insulators) solver_.change_to_graphs();
    is_solved = converge(mass);
  }
  if (solver_.state() == State::overflowed) {
    throw Error(Status::not_achieved, fmt::format("the field overflowed {} at time {:g}; choose other units",
                                                  name_of(model_.engine.precision()), time));
  }
  if (!is_solved || (solver_.lacked_room() && may_do_harm())) {
    throw Error(Status::not_achieved, fmt::format("the implicit step to time {:g} stalled; shorten time.step, or {}",
                                                  time, slow_levels_remedy(solver_.lacked_room())));
  }
  greatest_change_ = std::max(greatest_change_, change_);
}

}  // namespace exastep
