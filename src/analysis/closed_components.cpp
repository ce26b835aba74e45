#include "analysis/closed_components.hpp"

#include <fmt/format.h>

#include "analysis/closed_runs.hpp"
#include "equation/field_checks.hpp"

namespace exastep {
namespace {

bool can_shift_sources(const Model& model) {
  return model.equation.signature.varies(Coefficient::source) && !is_half(model.field.stored_precision());
}

/// A smaller share of a component's sources and fluxes leaves a residual that is below the tolerance, or is rounding.
/// A larger one can be taken off the source only if each node has its own.
double harmless_imbalance(const Model& model) {
  if (can_shift_sources(model)) return most_imbalance(model);
  return std::max({model.problem.tolerance.value_or(0), 1e-9, 4 * epsilon_of(model.field.precision())});
}

/// Keeps the first in storage order of the components that have no steady state, so that any split names the same.
/// A component's sum is its net source, and its weight the same without the signs.
class FirstUnbalanced {
 public:
  explicit FirstUnbalanced(const Model& model) : model_(model), harmless_(harmless_imbalance(model)) {}

  void consider(const Component& component, bool conducts) {
    if (component.drains || std::abs(component.sum) <= harmless_ * component.weight) return;
    const Index place = Layout::dense(model_.field.domain().box()).index(component.node);
    if (place < place_) std::tie(place_, part_, conducts_) = std::tuple(place, component, conducts);
  }

  /// Collective.
  void refuse_if_any() const {
    const Communicator& group = model_.field.group();
    const Index first = group.reduced(place_, Reduce::min);
    group.agree([&] {
      if (first != none && first == place_) refuse();
    });
  }

 private:
  static constexpr Index none = std::numeric_limits<Index>::max();

  [[noreturn]] void refuse() const {
    const Problem& problem = model_.problem;
    const char* what = conducts_ ? "conductivity 0 cuts off the part around" : "conductivity 0 cuts off the node at";
    problem.conductivity.place().refuse(fmt::format(
        "{} {} from all that has a value or a transfer, and its net inflow is {:g}, so there is no steady "
        "state; make the source and the flux 0 there, or add a [time] table",
        what, position_text(problem.grid, part_.node), part_.sum * problem.grid.cell_volume() / model_.unit));
  }

  const Model& model_;
  double harmless_;
  Index place_ = none;
  Component part_;
  bool conducts_ = false;
};

/// Each component has its net source as its sum.
void shift_sources(Model& model, const ClosedRuns& closed, const std::vector<Component>& components) {
  std::vector<double> amounts;
  amounts.reserve(components.size());
  for (const Component& component : components)
    amounts.push_back(component.drains ? 0 : -component.sum / component.volume);
  closed.shift([](BlockOperator& op) -> DeviceArray& { return op.array(Coefficient::source); }, amounts);
  std::vector<std::byte*> arrays;
  for (BlockOperator& op : model.operators) arrays.push_back(op.array(Coefficient::source).data());
  model.field.exchange_halos(arrays);
}

}  // namespace

double most_imbalance(const Model& model) {
  if (model.balances_any_source) return 2;
  // A smooth source leaves an error of the order of the spacing squared. An obstacle's staircase leaves one of the
  // spacing.
  const Domain& domain = model.field.domain();
  const double across = std::pow(domain.nodes(), 1.0 / domain.dims);
  const double of_sampling = model.has_insulators() ? std::clamp(1 / across, 1e-3, 2e-2) : 1e-3;
  // The divergence that a flow code passes may be all rounding, whose random terms cancel down to their number's root.
  const double of_noise = model.problem.source.is_placed() ? std::min(0.5, 8 / std::sqrt(domain.nodes())) : 0;
  return std::max(of_sampling, of_noise);
}

double balance_closed_components(Model& model) {
  const Problem& problem = model.problem;
  const bool has_source = problem.source.constant() != 0.0;
  if (!model.has_insulators() || !(has_source || std::ranges::any_of(problem.sides, &Side::has_flux))) return 0;

  FirstUnbalanced unbalanced(model);
  model.field.group().agree([&] {
    for (BlockOperator& op : model.operators) op.start();
  });
  const ClosedRuns& closed = closed_runs_of(model);
  for (const Component& node : closed.first_stranded()) unbalanced.consider(node, false);
  const std::vector<Component> components = closed.sum({Balance::Kind::sources, 0});
  double greatest = 0;
  for (const Component& component : components) {
    unbalanced.consider(component, true);
    if (component.weight > 0) greatest = std::max(greatest, std::abs(component.sum) / component.weight);
  }
  unbalanced.refuse_if_any();
  greatest = model.field.group().reduced(greatest, Reduce::max);
  if (greatest > 0 && can_shift_sources(model)) shift_sources(model, closed, components);
  return greatest;
}

ClosedLevels::ClosedLevels(Model& model, double typical) : model_(model), typical_(typical) {
  if (!model.has_insulators()) return;
  const ClosedRuns& closed = closed_runs_of(model);
  if (!closed.any()) return;
  closed_ = &closed;
  noted_ = closed.sum({Balance::Kind::level, typical});
}

void ClosedLevels::restore() const {
  if (closed_ == nullptr) return;
  std::vector<double> amounts;
  for (const Component& now : closed_->sum({Balance::Kind::level, typical_}))
    amounts.push_back(now.weight > 0 ? (noted_[amounts.size()].sum - now.sum) / now.weight : 0);
  closed_->shift([](BlockOperator& op) -> DeviceArray& { return op.block().field(); }, amounts);
  model_.field.exchange_halos();
}

}  // namespace exastep
