#pragma once

#include "equation/operator.hpp"
#include "expr/separation.hpp"
#include "grid/grid.hpp"
#include "grid/patch.hpp"

namespace exastep {

/// The coordinates of a box's nodes, and a span of time. Nodes past a periodic side have their originals'.
Region region_of(const Grid& grid, const Box& box, const Interval& span);

/// A formula, made ready for many nodes. One in space and time is `quickened`; any other keeps its bits.
struct GridFormula {
  GridFormula(const Formula& formula, const Grid& grid);

  [[nodiscard]] Patch sample(const Box& box, double time) const;
  /// Of the nodes in `box`, throughout that span. Small boxes and products are not worth the search, and get all of it.
  [[nodiscard]] Support support(const Box& box, const Interval& span) const;

  /// A row's values are those of one line, or 1, times two numbers at most.
  struct Scaled {
    const Line* along = nullptr;
    std::vector<const Line*> across;
  };
  /// Empty if rows along that axis are not of this form.
  [[nodiscard]] std::optional<Scaled> scaled_along(int axis) const;

  Grid grid;
  Formula whole;
  Hoisted parts;
};

/// values[i] * times, for each node of a row.
struct ScaledRow {
  const double* values = nullptr;
  double times = 1;
};

/// Lays out the values of a formula's lines at one time in a table, and works out rows of nodes from it.
class LineTable {
 public:
  /// For rows of `box` along that axis. The box may reach past the sides. The formula must outlive it.
  LineTable(const GridFormula& formula, const Box& box, int row_axis);

  [[nodiscard]] Index size() const { return size_; }
  /// The lines along an axis lie `pitch` apart, and the first would have position 0 at `origin`.
  [[nodiscard]] Index origin(int axis) const { return origins_[axis]; }
  [[nodiscard]] Index pitch(int axis) const { return std::ssize(coordinates_[axis]); }

  /// With `again`, it leaves the lines that do not depend on the time as they are.
  void fill(double time, double* table, bool again = false) const;
  /// The row from `at` on, which it writes to `room` if it must. Threads may call this at once.
  [[nodiscard]] ScaledRow row(const double* table, const Support& support, const Point& at,
                              std::span<double> room) const;
  /// Of the table that follows the support in a sheet.
  template <class Real>
  [[nodiscard]] ScaledRow row(const Sheet<Real>& sheet, const Point& at, std::span<double> room) const {
    return row(reinterpret_cast<const double*>(sheet.support + 1), *sheet.support, at, room);
  }

 private:
  [[nodiscard]] Index index_of(const Line& line, const Point& at) const {
    return origins_[line.axis] + line.number * pitch(line.axis) + at[line.axis];
  }

  const Hoisted& parts_;
  Box box_;
  int row_axis_;
  std::optional<GridFormula::Scaled> scaled_;
  std::array<std::vector<double>, 3> coordinates_;
  Point origins_{};
  Index size_ = 0;
};

}  // namespace exastep
