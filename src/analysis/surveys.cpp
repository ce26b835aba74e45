#include "analysis/surveys.hpp"

#include "base/phase.hpp"

namespace exastep {
namespace {

/// Surveys run no generated code, so this gives them a source with an expression as a stored one, slab by slab.
void survey_with_source(BlockOperator& op, SurveySetup block, Goal goal, const Box& nodes, Survey& total) {
  Device& device = op.block().device();
  const Layout& layout = op.block().layout();
  block.setup.signature.slots[Coefficient::source] = SlotKind::stored;
  constexpr Index slab_nodes = Index{1} << 22;
  for (const Box& slab : slabs_of(nodes, slab_nodes)) {
    const Index first = layout.index(slab.lo);
    const Index count = layout.index({slab.hi[0], slab.hi[1] - 1, slab.hi[2] - 1}) - first;
    const Memory memory = device.allocate(count * Index{sizeof(double)});
    const auto lend = [&]<class Real>(Operator<Real>& own) {
      Real* values = as<Real>(memory) - first;
      own.slots[Coefficient::source].values = values;
      device.store_source(block.setup, slab, reinterpret_cast<std::byte*>(values));
    };
    std::visit(lend, block.setup.op);
    device.array_work()->survey(block, goal, slab, total);
  }
}

}  // namespace

Survey survey_of(Model& model, Goal goal, const Box& nodes, double digit) {
  const Phase phase(goal == Goal::state ? "survey" : "inspect");
  Survey total;
  for (BlockOperator& op : model.operators) {
    SurveySetup block = op.survey_setup();
    for (int side = 0; side < max_sides; ++side) block.value_sides |= model.problem.sides[side].value ? 1U << side : 0;
    block.digit = digit;
    const Box own = intersect(op.owned(), nodes);
    // No other goal asks for a source that changes in time.
    if (goal == Goal::loss && model.equation.signature.slots[Coefficient::source] == SlotKind::expression) {
      survey_with_source(op, block, goal, own, total);
    } else {
      op.block().device().array_work()->survey(block, goal, own, total);
    }
  }
  model.field.stop_if_wanted();
  return total;
}

double norm_of(const Squares<double>& squares, const Communicator& group) {
  constexpr double scale = Squares<double>::scale;
  const double own = std::hypot(std::sqrt(squares.huge) * scale,
                                std::hypot(std::sqrt(squares.plain), std::sqrt(squares.tiny) / scale));
  if (group.any(!std::isfinite(own))) return HUGE_VAL;
  const double largest = group.reduced(own, Reduce::max);
  return largest == 0 ? 0 : largest * std::sqrt(group.reduced((own / largest) * (own / largest), Reduce::sum));
}

}  // namespace exastep
