#include "tools/report/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tools/report/words.hpp"

namespace exastep::report {
namespace {

struct Range {
  double least = std::numeric_limits<double>::infinity();
  double greatest = -std::numeric_limits<double>::infinity();

  void take(double value) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
};

/// Keeps the lowest and the highest of each stretch, so that no peak or dip is lost.
void thin(std::vector<Point>& points) {
  constexpr std::size_t stretches = most_points / 2;
  std::vector<Point> kept;
  for (std::size_t i = 0; i < stretches; ++i) {
    const auto [lowest, highest] = std::minmax_element(
        points.begin() + points.size() * i / stretches, points.begin() + points.size() * (i + 1) / stretches,
        [](const Point& one, const Point& other) { return one.y < other.y; });
    kept.push_back(*std::min(lowest, highest));
    if (lowest != highest) kept.push_back(*std::max(lowest, highest));
  }
  points = std::move(kept);
}

bool prepare(Plot& plot, std::vector<std::string>& notes) {
  std::size_t dropped = 0;
  bool thinned = false;
  Range x;
  Range y;
  for (Series& series : plot.series) {
    for (std::vector<Point>* points : {&series.points, &series.failed}) {
      dropped +=
          std::erase_if(*points, [&](const Point& at) { return !plot.x.can_show(at.x) || !plot.y.can_show(at.y); });
      thinned = thinned || points->size() > most_points;
      if (points->size() > most_points) thin(*points);
      for (Point& point : *points) {
        if (point.band && !(plot.y.can_show((*point.band)[0]) && plot.y.can_show((*point.band)[1]))) point.band.reset();
        x.take(point.x);
        y.take(point.y);
        for (const double end : point.band.value_or(std::array{point.y, point.y})) y.take(end);
      }
    }
  }
  std::erase_if(plot.series, [](const Series& series) { return series.points.empty() && series.failed.empty(); });
  if (plot.series.empty()) return false;
  if (dropped > 0) notes.push_back(fmt::format("Not drawn, as log axes have no zero: {}.", counted(dropped, "point")));
  if (thinned) notes.push_back(fmt::format("Long curves are thinned to {} points, keeping extremes.", most_points));
  plot.x.fit(x.least, x.greatest);
  plot.y.fit(y.least, y.greatest);
  return true;
}

bool prepare(Heatmap& map, std::vector<std::string>& /*notes*/) {
  Range range;
  for (double& cell : map.cells) {
    if (map.value.can_show(cell)) {
      range.take(cell);
    } else {
      cell = std::nan("");
    }
  }
  if (range.least > range.greatest) return false;
  map.value.span(range.least, range.greatest);
  return true;
}

}  // namespace

bool prepare(Chart& chart) {
  return std::visit([&](auto& content) { return prepare(content, chart.notes); }, chart.content);
}

}  // namespace exastep::report
