#include "time/planning/datum.hpp"

#include "base/splitmix.hpp"
#include "base/threads.hpp"
#include "equation/field_checks.hpp"
#include "equation/grid_formula.hpp"
#include "expr/switches.hpp"
#include "mpi/exact_sum.hpp"

namespace exastep {
namespace {

/// SplitMix64 of a node. Its low bits are the signs.
std::uint64_t random_bits(const Point& at) {
  std::uint64_t bits = 0;
  for (const Index position : at) bits = mixed(bits + state_at(position));
  return bits;
}

void add_runs(const Patch& inside, std::vector<Box>& runs) {
  for_each_node(inside.box(), [&](const Point& at) {
    if (inside[at] == 0) return;
    const bool goes_on = at[0] > inside.box().lo[0] && inside[{at[0] - 1, at[1], at[2]}] != 0;
    if (goes_on) {
      ++runs.back().hi[0];
    } else {
      runs.push_back(box_at(at));
    }
  });
}

void widen(double& bend, double& deviation, const Bounds& bounds, const Interval& span) {
  const double own = bounds.slope.width() * span.width() / 4;
  bend += std::isnan(own) ? HUGE_VAL : own;
  deviation += std::fmin(own, bounds.value.width());
}

}  // namespace

Datum::Datum(const Communicator& group, const Field& field, const Grid& grid, const Box& nodes, const Field* where,
             std::optional<double> log_unit)
    : field_(field),
      grid_(grid),
      log_unit_(log_unit),
      all_(nodes),
      signals_(field.time_dependence()->uniform ? 1 : SpanSums::most_signals) {
  if (field.time_dependence()->uniform) {
    boxes_ = {box_at(nodes.lo)};
  } else {
    group_ = group;
    if (field.formula() != nullptr && where == nullptr && !log_unit)
      products_ = surveyable_products(*field.formula(), grid, nodes);
    const std::vector<Box> patches = patch_boxes(nodes);
    group.agree([&] {
      for (std::size_t i = group.rank(); i < patches.size(); i += group.size())
        where == nullptr ? boxes_.push_back(patches[i]) : add_runs(where->sample(patches[i]), boxes_);
    });
  }
  for (const Box& box : boxes_) nodes_ += static_cast<double>(box.cells());
  nodes_ = std::max(1.0, group_.reduced(nodes_, Reduce::sum));
}

std::vector<double> Datum::breaks(double start, double end) const {
  std::vector<double> times =
      field_.formula() == nullptr ? field_.time_dependence()->kinks : switching_times(*field_.formula(), end, start);
  std::erase_if(times, [&](double time) { return time <= start * (1 + time_blur) || time >= end * (1 - time_blur); });
  times.insert(times.begin(), start);
  times.push_back(end);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

/// A spot that moves is 0 nearly everywhere, and the bounds of whole boxes show that.
std::vector<Box> Datum::active_parts(const Box& box, const Interval& span, double negligible) const {
  constexpr Index least_nodes = 64;
  constexpr Index most_nodes = 4096;  // For one thread in one go.
  if (field_.formula() == nullptr || box.cells() <= least_nodes) return slabs_of(box, most_nodes);
  Bounder bounder(*field_.formula());
  std::vector<Box> active;
  for (std::vector<Box> pending{box}; !pending.empty();) {
    const Box part = pending.back();
    pending.pop_back();
    const Interval size = absolute(scaled(bounder.over(region_of(grid_, part, span))).value);
    if (size.hi <= negligible) continue;
    if ((size.lo > negligible && part.cells() <= most_nodes) || part.cells() <= least_nodes) {
      active.push_back(part);
      continue;
    }
    const auto [low, high] = bisected(part);
    pending.insert(pending.end(), {low, high});
  }
  return active;
}

Bounds Datum::scaled(const Bounds& bounds) const {
  if (!log_unit_) return bounds;
  const Interval value = clamped(bounds.value, {0, HUGE_VAL});
  return {monotone([&](double of) { return std::log1p(of / *log_unit_); }, value), bounds.slope / (value + *log_unit_)};
}

void Datum::add_bounds(const Box& box, const Interval& span, SpanSums& sums) const {
  Bounder bounder(*field_.formula());
  Region region = region_of(grid_, box, span);
  if (span.is_point() || (box.cells() > 1 && bounder.over(region).slope == 0.0)) return;
  for_each_node(box, [&](const Point& at) {
    for (int axis = 0; axis < (at[0] == box.lo[0] ? 3 : 1); ++axis) region[axis] = grid_.coordinate(axis, at[axis]);
    widen(sums.of[SpanSums::bend], sums.of[SpanSums::deviation], scaled(bounder.over(region)), span);
  });
}

SpanSums Datum::sums_of_box(const Box& box, const Interval& span) const {
  const Sign sign = log_unit_ ? Sign::not_negative : Sign::any;
  const std::array<Patch, SpanSums::samples> sampled{sample_checked(grid_, field_, box, sign, span.lo),
                                                     sample_checked(grid_, field_, box, sign, span.middle()),
                                                     sample_checked(grid_, field_, box, sign, span.hi)};
  SpanSums sums;
  if (field_.formula() != nullptr) add_bounds(box, span, sums);
  for_each_node(box, [&](const Point& at) {
    const std::uint64_t signs = random_bits(at) << 1;
    Interval range;
    for (std::size_t i = 0; i < sampled.size(); ++i) {
      const double value = log_unit_ ? scaled({sampled[i][at], 0.0}).value.lo : sampled[i][at];
      range = i == 0 ? value : hull(range, value);
      sums.of[SpanSums::size] += std::abs(value) / SpanSums::samples;
      for (int signal = 0; signal < signals_; ++signal)
        sums.sample(signal, i) += value * (1 - 2 * static_cast<double>(signs >> signal & 1));
    }
    sums.of[SpanSums::swing] += range.width();
    if (field_.formula() != nullptr || span.is_point()) return;
    // A table is straight between its rows.
    const double first = sampled.front()[at];
    const double last = sampled.back()[at];
    widen(sums.of[SpanSums::bend], sums.of[SpanSums::deviation],
          scaled({hull(first, last), (last - first) / span.width()}), span);
  });
  return sums;
}

SpanSums Datum::sums_of_nodes(const Interval& span, double negligible) const {
  std::vector<ExactSum> exact(SpanSums::first_sample + SpanSums::samples * signals_);
  group_.agree([&] {
    std::vector<std::vector<Box>> of_boxes(boxes_.size());
    in_parallel(std::ssize(boxes_), [&](Index i) { of_boxes[i] = active_parts(boxes_[i], span, negligible); });
    std::vector<Box> parts;
    for (const std::vector<Box>& own : of_boxes) parts.insert(parts.end(), own.begin(), own.end());
    std::vector<SpanSums> found(parts.size());
    in_parallel(std::ssize(parts), [&](Index i) { found[i] = sums_of_box(parts[i], span); });
    for (const SpanSums& sums : found) {
      for (std::size_t i = 0; i < exact.size(); ++i) exact[i].add(sums.of[i]);
    }
  });
  SpanSums total;
  for (std::size_t i = 0; i < exact.size(); ++i) total.of[i] = exact[i].total(group_);
  return total;
}

SpanBounds Datum::survey(double from, double to, double negligible) const {
  const Interval span{from, just_before(to, from)};
  SpanSums sums = sums_of_products(products_, grid_, all_, span);
  // Only the nodes can tell where a value is not finite.
  if (products_.empty() || !std::isfinite(sums.of[SpanSums::size])) sums = sums_of_nodes(span, negligible);
  for (double& sum : sums.of) sum = std::isnan(sum) ? HUGE_VAL : sum / nodes_;
  SpanBounds found{from,
                   to,
                   {},
                   sums.of[SpanSums::size],
                   sums.of[SpanSums::swing],
                   sums.of[SpanSums::bend],
                   sums.of[SpanSums::deviation]};
  for (int signal = 0; signal < signals_; ++signal) {
    // Terms of random signs cancel down to the root of their number.
    const double factor = signal == 0 ? 1 : std::sqrt(nodes_);
    const auto sample = [&](std::size_t i) { return factor * sums.sample(signal, i); };
    const double first = sample(0);
    const double rise = sample(2) - first;
    const double curve = found.is_rough() ? 0 : 2 * rise - 4 * (sample(1) - first);
    found.signals.push_back({first, rise - curve, curve});
  }
  return found;
}

}  // namespace exastep
