#include "analysis/electrode.hpp"

#include "analysis/row_sums.hpp"
#include "model/load.hpp"

namespace exastep {

Problem Electrode::posed(Problem medium, int axis, double conductivity) {
  // In series with the first voxel's own half, this makes a whole one.
  medium.sides[std::size_t{2} * axis].transfer = Field(2 * conductivity / medium.grid.spacing(axis), medium.place);
  medium.source = blank_source(medium.place);
  return medium;
}

Electrode::Electrode(Model& model, int axis) : model_(model), axis_(axis) {
  const Grid& grid = model.problem.grid;
  model.start();
  Components& components = model.components();
  DeviceVector<unsigned char> on_device;
  const auto sums = sum_rows(model, [&]<class Real>(std::size_t block, BlockOperator& op, const BlockNodes<Real>& nodes,
                                                    RowSums* rows) {
    std::vector<unsigned char> is_wetted;
    for (const Component& fragment : components.fragments_of(block))
      is_wetted.push_back(fragment.sides >> 2 * axis & 1U);
    on_device = {op.block().device(), is_wetted};
    return WetWalls<Real>{nodes,
                          components.blocks()[block].runs(),
                          on_device.data(),
                          2 * axis,
                          {model.unit / grid.spacing(0), model.unit / grid.spacing(1), model.unit / grid.spacing(2)},
                          op.array(Coefficient::source).data<Real>(),
                          rows};
  });
  area_ = sums[0] / model.unit;
  faces_ = sums[1];
}

double Electrode::tortuosity_factor(double porosity) const {
  const Grid& grid = model_.problem.grid;
  const auto sums = sum_rows(
      model_, []<class Real>(std::size_t /*block*/, BlockOperator& op, const BlockNodes<Real>& nodes, RowSums* rows) {
        return WeighSource<Real>{nodes, rows_of(op.owned()), op.block().field().data<Real>(), rows};
      });
  // The half voxel between each wetted face and its centre dissipates too.
  const double conductivity = model_.conductivity().greatest;
  const double dissipated = conductivity * sums[0] / model_.unit + faces_ / 2;
  const double section = grid.domain.nodes() / grid.size[axis_];
  return 3 * porosity * dissipated / (area_ * area_) * section / (grid.size[axis_] + 2 * grid.spacing(axis_));
}

}  // namespace exastep
