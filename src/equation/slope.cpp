#include "equation/slope.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "expr/bounds.hpp"
#include "expr/switches.hpp"

namespace exastep {

double just_before(double end, double start) { return std::max(start, end * (1 - 2 * time_blur)); }

double slope_of(const Field& field, const Grid& grid, const Point& at, double time) {
  if (!field.changes()) return 0;
  const double before = just_before(time, 0);
  if (const Formula* formula = field.formula()) {
    const Region region{grid.coordinate(0, at[0]), grid.coordinate(1, at[1]), grid.coordinate(2, at[2]), before};
    const double slope = Bounder(*formula).over(region).slope.middle();
    return std::isfinite(slope) ? slope : 0;
  }
  const std::vector<double>& rows = field.time_dependence()->kinks;
  const auto next = std::ranges::upper_bound(rows, before);
  if (next == rows.begin() || next == rows.end()) return 0;
  const double first = *std::prev(next);
  const double middle = std::midpoint(first, *next);
  return (field.sample(box_at(at), middle)[at] - field.sample(box_at(at), first)[at]) / (middle - first);
}

}  // namespace exastep
