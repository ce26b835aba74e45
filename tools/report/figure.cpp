#include "tools/report/figure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/report/words.hpp"

namespace exastep::report {
namespace {

using plot::Canvas;
using plot::Position;
using plot::Rectangle;

constexpr plot::Medium paper{300.0 / 72, "DejaVu Sans"};

// In points. A panel is 14 cm wide, so its letters can still be read in one column of a paper.
constexpr double panel_width = 400;
constexpr double left_margin = 62;
constexpr double title_height = 26;
constexpr double axis_height = 38;
constexpr double plot_width = panel_width - left_margin - 20;
constexpr double plot_height = 205;
constexpr double map_side = 245;
constexpr double key_height = 13;
constexpr double key_sample = 27;
constexpr unsigned grid_colour = 0xE2E2E2;
constexpr plot::TextStyle small{8.5};

struct Key {
  std::string text;
  const Series* series;  ///< Null for the failures' cross.
  Position position{};   ///< From the legend's corner.
};

/// Flows the keys into lines under the plot, where they hide no data.
std::vector<Key> legend_of(const Plot& plot, Canvas& canvas) {
  std::vector<Key> keys;
  keys.reserve(plot.series.size() + 1);
  for (const Series& series : plot.series) keys.push_back({series.name, &series});
  const auto has_failed = [](const Series& series) { return !series.failed.empty(); };
  if (std::any_of(plot.series.begin(), plot.series.end(), has_failed)) keys.push_back({"failed validation", nullptr});
  double widest = 0;
  for (const Key& key : keys) widest = std::max(widest, key_sample + canvas.width_of(key.text, small) + 10);
  const auto columns = static_cast<std::size_t>(std::max(1.0, (plot_width + 18) / widest));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::size_t line = i / columns;
    keys[i].position = {static_cast<double>(i % columns) * widest, (static_cast<double>(line) + 0.5) * key_height};
  }
  return keys;
}

void draw_marker(Canvas& canvas, Position at, const Series& series) {
  const auto [x, y] = at;
  const unsigned colour = colour_of(series);
  switch (marker_of(series)) {
    case Marker::circle:
      canvas.disc(at, 2.3, colour);
      break;
    case Marker::square:
      canvas.fill({{x - 2, y - 2}, {x + 2, y - 2}, {x + 2, y + 2}, {x - 2, y + 2}}, colour);
      break;
    case Marker::triangle:
      canvas.fill({{x, y - 3}, {x + 2.8, y + 2}, {x - 2.8, y + 2}}, colour);
      break;
    case Marker::diamond:
      canvas.fill({{x, y - 2.9}, {x + 2.9, y}, {x, y + 2.9}, {x - 2.9, y}}, colour);
      break;
  }
}

void draw_cross(Canvas& canvas, Position at) {
  for (const double slope : {-3.0, 3.0})
    canvas.line({{at[0] - 3, at[1] - slope}, {at[0] + 3, at[1] + slope}}, failure_colour, 1.3);
}

void draw_axes(Canvas& canvas, const Rectangle& frame, const Axis& x, const Axis& y, bool grid) {
  double free_from = 0;
  for (const Tick& tick : x.ticks) {
    const double at = frame.left + frame.width * x.fraction(tick.value);
    if (grid) canvas.line({{at, frame.top}, {at, frame.bottom()}}, grid_colour, 0.5);
    canvas.line({{at, frame.bottom()}, {at, frame.bottom() + 3}}, Canvas::ink, 0.6);
    const double half = canvas.width_of(tick.label, small) / 2;
    if (at - half < free_from) continue;
    canvas.text({at, frame.bottom() + 11}, tick.label, {small.size, 0.5});
    free_from = at + half + 2;
  }
  for (const Tick& tick : y.ticks) {
    const double at = frame.bottom() - frame.height * y.fraction(tick.value);
    if (grid) canvas.line({{frame.left, at}, {frame.right(), at}}, grid_colour, 0.5);
    canvas.line({{frame.left - 3, at}, {frame.left, at}}, Canvas::ink, 0.6);
    canvas.text({frame.left - 5, at}, tick.label, {small.size, 1});
  }
  canvas.outline(frame);
  canvas.text({frame.left + frame.width / 2, frame.bottom() + 26}, x.title(), {9.5, 0.5});
  canvas.text({frame.left - left_margin + 12, frame.top + frame.height / 2}, y.title(), {9.5, 0.5, false, true});
}

void draw(Canvas& canvas, Position corner, const Plot& plot) {
  const Rectangle frame{corner[0], corner[1], plot_width, plot_height};
  const auto place = [&](double x, double y) {
    return Position{frame.left + frame.width * plot.x.fraction(x), frame.bottom() - frame.height * plot.y.fraction(y)};
  };
  draw_axes(canvas, frame, plot.x, plot.y, true);
  for (const Series& series : plot.series) {
    std::vector<Position> band;
    for (const Point& point : series.points) {
      if (!point.band) continue;
      band.insert(band.begin(), place(point.x, (*point.band)[0]));
      band.push_back(place(point.x, (*point.band)[1]));
    }
    if (!band.empty()) canvas.fill(band, colour_of(series), 0.2);
  }
  for (const Series& series : plot.series) {
    std::vector<Position> line;
    line.reserve(series.points.size());
    for (const Point& point : series.points) line.push_back(place(point.x, point.y));
    if (series.joined) canvas.line(line, colour_of(series), 1.2, series.dashed);
    if (is_marked(series)) {
      for (const Position& position : line) draw_marker(canvas, position, series);
    }
    for (const Point& point : series.failed) draw_cross(canvas, place(point.x, point.y));
  }
  for (const Key& key : legend_of(plot, canvas)) {
    const double x = frame.left + key.position[0];
    const double y = frame.bottom() + axis_height + key.position[1];
    if (key.series == nullptr) {
      draw_cross(canvas, {x + 11, y});
    } else {
      if (key.series->joined) canvas.line({{x, y}, {x + 22, y}}, colour_of(*key.series), 1.2, key.series->dashed);
      if (!key.series->dashed) draw_marker(canvas, {x + 11, y}, *key.series);
    }
    canvas.text({x + key_sample, y}, key.text, {small.size, 0, false, false, plot_width + 16 - key_sample});
  }
}

Colour pixel_of(double fraction) { return std::isnan(fraction) ? Colour{238, 238, 238} : viridis(fraction); }

Rectangle frame_of(const Heatmap& map, Position corner) {
  return {corner[0], corner[1], map_side / std::max(map.aspect, 1.0), map_side * std::min(map.aspect, 1.0)};
}

void draw(Canvas& canvas, Position corner, const Heatmap& map) {
  Rectangle frame = frame_of(map, corner);
  // Rows that have names need more room than numbers do.
  double indent = 0;
  for (const Tick& tick : map.y.ticks) indent = std::max(indent, canvas.width_of(tick.label, small) + 8 - left_margin);
  indent = std::min(indent, frame.width / 2);
  frame.left += indent;
  frame.width -= indent;
  std::vector<Colour> pixels;
  for (std::size_t row = map.rows(); row-- > 0;) {
    for (std::size_t column = 0; column < map.columns; ++column) {
      pixels.push_back(pixel_of(map.value.fraction(map.cells[row * map.columns + column])));
    }
  }
  canvas.image(frame, pixels, map.columns);
  const auto dot = [&](Position at, double radius) {
    canvas.disc(at, radius + 0.4, 0xFFFFFF);
    canvas.disc(at, radius, failure_colour);
  };
  const double width = frame.width / static_cast<double>(map.columns);
  const double height = frame.height / static_cast<double>(map.rows());
  for (const std::size_t cell : map.marked) {
    const std::size_t row = cell / map.columns;
    dot({frame.left + (static_cast<double>(cell % map.columns) + 0.5) * width,
         frame.bottom() - (static_cast<double>(row) + 0.5) * height},
        std::clamp(width / 4, 1.4, 3.5));
  }
  draw_axes(canvas, frame, map.x, map.y, false);
  if (!map.marked.empty()) {
    dot({frame.left + 4, frame.bottom() + axis_height + key_height / 2}, 3);
    canvas.text({frame.left + 12, frame.bottom() + axis_height + key_height / 2}, map.mark, small);
  }

  const Rectangle bar{frame.right() + 10, frame.top, 10, frame.height};
  pixels.clear();
  for (int i = 127; i >= 0; --i) pixels.push_back(pixel_of(i / 127.0));
  canvas.image(bar, pixels, 1);
  canvas.outline(bar);
  double widest = 0;
  for (const Tick& tick : map.value.ticks) {
    const double at = bar.bottom() - bar.height * map.value.fraction(tick.value);
    canvas.line({{bar.right(), at}, {bar.right() + 3, at}}, Canvas::ink, 0.6);
    canvas.text({bar.right() + 5, at}, tick.label, small);
    widest = std::max(widest, canvas.width_of(tick.label, small));
  }
  canvas.text({bar.right() + widest + 16, bar.top + bar.height / 2}, map.value.title(), {9.5, 0.5, false, true});
}

double height_of(const Chart& chart, Canvas& ruler) {
  const double margins = title_height + axis_height + 4;
  if (const auto* plot = std::get_if<Plot>(&chart.content)) {
    return margins + plot_height + legend_of(*plot, ruler).back().position[1] + key_height / 2;
  }
  const auto& map = std::get<Heatmap>(chart.content);
  return margins + frame_of(map, {}).height + (map.marked.empty() ? 0 : key_height);
}

/// cairo turns letters into outlines, so the words are added for search and for screen readers.
std::string described(std::string svg, const std::vector<const Chart*>& charts) {
  std::string words;
  for (const Chart* chart : charts) {
    words += chart->title;
    if (const auto* plot = std::get_if<Plot>(&chart->content)) {
      words += fmt::format(": {} against {}", plot->y.title(), plot->x.title());
      for (const Series& series : plot->series) words += "; " + series.name;
    }
    words += ". ";
  }
  std::string element = "\n<desc>";
  for (const char letter : printable(words, words.size())) {
    element +=
        letter == '<' || letter == '>' || letter == '&' ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return svg.insert(svg.find('>', svg.find("<svg")) + 1, element + "</desc>");
}

}  // namespace

std::string draw_figure(std::vector<const Chart*> charts, ImageFormat format) {
  charts.resize(std::min(charts.size(), most_panels));
  const std::size_t columns = std::min<std::size_t>(charts.size(), charts.size() > 6 ? 3 : 2);
  Canvas ruler(ImageFormat::png, paper, 1, 1);
  std::vector<Position> corners;
  double top = 0;
  double bottom = 0;
  for (std::size_t i = 0; i < charts.size(); ++i) {
    if (i % columns == 0) top = bottom;
    corners.push_back({static_cast<double>(i % columns) * panel_width + left_margin, top + title_height});
    bottom = std::max(bottom, top + height_of(*charts[i], ruler));
  }
  Canvas canvas(format, paper, static_cast<double>(columns) * panel_width, std::ceil(bottom));
  for (std::size_t i = 0; i < charts.size(); ++i) {
    canvas.text({corners[i][0], corners[i][1] - 12}, charts[i]->title, {10, 0, true, false, plot_width + 16});
    std::visit([&](const auto& content) { draw(canvas, corners[i], content); }, charts[i]->content);
  }
  return format == ImageFormat::svg ? described(canvas.finish(), charts) : canvas.finish();
}

}  // namespace exastep::report
