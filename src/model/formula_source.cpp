#include "model/formula_source.hpp"

#include "equation/slot_expression.hpp"

namespace exastep {

bool load_formula_source(const Model& model, BlockOperator& op) {
  // The host samples fewer in less time than a GPU may need to compile the formula.
  constexpr double least_nodes = 1 << 20;
  const Field& source = model.problem.source;
  const Domain& domain = model.field.domain();
  if (source.formula() == nullptr || source.changes() || domain.nodes() < least_nodes) return false;
  Equation alone;
  alone.expression = std::make_shared<SlotExpression>(source, model.problem.grid, model.unit);
  const Box nodes = domain.away_from_boundaries(op.block().layout().box, 0);
  if (!alone.expression->doubtful(nodes, 0.0, model.field.precision()).empty()) return false;

  Sheets sheets(op.block(), model.field.stored_precision(), alone, {});
  sheets.allocate(1);
  sheets.write_expression(0, 0, alone.expression->formula.support(nodes, 0.0));
  sheets.send(1);
  SweepSetup setup{{domain, op.owned(), op.block().layout()}, {}, {}, {}, model.field.stored_precision()};
  with_real(setup.precision, [&]<class Real>(Real) {
    auto& own = setup.op.emplace<Operator<Real>>();
    own.origin = setup.geometry.layout.origin;
    std::ranges::copy(setup.geometry.layout.stride, std::begin(own.stride));
  });
  sheets.lend(setup);
  Device& device = op.block().device();
  device.store_source(setup, nodes, op.array(Coefficient::source).data());
  device.queue(Lane::main).wait();
  return true;
}

}  // namespace exastep
