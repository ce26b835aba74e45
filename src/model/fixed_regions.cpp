#include "model/fixed_regions.hpp"

#include "equation/field_checks.hpp"
#include "expr/bounds.hpp"

namespace exastep {
namespace {

bool is_zero_throughout(const Formula& formula, const Grid& grid, const Box& box) {
  Region region;
  for (int axis = 0; axis < grid.domain.dims; ++axis) {
    // The interpreter may round a function in another way than the bounds do.
    const double margin = grid.spacing(axis) / 1024;
    region[axis] = {grid.coordinate(axis, box.lo[axis]) - margin, grid.coordinate(axis, box.hi[axis] - 1) + margin};
  }
  Bounder bounder(formula);
  return bounder.over(region).value == 0.0 && bounder.is_finite();
}

/// Takes from each end of each axis as many nodes as surely lie outside the region.
Box narrowed(const Field& where, const Grid& grid, Box box) {
  const Formula* formula = where.formula();
  if (formula == nullptr) return box;
  if (is_zero_throughout(*formula, grid, box)) return {};
  for (int side = 0; side < 2 * grid.domain.dims; ++side) {
    const int axis = side / 2;
    for (Index step = box.extent(axis) / 2; step > 0; step = std::min(step / 2, box.extent(axis))) {
      const Index cut = side % 2 == 0 ? box.lo[axis] + step : box.hi[axis] - step;
      const std::array halves{box.with(axis, box.lo[axis], cut), box.with(axis, cut, box.hi[axis])};
      if (is_zero_throughout(*formula, grid, halves[side % 2])) box = halves[1 - side % 2];
    }
  }
  return box;
}

}  // namespace

void for_each_fixed(const Problem& problem, const Box& box,
                    const std::function<void(std::size_t, const Point&)>& visit) {
  for (std::size_t region = 0; region < problem.fixed.size(); ++region) {
    const Field& where = problem.fixed[region].where;
    const Box near = narrowed(where, problem.grid, box);
    if (near.empty()) continue;
    const Patch inside = sample_checked(problem.grid, where, near, Sign::any);
    const double* value = inside.values.data();
    for_each_node(near, [&](const Point& at) {
      if (*value++ != 0) visit(region, at);
    });
  }
}

}  // namespace exastep
