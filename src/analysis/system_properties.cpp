#include "analysis/system_properties.hpp"

#include "analysis/surveys.hpp"

namespace exastep {

SystemProperties properties_of(Model& model) {
  const auto [found, sums] = survey_of(model, Goal::start, model.field.domain().box());
  const Communicator& group = model.field.group();
  std::array greatest{found.any_dirichlet, found.any_sink, found.any_insulator, -found.field.least,
                      found.field.greatest};
  group.reduce_all(greatest, Reduce::max);
  return {norm_of(found.right_hand_side, group),
          norm_of(found.residual, group),
          sums[net_source_sum].total(group),
          sums[gross_source_sum].total(group),
          greatest[0] > 0,
          greatest[1] > 0,
          greatest[2] > 0,
          -greatest[3],
          greatest[4]};
}

StepLimits step_limits(Model& model, const Box& nodes) {
  const Findings<double> found = survey_of(model, Goal::limits, nodes).found;
  std::array rates{found.stable_rate, found.monotone_rate};
  model.field.group().reduce_all(rates, Reduce::max);
  const double time_unit = model.unit * uniform_property(model.problem.capacity);
  return {time_unit / rates[0], time_unit / rates[1]};
}

}  // namespace exastep
