#include "equation/grid_formula.hpp"

#include "expr/interpreter.hpp"

namespace exastep {
namespace {

/// Past a boundary, it is that of the last node.
double coordinate_of(const Grid& grid, int axis, Index position) {
  return grid.coordinate(axis, std::clamp<Index>(grid.domain.wrapped(axis, position), 0, grid.domain.points[axis] - 1));
}

bool is_in_space_and_time(const Formula& formula) {
  return (formula.back().variables & in_time) != 0 && (formula.back().variables & in_space) != 0;
}

}  // namespace

Region region_of(const Grid& grid, const Box& box, const Interval& span) {
  Region region{0.0, 0.0, 0.0, span};
  for (int axis = 0; axis < 3; ++axis) {
    const Index count = grid.domain.points[axis];
    const bool wraps =
        grid.domain.periodic[axis] && floor_divide(box.lo[axis], count) != floor_divide(box.hi[axis] - 1, count);
    region[axis] = hull(coordinate_of(grid, axis, wraps ? 0 : box.lo[axis]),
                        coordinate_of(grid, axis, wraps ? count - 1 : box.hi[axis] - 1));
  }
  return region;
}

GridFormula::GridFormula(const Formula& formula, const Grid& grid)
    : grid(grid),
      whole(is_in_space_and_time(formula) ? quickened(formula, region_of(grid, grid.domain.box(), {0, HUGE_VAL}))
                                          : formula),
      parts(hoisted(whole)) {}

std::optional<GridFormula::Scaled> GridFormula::scaled_along(int axis) const {
  const Formula& rest = parts.rest;
  if (parts.lines.size() > 3) return {};
  Scaled scaled;
  for (const Term& term : rest) {
    if (term.operation == Operation::multiply) continue;
    if (term.operation != Operation::parameter) return {};
    const Line* line = &parts.lines[term.index];
    if ((term.variables >> axis & 1U) == 0) {
      scaled.across.push_back(line);
    } else if (std::exchange(scaled.along, line) != nullptr || (term.parent >= 0 && rest[term.parent].parent >= 0)) {
      return {};
    }
  }
  return scaled.across.size() <= 2 ? std::optional(scaled) : std::nullopt;
}

Support GridFormula::support(const Box& box, const Interval& span) const {
  constexpr Index least_nodes = 1 << 13;
  // Bounds do not tell the sign of a zero, which counts in the digest of data that does not change.
  const bool may_search = is_in_space_and_time(whole);
  Box inside = box;
  std::optional<double> outside;
  if (may_search && box.cells() >= least_nodes && !scaled_along(0)) {
    Bounder bounder(whole);
    const auto is_constant = [&](const Box& part) {
      const Interval value = bounder.over(region_of(grid, part, span)).value;
      if (!value.is_point() || value.lo != outside.value_or(value.lo) || !bounder.is_finite()) return false;
      outside = value.lo;
      return true;
    };
    if (is_constant(box)) inside = {};
    for (int side = 0; side < 2 * grid.domain.dims && !inside.empty(); ++side) {
      const int axis = side / 2;
      for (Index step = inside.extent(axis) / 2; step > 0; step /= 2) {
        const bool is_low = side % 2 == 0;
        const Index cut = is_low ? inside.lo[axis] + step : inside.hi[axis] - step;
        const Box low = inside.with(axis, inside.lo[axis], cut);
        const Box high = inside.with(axis, cut, inside.hi[axis]);
        if (is_constant(is_low ? low : high)) inside = is_low ? high : low;
      }
    }
  }
  return {{inside.lo[0], inside.lo[1], inside.lo[2]}, {inside.hi[0], inside.hi[1], inside.hi[2]}, outside.value_or(0)};
}

Patch GridFormula::sample(const Box& box, double time) const {
  if ((whole.back().variables & in_space) == 0) return Patch(box, evaluate_at(whole, {0, 0, 0, time}));
  const Support varying = support(box, time);
  Patch patch(box, varying.outside);
  const Box nodes{std::to_array(varying.lo), std::to_array(varying.hi)};
  if (nodes.empty()) return patch;
  // On a side across x, the rows along y lie in one piece.
  const int axis = box.extent(0) == 1 ? 1 : 0;
  const LineTable lines(*this, nodes, axis);
  std::vector<double> table(lines.size());
  lines.fill(time, table.data());
  const Box firsts = nodes.with(axis, nodes.lo[axis], nodes.lo[axis] + 1);
  const auto sample_row = [&](Index number) {
    const Point at{firsts.lo[0], firsts.lo[1] + number % firsts.extent(1), firsts.lo[2] + number / firsts.extent(1)};
    const std::span<double> values(&patch[at], nodes.extent(axis));
    const auto [row, times] = lines.row(table.data(), varying, at, values);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = row[i] * times;
  };
  // Even a parallel region with one thread takes as long as a few nodes.
  if (nodes.cells() <= 4096) {
    for (Index number = 0; number < firsts.cells(); ++number) sample_row(number);
    return patch;
  }
#pragma omp parallel for schedule(static)
  for (Index number = 0; number < firsts.cells(); ++number) sample_row(number);
  return patch;
}

LineTable::LineTable(const GridFormula& formula, const Box& box, int row_axis)
    : parts_(formula.parts), box_(box), row_axis_(row_axis), scaled_(formula.scaled_along(row_axis)) {
  for (int axis = 0; axis < 3; ++axis) {
    coordinates_[axis].resize(box.extent(axis));
    for (Index i = 0; i < box.extent(axis); ++i)
      coordinates_[axis][i] = coordinate_of(formula.grid, axis, box.lo[axis] + i);
    origins_[axis] = size_ - box.lo[axis];
    size_ += box.extent(axis) * std::ranges::count(parts_.lines, axis, &Line::axis);
  }
}

void LineTable::fill(double time, double* table, bool again) const {
  for (const Line& line : parts_.lines) {
    if (again && (line.formula.back().variables & in_time) == 0) continue;
    const std::span<const double> along = coordinates_[line.axis];
    evaluate_row(line.formula, {along, along, along, {&time, 1}}, {table + index_of(line, box_.lo), along.size()});
  }
}

ScaledRow LineTable::row(const double* table, const Support& support, const Point& at, std::span<double> room) const {
  if (scaled_) {
    double times = 1;
    for (const Line* line : scaled_->across) times *= table[index_of(*line, at)];
    if (scaled_->along != nullptr) return {table + index_of(*scaled_->along, at), times};
    std::ranges::fill(room, 1);
    return {room.data(), times};
  }
  const Box whole = box_at(at).with(row_axis_, at[row_axis_], at[row_axis_] + std::ssize(room));
  const Box nodes = intersect(whole, {std::to_array(support.lo), std::to_array(support.hi)});
  if (nodes != whole) std::ranges::fill(room, nodes.empty() ? 1 : support.outside);
  if (nodes.empty()) return {room.data(), support.outside};
  thread_local std::vector<const double*> leaves;
  leaves.clear();
  for (const Line& line : parts_.lines) leaves.push_back(table + index_of(line, nodes.lo));
  evaluate_rest(parts_.rest, leaves, row_axis_, room.subspan(nodes.lo[row_axis_] - at[row_axis_], nodes.cells()));
  return {room.data()};
}

}  // namespace exastep
