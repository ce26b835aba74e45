#include "app/problem/grid_keys.hpp"

#include <fmt/format.h>

#include "app/problem/voxel_spacing.hpp"
#include "base/text.hpp"

namespace exastep {
namespace {

Section grid_table(const Entry& entry) { return entry.table({"points", "size", "origin", "cells", "spacing"}); }

std::optional<Entry> grid_key(const Section& root, const std::string& key) {
  const std::optional<Entry> grid = root.find("grid");
  return grid ? grid_table(*grid).find(key) : std::nullopt;
}

void take_cells_from(const FieldArray& from, Problem& problem) {
  const Shape& shape = from.array->shape();
  if ((shape.size() != 2 && shape.size() != 3) || std::ranges::min(shape) < 1) {
    from.place.refuse(
        fmt::format("{} has shape {}, which is no grid's; give an array of shape (ny, nx) or (nz, ny, nx)", from.name,
                    shape_text(shape)));
  }
  problem.grid.cells = true;
  problem.grid.domain.dims = static_cast<int>(shape.size());
  std::ranges::reverse_copy(shape, problem.grid.domain.points.begin());
  problem.grid_place = from.place;
}

Coordinates spacing_of(const Entry& entry, const std::vector<FieldArray>& arrays, const Domain& domain) {
  if (entry.node().is_string() && lower_case(entry.text()) == "file")
    return voxel_spacing(arrays, domain, entry.place());
  if (!entry.node().is_array()) entry.refuse("give a length for each axis, such as [0.5, 0.5], or \"file\"");
  Coordinates spacing{1, 1, 1};
  for (int axis = 0; axis < domain.dims; ++axis)
    spacing[axis] = one_per_axis(entry, domain.dims)[axis].positive_number();
  return spacing;
}

}  // namespace

std::vector<Entry> one_per_axis(const Entry& list, int dims) {
  std::vector<Entry> items = list.items();
  if (std::ssize(items) != dims)
    list.refuse(fmt::format("this has {} numbers; give {}, one for each axis of the grid", items.size(), dims));
  return items;
}

void read_grid_counts(const Section& root, const std::vector<FieldArray>& arrays, Problem& problem) {
  const auto cells = grid_key(root, "cells");
  const bool has_points = grid_key(root, "points").has_value();
  if (cells && has_points) cells->refuse("the grid has points too; keep one of the two");
  if (!cells && !has_points && !arrays.empty()) {
    take_cells_from(arrays[0], problem);
    return;
  }
  const Section table = grid_table(root.require("grid", "[grid] with points = [nx, ny]"));
  const Entry points = cells ? *cells : table.require("points", "points = [nx, ny] or cells = [nx, ny]");
  const std::vector<Entry> counts = points.items();
  if (counts.size() != 2 && counts.size() != 3) points.refuse("give [nx, ny] or [nx, ny, nz]; a line is [nx, 1]");
  Domain& domain = problem.grid.domain;
  domain.dims = static_cast<int>(counts.size());
  for (int axis = 0; axis < domain.dims; ++axis) domain.points[axis] = counts[axis].count(1);
  problem.grid.cells = cells.has_value();
  problem.grid_place = points.place();
}

void read_grid_extent(const Section& root, const std::vector<FieldArray>& arrays, Grid& grid) {
  constexpr double least_spacing = 1e-60;
  const int dims = grid.domain.dims;
  const auto size = grid_key(root, "size");
  const auto spacing = grid_key(root, "spacing");
  const auto origin = grid_key(root, "origin");
  if (size && spacing) spacing->refuse("the grid has a size too; keep one of the two");
  Coordinates lengths{};
  if (!size) lengths = spacing ? spacing_of(*spacing, arrays, grid.domain) : voxel_proportions(arrays, grid.domain);
  for (int axis = 0; axis < dims; ++axis) {
    grid.size[axis] = size ? one_per_axis(*size, dims)[axis].positive_number()
                           : lengths[axis] * static_cast<double>(grid.intervals(axis));
    if (origin) grid.origin[axis] = (origin->node().is_array() ? one_per_axis(*origin, dims)[axis] : *origin).number();
    if (grid.spacing(axis) >= least_spacing && grid.spacing(axis) <= 1 / least_spacing) continue;
    const std::optional<Entry>& given = size ? size : spacing;
    (given ? given->place() : arrays[0].place)
        .refuse(fmt::format("the spacing {:g} is outside 1e-60 to 1e60; choose other units", grid.spacing(axis)));
  }
}

}  // namespace exastep
