// Two searches by bisection ask where a condition has a given outcome: one among the nodes, one everywhere.
#include "expr/missed_region.hpp"

#include <tuple>

namespace exastep {
namespace {

constexpr double finest_share = 0x1p-24;
/// A search that looks at more boxes than this has found nothing against the formula.
constexpr int most_boxes = 200'000;

class RegionSearch {
 public:
  RegionSearch(const Formula& formula, const Grid& grid, std::optional<int> side, double end)
      : formula_(formula), bounder_(formula), grid_(side ? grid.with_nodes_on(*side) : grid) {
    const Domain& domain = grid.domain;
    nodes_ = side ? domain.on_side(domain.box(), *side) : domain.box();
    whole_[time_variable] = {0, end};
    for (int axis = 0; axis < domain.dims; ++axis) {
      const bool is_flat = side && *side / 2 == axis;
      whole_[axis] = is_flat ? Interval(grid_.coordinate(axis, nodes_.lo[axis]))
                             : Interval(grid.origin[axis], grid.origin[axis] + grid.size[axis]);
      // The first point of a periodic axis stands for its end too.
      if (domain.periodic[axis] && !grid.cells) ++nodes_.hi[axis];
    }
  }

  std::optional<Coordinates> find(int term, bool outcome) {
    term_ = term;
    outcome_ = outcome;
    variables_ = formula_[term].variables;
    for (int below = term, above = 0; (above = formula_[below].parent) >= 0; below = above) {
      if (formula_[above].operation == Operation::choose) variables_ |= formula_[formula_[above].operands[0]].variables;
    }
    if (holds_at_a_node()) return std::nullopt;
    const std::optional<Region> place = find_anywhere();
    if (!place || is_harmless(*place)) return std::nullopt;
    return Coordinates{(*place)[0].lo, (*place)[1].lo, (*place)[2].lo};
  }

 private:
  [[nodiscard]] bool holds(bool surely) const {
    const Bounds& bounds = bounder_.of(term_);
    return (surely ? !bounds.may_be(!outcome_) : bounds.may_be(outcome_)) && bounder_.reaches(term_, surely);
  }

  /// The variable that the condition reads, and of whose whole range the region has the largest share.
  [[nodiscard]] std::optional<int> widest(const Region& region) const {
    std::optional<int> found;
    double largest = finest_share;
    for (int variable = 0; variable <= time_variable; ++variable) {
      if ((variables_ >> variable & 1U) == 0 || whole_[variable].is_point()) continue;
      const double share = region[variable].width() / whole_[variable].width();
      if (share > largest) std::tie(largest, found) = std::pair(share, variable);
    }
    return found;
  }

  bool holds_at_a_node() {
    std::vector<std::pair<Box, Interval>> pending{{nodes_, whole_[time_variable]}};
    for (int seen = 0; !pending.empty() && seen < most_boxes; ++seen) {
      const auto [box, span] = pending.back();
      pending.pop_back();
      Region region{0.0, 0.0, 0.0, span};
      for (int axis = 0; axis < grid_.domain.dims; ++axis)
        region[axis] = {grid_.coordinate(axis, box.lo[axis]), grid_.coordinate(axis, box.hi[axis] - 1)};
      bounder_.over(region);
      if (!holds(false)) continue;
      const std::optional<int> variable = widest(region);
      if (!variable || holds(true)) return true;
      if (*variable == time_variable) {
        pending.insert(pending.end(), {{box, {span.middle(), span.hi}}, {box, {span.lo, span.middle()}}});
      } else {
        pending.insert(pending.end(), {{share(box, *variable, 1, 2), span}, {share(box, *variable, 0, 2), span}});
      }
    }
    return !pending.empty();
  }

  /// Returns one point.
  std::optional<Region> find_anywhere() {
    // Two smooth functions are equal on a surface, which no bisection meets.
    const Term& term = formula_[term_];
    const bool is_surface = term.operation == (outcome_ ? Operation::equal : Operation::not_equal) &&
                            !formula_[term.operands[0]].has_steps && !formula_[term.operands[1]].has_steps;
    std::vector<Region> pending{whole_};
    for (int seen = 0; !pending.empty() && seen < most_boxes / 10; ++seen) {
      const Region region = pending.back();
      pending.pop_back();
      bounder_.over(region);
      if (!holds(false)) continue;
      const std::optional<int> variable = widest(region);
      Region centre = region;
      for (Interval& range : centre) range = range.middle();
      if (holds(true) || (!variable && is_surface && bounder_.reaches(term_, true))) return centre;
      if (!variable) continue;
      const Interval range = region[*variable];
      for (const Interval half : {Interval(range.middle(), range.hi), Interval(range.lo, range.middle())})
        pending.emplace_back(region)[*variable] = half;
    }
    return std::nullopt;
  }

  /// Whether the condition only keeps the other branch of a `?:` from a singular point, or hardly changes the value.
  bool is_harmless(const Region& place) {
    int test = term_;
    while (formula_[test].parent >= 0 && formula_[formula_[test].parent].is_condition) test = formula_[test].parent;
    if (formula_[test].parent < 0) return false;
    const Term& choice = formula_[formula_[test].parent];
    if (choice.operation != Operation::choose || choice.operands[0] != test) return false;
    const int taken = choice.operands[outcome_ ? 1 : 2];
    const int other = choice.operands[outcome_ ? 2 : 1];
    bounder_.over(place);
    const double difference = (bounder_.of(taken).value - bounder_.of(other).value).magnitude();
    bounder_.over(whole_);
    const double spread = bounder_.of(other).value.width();
    if (std::isfinite(spread) && difference <= 0.01 * spread) return true;
    Region around = place;
    for (int axis = 0; axis < grid_.domain.dims; ++axis)
      around[axis] = around[axis] + Interval(-grid_.spacing(axis), grid_.spacing(axis));
    bounder_.over(around);
    return std::isinf(bounder_.of(other).value.magnitude());
  }

  const Formula& formula_;
  Bounder bounder_;
  Grid grid_;
  Box nodes_;
  Region whole_;
  int term_ = 0;
  bool outcome_ = true;
  unsigned variables_ = 0;  ///< Those of the condition, and of the conditions that lead to it.
};

}  // namespace

std::optional<Coordinates> find_missed_region(const Formula& formula, const Grid& grid, std::optional<int> side,
                                              double end) {
  RegionSearch search(formula, grid, side, end);
  for (int i = 0; i < std::ssize(formula); ++i) {
    const Term& term = formula[i];
    if (!term.is_condition || (term.variables & in_space) == 0) continue;
    // Each side of || is a region. A side of && is not, and neither is what a part of a condition leaves over.
    const bool is_part = term.parent >= 0 && formula[term.parent].is_condition;
    if (is_part && formula[term.parent].operation != Operation::either) continue;
    if (const auto place = search.find(i, true)) return place;
    if (const auto place = is_part ? std::nullopt : search.find(i, false)) return place;
  }
  return std::nullopt;
}

}  // namespace exastep
