#include "analysis/statistics.hpp"

#include "analysis/surveys.hpp"

namespace exastep {
namespace {

FieldStatistics statistics_from(const Model& model, const Survey& survey, const Fluxes& fluxes) {
  const Communicator& group = model.field.group();
  const Findings<double>& found = survey.found;
  const Extremes<double>& range =
      group.any(found.conducting.least <= found.conducting.greatest) ? found.conducting : found.field;
  std::array sums{found.gross_residual, found.net_residual, found.weighted_residual};
  group.reduce_all(sums, Reduce::sum);
  std::array greatest{found.largest_residual, -range.least, range.greatest};
  group.reduce_all(greatest, Reduce::max);
  return {norm_of(found.residual, group),
          norm_of(found.magnitude, group) * epsilon_of(model.field.stored_precision()),
          greatest[0],
          sums[0],
          sums[1],
          sums[2],
          survey.sums[integral_sum].total(group) * model.problem.grid.cell_volume(),
          -greatest[1],
          greatest[2],
          fluxes};
}

}  // namespace

FieldStatistics statistics_with_fluxes(Model& model, bool compensated) {
  const Survey survey = survey_of(model, Goal::state, model.field.domain().box());
  return statistics_from(model, survey, fluxes_of(model, compensated, &survey.found));
}

FieldStatistics statistics_of(Model& model, const Fluxes& fluxes) {
  return statistics_from(model, survey_of(model, Goal::state, model.field.domain().box()), fluxes);
}

}  // namespace exastep
