#include "time/planning/datum.hpp"

#include "base/splitmix.hpp"
#include "equation/field_checks.hpp"
#include "expr/switches.hpp"
#include "mpi/exact_sum.hpp"

namespace exastep {
namespace {

constexpr int most_signals = 4;
constexpr std::size_t samples = 3;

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

/// Over nodes.
struct Datum::Sums {
  enum : std::size_t { size, swing, bend, deviation, first_sample };
  std::array<double, first_sample + samples * most_signals> of{};
};

Datum::Datum(const Communicator& group, const Field& field, const Grid& grid, const Box& nodes, const Field* where,
             std::optional<double> log_unit)
    : field_(field), grid_(grid), log_unit_(log_unit), signals_(field.time_dependence()->uniform ? 1 : most_signals) {
  if (field.time_dependence()->uniform) {
    boxes_ = {box_at(nodes.lo)};
  } else {
    group_ = group;
    const std::vector<Box> patches = patch_boxes(nodes);
    group.agree([&] {
      for (std::size_t i = group.rank(); i < patches.size(); i += group.size())
        where == nullptr ? boxes_.push_back(patches[i]) : add_runs(where->sample(patches[i]), boxes_);
    });
  }
  for (const Box& box : boxes_) nodes_ += static_cast<double>(box.cells());
  nodes_ = std::max(1.0, group_.reduced(nodes_, Reduce::sum));
}

std::vector<double> Datum::breaks(double end) const {
  std::vector<double> times =
      field_.formula() == nullptr ? field_.time_dependence()->kinks : switching_times(*field_.formula(), end);
  std::erase_if(times, [&](double time) { return time <= 0 || time >= end * (1 - time_blur); });
  times.insert(times.begin(), 0);
  times.push_back(end);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

Region Datum::region_of(const Box& box, const Interval& span) const {
  Region region{0.0, 0.0, 0.0, span};
  for (int axis = 0; axis < grid_.domain.dims; ++axis)
    region[axis] = {grid_.coordinate(axis, box.lo[axis]), grid_.coordinate(axis, box.hi[axis] - 1)};
  return region;
}

/// A spot that moves is 0 nearly everywhere, and the bounds of whole boxes show that.
std::vector<Box> Datum::active_parts(const Box& box, const Interval& span, double negligible) const {
  constexpr Index least_nodes = 64;
  if (field_.formula() == nullptr || box.cells() <= least_nodes) return {box};
  Bounder bounder(*field_.formula());
  std::vector<Box> active;
  for (std::vector<Box> pending{box}; !pending.empty();) {
    const Box part = pending.back();
    pending.pop_back();
    const Interval size = absolute(scaled(bounder.over(region_of(part, span))).value);
    if (size.hi <= negligible) continue;
    if (size.lo > negligible || part.cells() <= least_nodes) {
      active.push_back(part);
      continue;
    }
    const Point shape = part.shape();
    const auto axis = static_cast<int>(std::ranges::max_element(shape) - shape.begin());
    pending.insert(pending.end(), {share(part, axis, 0, 2), share(part, axis, 1, 2)});
  }
  // Only a large box is worked on by all threads.
  Index nodes = 0;
  for (const Box& part : active) nodes += part.cells();
  return 2 * nodes > box.cells() ? std::vector{box} : active;
}

Bounds Datum::scaled(const Bounds& bounds) const {
  if (!log_unit_) return bounds;
  const Interval value = clamped(bounds.value, {0, HUGE_VAL});
  return {monotone([&](double of) { return std::log1p(of / *log_unit_); }, value), bounds.slope / (value + *log_unit_)};
}

void Datum::add_bounds(const Box& box, const Interval& span, Sums& sums) const {
  std::vector<std::array<double, 2>> of_row(box.extent(1) * box.extent(2));
#pragma omp parallel if (box.cells() > 1024)
  {
    Bounder bounder(*field_.formula());
#pragma omp for schedule(static)
    for (Index row = 0; row < std::ssize(of_row); ++row) {
      Point at{box.lo[0], box.lo[1] + row % box.extent(1), box.lo[2] + row / box.extent(1)};
      for (; at[0] < box.hi[0]; ++at[0])
        widen(of_row[row][0], of_row[row][1], scaled(bounder.over(region_of(box_at(at), span))), span);
    }
  }
  for (const auto& [bend, deviation] : of_row) {
    sums.of[Sums::bend] += bend;
    sums.of[Sums::deviation] += deviation;
  }
}

void Datum::add_box(const Box& box, const Interval& span, Sums& sums) const {
  const Sign sign = log_unit_ ? Sign::not_negative : Sign::any;
  const std::array<Patch, samples> sampled{sample_checked(grid_, field_, box, sign, span.lo),
                                           sample_checked(grid_, field_, box, sign, span.middle()),
                                           sample_checked(grid_, field_, box, sign, span.hi)};
  if (field_.formula() != nullptr) add_bounds(box, span, sums);
  for_each_node(box, [&](const Point& at) {
    const std::uint64_t signs = random_bits(at) << 1;
    Interval range;
    for (std::size_t i = 0; i < samples; ++i) {
      const double value = scaled({sampled[i][at], 0.0}).value.lo;
      range = i == 0 ? value : hull(range, value);
      sums.of[Sums::size] += std::abs(value) / samples;
      for (int signal = 0; signal < signals_; ++signal)
        sums.of[Sums::first_sample + samples * signal + i] += (signs >> signal & 1) == 0 ? value : -value;
    }
    sums.of[Sums::swing] += range.width();
    if (field_.formula() != nullptr || span.is_point()) return;
    // A table is straight between its rows.
    const double first = sampled.front()[at];
    const double last = sampled.back()[at];
    widen(sums.of[Sums::bend], sums.of[Sums::deviation], scaled({hull(first, last), (last - first) / span.width()}),
          span);
  });
}

SpanBounds Datum::survey(double from, double to, double negligible) const {
  const Interval span{from, just_before(to, from)};
  std::vector<ExactSum> exact(Sums::first_sample + samples * signals_);
  group_.agree([&] {
    for (const Box& box : boxes_) {
      Sums sums;
      for (const Box& part : active_parts(box, span, negligible)) add_box(part, span, sums);
      for (std::size_t i = 0; i < exact.size(); ++i) exact[i].add(sums.of[i]);
    }
  });
  const auto mean = [&](std::size_t i) {
    const double total = exact[i].total(group_);
    return std::isnan(total) ? HUGE_VAL : total / nodes_;
  };
  SpanBounds found{from, to, {}, mean(Sums::size), mean(Sums::swing), mean(Sums::bend), mean(Sums::deviation)};
  for (int signal = 0; signal < signals_; ++signal) {
    // Terms of random signs cancel down to the root of their number.
    const double factor = signal == 0 ? 1 : std::sqrt(nodes_);
    const auto sample = [&](std::size_t i) { return factor * mean(Sums::first_sample + samples * signal + i); };
    const double first = sample(0);
    const double rise = sample(2) - first;
    const double curve = found.is_rough() ? 0 : 2 * rise - 4 * (sample(1) - first);
    found.signals.push_back({first, rise - curve, curve});
  }
  return found;
}

}  // namespace exastep
