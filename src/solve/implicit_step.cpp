#include "solve/implicit_step.hpp"

#include <fmt/format.h>

#include <numbers>

#include "base/error.hpp"
#include "solve/field_checks.hpp"
#include "solve/multigrid_solve.hpp"

namespace exastep {
namespace {

/// The share of a step that each stage is implicit over.
constexpr double stage_share = 1 - 1 / std::numbers::sqrt2;

Engine& started(Model& model) {
  model.engine.start(model.equations);
  return model.engine;
}

}  // namespace

ImplicitStep::ImplicitStep(Model& model) : model_(model), solver_(started(model), model.equations) {}

void ImplicitStep::operator()(double from, double length) {
  const Field& capacity = model_.problem.capacity;
  const double mass =
      storable(capacity, model_.unit * uniform_property(capacity) / (stage_share * length), model_.engine.precision());
  solve_stage(from + stage_share * length, mass, 0);
  // The second stage starts from the first one's slope, kept up for the rest of the step.
  solve_stage(from + length, mass, (1 - 2 * stage_share) / stage_share);
}

void ImplicitStep::solve_stage(double time, double mass, double beyond) {
  using State = multigrid::Solver::State;
  model_.set_time(time);
  if (std::exchange(mass_, mass) != mass || model_.transfer_changes()) solver_.build(mass);
  solver_.move_anchor(beyond);
  solver_.restart();
  // Relative to the stage's change, not to the field: slow changes of a large value then count as much as any.
  const double target = model_.tolerance() * solver_.norm();
  while (solver_.norm() > target && solver_.state() == State::falling) solver_.iterate();
  if (solver_.state() == State::overflowed) {
    throw Error(Status::not_achieved, fmt::format("the field overflowed {} at time {:g}; choose other units",
                                                  name_of(model_.engine.precision()), time));
  }
  if (solver_.state() == State::stalled) {
    throw Error(Status::not_achieved, fmt::format("the implicit step to time {:g} stalled; shorten time.step, or {}",
                                                  time, slow_levels_remedy(solver_.lacked_room())));
  }
}

}  // namespace exastep
