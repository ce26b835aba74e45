#pragma once

#include "time/planning/product_survey.hpp"

namespace exastep {

/// What a field does from one time to just before another. The figures are means over its nodes.
struct SpanBounds {
  double from = 0;
  double to = 0;
  std::vector<Quadratic> signals;  ///< Through samples at the start, the middle and the end.
  double size = 0;                 ///< Of those samples.
  double swing = 0;                ///< From their least to their greatest.
  double bend = 0;                 ///< A bound on the distance from a straight line in time, by the slope.
  double deviation = 0;            ///< The same, or the bound of the values if that is less.

  /// Whether the slope has no bound, as at a jump.
  [[nodiscard]] bool is_rough() const { return !std::isfinite(bend); }
};

/// A field that changes in time, and the nodes at which it is used.
class Datum {
 public:
  /// `where`, if given, narrows `nodes`. With `log_unit`, the values are log(1 + value / log_unit).
  Datum(const Communicator& group, const Field& field, const Grid& grid, const Box& nodes, const Field* where,
        std::optional<double> log_unit);

  /// The times from 0 to `end`, both included, at which all nodes may jump or have a kink.
  [[nodiscard]] std::vector<double> breaks(double start, double end) const;
  /// Collective. Values whose size is sure to be at most `negligible` count as 0.
  [[nodiscard]] SpanBounds survey(double from, double to, double negligible) const;

 private:
  [[nodiscard]] std::vector<Box> active_parts(const Box& box, const Interval& span, double negligible) const;
  [[nodiscard]] Bounds scaled(const Bounds& bounds) const;
  [[nodiscard]] SpanSums sums_of_box(const Box& box, const Interval& span) const;
  void add_bounds(const Box& box, const Interval& span, SpanSums& sums) const;
  /// Collective.
  [[nodiscard]] SpanSums sums_of_nodes(const Interval& span, double negligible) const;

  Communicator group_;  ///< This rank alone, if all nodes have one value.
  const Field& field_;
  Grid grid_;
  std::optional<double> log_unit_;
  Box all_;
  std::vector<Product> products_;  ///< If there are any, they stand for the nodes.
  std::vector<Box> boxes_;         ///< This rank's share. How the nodes are cut up does not depend on the ranks.
  double nodes_ = 0;
  int signals_;
};

}  // namespace exastep
