#include "time/planning/signals.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/error.hpp"
#include "expr/switches.hpp"
#include "time/planning/datum.hpp"

namespace exastep {
namespace {

/// Halves a datum's spans until the bounds over each leave no room for a pulse that matters.
class Resolver {
 public:
  Resolver(const Datum& datum, const TimeSpan& time, double tolerance)
      : datum_(datum), duration_(time.end - time.start), tolerance_(tolerance) {
    const std::vector<double> times = datum.breaks(time.start, time.end);
    for (std::size_t i = 1; i < times.size(); ++i) {
      const double length = times[i] - times[i - 1];
      // One instant needs no bounds, and tells what is too small to need them either.
      const double middle = std::midpoint(times[i - 1], times[i]);
      if (gross == 0) gross = length * datum.survey(middle, middle, 0).size;
      add(spans, times[i - 1], times[i]);
      gross = std::max(gross, length * spans.back().size);
    }
  }

  /// Returns false if there was nothing to halve.
  bool refine() {
    gross = 0;
    for (const SpanBounds& span : spans) gross += (span.to - span.from) * span.size;
    // Until a pulse is found, its tails would all seem to matter. So the spans that may hide the most go first.
    constexpr double share_of_worst = 1e-6;
    double worst = 0;
    for (const SpanBounds& span : spans) worst = std::max(worst, doubt_of(span));
    if (worst == 0) return false;
    std::vector<double> doubts(spans.size());
    std::ranges::transform(spans, doubts.begin(), [&](const SpanBounds& span) { return doubt_of(span); });
    std::vector<SpanBounds> finer;
    for (std::size_t i = 0; i < spans.size(); ++i) {
      if (doubts[i] == 0 || doubts[i] < share_of_worst * worst) {
        finer.push_back(std::move(spans[i]));
        continue;
      }
      const double middle = std::midpoint(spans[i].from, spans[i].to);
      add(finer, spans[i].from, middle);
      add(finer, middle, spans[i].to);
    }
    spans = std::move(finer);
    return true;
  }

  std::vector<SpanBounds> spans;
  double gross = 0;

 private:
  void add(std::vector<SpanBounds>& to, double from, double until) {
    const SpanBounds& span = to.emplace_back(datum_.survey(from, until, 1e-9 * tolerance_ * gross / duration_));
    amplitude_ = std::max(amplitude_, span.swing);
    size_ = std::max(size_, span.size);
  }

  /// A bound on what the span may hide, or 0 if that does not matter.
  [[nodiscard]] double doubt_of(const SpanBounds& span) const {
    const double length = span.to - span.from;
    if (length <= 4 * time_blur * span.to || length <= 0x1p-70 * duration_) return 0;
    // An offset, such as 300 K, does not count as size.
    const double amplitude = std::max(amplitude_, 1e-9 * size_);
    const double size = std::min(span.size, amplitude);
    // A pulse that is narrow enough to fall between the samples is at most a quarter as high as this bound.
    if (span.bend <= 4 * tolerance_ * size) return 0;
    const double hidden = length * span.deviation;
    double harmless = tolerance_ / 100 * std::min(gross, amplitude * duration_);
    // Nodes that jump at times of their own are too many to land on, but their errors cancel if few jump at once.
    if (span.is_rough() && span.deviation > size / 4) harmless /= 100;
    const bool is_low = span.is_rough() || span.deviation <= tolerance_ / 2 * amplitude;
    return is_low && hidden <= harmless ? 0 : hidden;
  }

  const Datum& datum_;
  double duration_;
  double tolerance_;
  double amplitude_ = 0;  ///< The greatest swing that has been seen.
  double size_ = 0;
};

Signals resolved(Signals::Kind kind, const Datum& datum, const Place& place, const TimeSpan& time, double tolerance) {
  constexpr std::size_t most_spans = 1 << 22;
  Resolver resolver(datum, time, tolerance);
  while (resolver.refine()) {
    if (resolver.spans.size() <= most_spans) continue;
    throw Error(Status::not_achieved,
                fmt::format("{}: this changes too often to be followed in {} spans of time; simplify it, raise "
                            "time.tolerance or give time.step",
                            place.text, most_spans));
  }
  Signals signals{kind, {time.start}, {}, resolver.gross};
  for (SpanBounds& span : resolver.spans) {
    signals.times.push_back(span.to);
    signals.pieces.push_back(std::move(span.signals));
  }
  return signals;
}

}  // namespace

std::vector<Signals> signals_of(const Communicator& group, const Problem& problem, double least_capacity,
                                double tolerance) {
  using Kind = Signals::Kind;
  const TimeSpan& time = *problem.time;
  const double duration = time.end - time.start;
  const Box all = problem.grid.domain.box();
  std::vector<Signals> found;
  const auto add = [&](Kind kind, const Field& field, const Grid& grid, const Box& nodes, const Field* where = nullptr,
                       std::optional<double> log_unit = std::nullopt) {
    if (!field.changes() || duration == 0) return;
    found.push_back(resolved(kind, Datum(group, field, grid, nodes, where, log_unit), field.place(), time, tolerance));
  };
  add(Kind::heat, problem.source, problem.grid, all);
  for (const FixedRegion& region : problem.fixed) add(Kind::level, region.value, problem.grid, all, &region.where);
  for (int number = 0; number < max_sides; ++number) {
    const Side& side = problem.sides[number];
    if (!side.changes()) continue;
    const Grid grid = problem.grid.with_nodes_on(number);
    const Box nodes = grid.domain.on_side(all, number);
    add(Kind::level, side.value ? *side.value : side.ambient, grid, nodes);
    add(Kind::heat, side.flux, grid, nodes);
    // A transfer below this cools even one cell by too little to count in the whole run.
    const double least_transfer = tolerance * least_capacity * problem.grid.spacing(number / 2) / duration;
    add(Kind::log_transfer, side.transfer, grid, nodes, nullptr, least_transfer);
    add(Kind::transfer, side.transfer, grid, nodes);
  }
  return found;
}

}  // namespace exastep
