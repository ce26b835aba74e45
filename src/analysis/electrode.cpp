#include "analysis/electrode.hpp"

#include <numeric>

#include "model/block_runs.hpp"

namespace exastep {

Problem Electrode::posed(Problem medium, int axis, double conductivity) {
  // In series with the first voxel's own half, this makes a whole one.
  medium.sides[std::size_t{2} * axis].transfer = Field(2 * conductivity / medium.grid.spacing(axis), medium.place);
  medium.source = Field([](const Box& box) { return Patch(box); }, medium.place);
  return medium;
}

Electrode::Electrode(Model& model, int axis) : model_(model), axis_(axis) {
  const Grid& grid = model.problem.grid;
  const Domain& domain = grid.domain;
  model.start();
  Components& components = model.components();
  std::array<double, 2> sums{};  // The area and the faces.
  const auto write_source = [&](const BlockRuns& runs, std::span<const Component> fragments, const Box& box) {
    const Patch resistance = runs.op().read(Coefficient::conductivity, domain.reach(box, 1));
    const std::vector<Index> numbers = runs.fragments_in(box);
    Patch source(box);
    for_each_node(box, [&](const Point& at) {
      const Index number = numbers[source.layout.index(at)];
      if (number < 0 || (fragments[number].sides >> 2 * axis & 1U) == 0) return;
      for (int side = 0; side < 2 * domain.dims; ++side) {
        const bool is_outer = domain.is_boundary(side) && at[side / 2] == domain.boundary_position(side);
        if (is_outer ? side == 2 * axis
                     : !std::isinf((&resistance[at])[offset_across(resistance.layout.stride.data(), side)]))
          continue;
        source[at] += model.unit / grid.spacing(side / 2);
        ++sums[1];
      }
      sums[0] += source[at] / model.unit;
    });
    runs.op().write(Coefficient::source, std::move(source));
  };
  model.field.group().agree([&] {
    for (std::size_t block = 0; block < components.blocks().size(); ++block) {
      const BlockRuns& runs = components.blocks()[block];
      for (const Box& box : patch_boxes(runs.op().owned())) write_source(runs, components.fragments_of(block), box);
    }
    model.field.wait_for_devices();
  });
  model.field.group().reduce_all(sums, Reduce::sum);
  std::tie(area_, faces_) = std::pair(sums[0], sums[1]);
}

double Electrode::tortuosity_factor(double porosity) const {
  const Grid& grid = model_.problem.grid;
  double dissipated = 0;
  model_.field.group().agree([&] {
    for (const BlockOperator& op : model_.operators) {
      for (const Box& box : slab_boxes(op.owned())) {
        const std::vector<double> source = op.read(Coefficient::source, box).values;
        dissipated += std::inner_product(source.begin(), source.end(), op.block().read(box).values.begin(), 0.0);
      }
    }
  });
  // The half voxel between each wetted face and its centre dissipates too.
  const double conductivity = model_.conductivity().greatest;
  dissipated = conductivity * model_.field.group().reduced(dissipated, Reduce::sum) / model_.unit + faces_ / 2;
  const double section = grid.domain.nodes() / grid.size[axis_];
  return 3 * porosity * dissipated / (area_ * area_) * section / (grid.size[axis_] + 2 * grid.spacing(axis_));
}

}  // namespace exastep
