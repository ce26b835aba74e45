#include "linear/cg/cell_problems.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/closed_components.hpp"
#include "analysis/row_sums.hpp"
#include "base/phase.hpp"
#include "model/load.hpp"

namespace exastep {

Problem CellProblems::posed(Problem medium) {
  Domain& domain = medium.grid.domain;
  std::fill_n(domain.periodic.begin(), domain.dims, true);
  medium.source = blank_source(medium.place);
  medium.method = Method::multigrid;
  return medium;
}

CellProblems::CellProblems(Model& model, ProgressReport progress) : model_(model), progress_(std::move(progress)) {
  model.start();
  conductances_ = conductances_of(model);
  solver_.emplace(model, conductances_.medium);
  model.iterations.timed([&] {
    solver_->build(0);
    // The grid's own levels need the correction smaller by the contrast. Nothing holds these fields, so rounding soon
    // moves them by more.
    if (conductances_.medium.contrast() > 1e3) solver_->change_to_algebraic();
  });
}

void CellProblems::write_drop(int axis, double drop) {
  const Index last = model_.field.domain().points[axis] - 1;
  model_.field.group().agree([&] {
    for (BlockOperator& op : model_.operators) {
      // A lone node gains what it loses.
      for (const Index position : last == 0 ? std::vector<Index>() : std::vector{Index{0}, last}) {
        for (const Box& nodes : patch_boxes(intersect(op.owned(), op.owned().with(axis, position, position + 1)))) {
          const Index inward = position == 0 ? 1 : -1;
          const Patch beyond =
              op.read(Coefficient::conductivity, nodes.with(axis, position - inward, position - inward + 1));
          Patch source = op.read(Coefficient::conductivity, nodes);
          std::ranges::transform(source.values, beyond.values, source.values.begin(), [&](double own, double other) {
            return static_cast<double>(inward) * drop * face_weight(model_.equation.weight[axis], own, other);
          });
          op.write(Coefficient::source, std::move(source));
        }
      }
    }
    model_.field.wait_for_devices();
  });
}

Coordinates CellProblems::dissipation(int axis) const {
  const Phase phase("survey");
  const Point& points = model_.field.domain().points;
  return sum_rows(model_,
                  [&]<class Real>(std::size_t block, BlockOperator& op, const BlockNodes<Real>& nodes, RowSums* rows) {
                    Dissipate<Real> step{nodes, rows_of(op.owned()), {points[0], points[1], points[2]}, {}, axis, rows};
                    for (const auto& [other, fields] : kept_) step.fields[other] = fields[block].template data<Real>();
                    step.fields[axis] = op.block().field().data<Real>();
                    return step;
                  });
}

double CellProblems::energy_error(double first_norm) const {
  // The cycle gets residuals in f32, whose rounding may hide the net one of an island that conducts well. The
  // rounding of the drop's source does so for good, since it stays in each residual.
  const double unseen =
      epsilon_of(Precision::f32) * solver_->norm() + epsilon_of(model_.field.precision()) / 2 * first_norm;
  return std::pow(solver_->error().energy, 2) + unseen * unseen / conductances_.least;
}

Outcome CellProblems::solve(int axis, bool keep) {
  const Grid& grid = model_.problem.grid;
  const double tolerance = model_.tolerance();
  write_drop(axis, 1);
  for (Block& block : model_.field.blocks()) block.fill(block.layout().box, 0);
  model_.field.wait_for_devices();
  const ClosedLevels levels(model_, 0);
  model_.iterations.timed([&] { solver_->restart(); });
  const double first_norm = solver_->norm();

  // Any field dissipates at least what the solution does, and that at least what one path through all nodes would. So a
  // field that dissipates less proves that no path goes round the axis.
  const double least = std::min(conductances_.least, model_.equation.weight[axis] * conductances_.medium.least) /
                       grid.domain.nodes() / 2;
  Coordinates found{};
  found[axis] = conductances_.medium.greatest * model_.equation.weight[axis] * grid.domain.nodes() /
                std::pow(static_cast<double>(grid.domain.points[axis]), 2);
  // Aiming lower spares most solves a second look at the dissipation, which costs about an iteration.
  double aim = found[axis] / 16;
  const auto error = [&](double dissipated) {
    return std::max(energy_error(first_norm) / std::max(dissipated, least),
                    model_.is_field_wanted ? solver_->error().field : 0);
  };
  const auto can_go_on = [&] { return solver_->state() == multigrid::PreconditionedSolver::State::falling; };
  const auto is_done = [&] {
    return (found[axis] < least && !model_.is_field_wanted) || error(found[axis]) <= tolerance;
  };
  do {
    model_.iterations.run([&] { return !(error(aim) <= tolerance) && can_go_on(); },
                          [&] {
                            if (progress_) progress_({model_.iterations.done(), solver_->norm() / first_norm, {}, {}});
                            solver_->iterate();
                          });
    found = dissipation(axis);
    aim = std::min(aim, found[axis] / 2);
  } while (!is_done() && can_go_on());

  Outcome outcome;
  outcome.method = "multigrid";
  const bool is_connected = !(found[axis] < least);
  outcome.error_estimate = is_connected || model_.is_field_wanted ? error(found[axis]) : 0;
  if (!is_done() || !std::isfinite(found[axis]) || (is_connected && solver_->hides_errors())) {
    outcome.shortfall = fmt::format(
        "the error's estimate stalled at {:.3g}, above the tolerance {:g}; lower the contrast of the conductivity{}, "
        "or raise the tolerance",
        *outcome.error_estimate, tolerance, model_.field.precision() == Precision::f64 ? "" : ", use f64");
  } else {
    for (int other = 0; other < grid.domain.dims; ++other) {
      if (other != axis && !tensor_[other][other]) continue;
      const double entry = found[other] / model_.unit * grid.size[axis] * grid.size[other] / grid.domain.nodes();
      tensor_[axis][other] = tensor_[other][axis] = is_connected && tensor_[other][other] != 0.0 ? entry : 0;
    }
  }
  if (keep && tensor_[axis][axis] > 0.0) {
    model_.field.placement().allocate(model_.field.group(), [&] {
      for (Block& block : model_.field.blocks()) kept_[axis].push_back(block.field().duplicate());
    });
  }
  if (model_.is_field_wanted) {
    levels.restore();
    if (!model_.has_insulators()) model_.shift_field(-statistics_of(model_).integral / grid.volume());
  }
  write_drop(axis, 0);
  return outcome;
}

}  // namespace exastep
