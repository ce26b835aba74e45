// What is drawn, apart from how: the page and the figures for papers both start from these.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace exastep::report {

struct Tick {
  double value;
  std::string label;
};

struct Axis {
  enum class Scale { linear, log, bytes };

  std::string name;
  std::string unit;
  Scale scale = Scale::linear;
  double low = 0;
  double high = 1;
  std::vector<Tick> ticks;

  [[nodiscard]] std::string title() const { return unit.empty() ? name : name + " (" + unit + ")"; }
  [[nodiscard]] bool can_show(double value) const;
  /// From 0 at `low` to 1 at `high`.
  [[nodiscard]] double fraction(double value) const;
  /// Sets the ends and the ticks so that these values fit.
  void fit(double least, double greatest);
  /// Sets the ticks, and exactly these ends.
  void span(double least, double greatest, double least_step = 0);
};

struct Point {
  double x;
  double y;
  std::optional<std::array<double, 2>> band;
};

struct Series {
  std::string name;
  std::size_t style = 0;  ///< Chooses the colour and the marker.
  bool dashed = false;
  std::vector<Point> points;  ///< In order of x.
  std::vector<Point> failed;  ///< Drawn as crosses, off the line.
  bool joined = true;         ///< Otherwise its points stand alone.
};

struct Plot {
  Axis x;
  Axis y;
  std::vector<Series> series;
};

struct Heatmap {
  Axis x;
  Axis y;
  Axis value;
  std::size_t columns = 0;
  std::vector<double> cells;        ///< Row by row from the lowest y. NaN where nothing was measured.
  std::vector<std::size_t> marked;  ///< Cells that are drawn in red.
  std::string mark;                 ///< What red means.
  std::vector<std::string> column_names;
  std::vector<std::string> row_names;
  double aspect = 1;  ///< Height over width.

  [[nodiscard]] std::size_t rows() const { return cells.size() / columns; }
};

struct Chart {
  std::string title;
  std::variant<Plot, Heatmap> content;
  std::vector<std::string> notes;
};

constexpr std::size_t most_series = 16;
constexpr std::size_t most_points = 512;
/// Longer series are drawn without markers.
constexpr std::size_t most_markers = 48;

/// Okabe and Ito's colours, which the colour-blind can tell apart, less the yellow. Red is kept for failures.
constexpr std::array<unsigned, 8> series_colours{0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7,
                                                 0x56B4E9, 0x333333, 0x8C510A, 0x7B52AB};
constexpr unsigned failure_colour = 0xD7191C;

enum class Marker { circle, square, triangle, diamond };
inline unsigned colour_of(const Series& series) { return series_colours.at(series.style % series_colours.size()); }
inline Marker marker_of(const Series& series) {
  return static_cast<Marker>((series.style + series.style / series_colours.size()) % 4);
}

inline bool is_marked(const Series& series) {
  return !series.joined || series.points.size() == 1 || (!series.dashed && series.points.size() <= most_markers);
}

/// Drops what the axes cannot show, thins long series, fits the axes, and says so in the notes.
/// Returns false if nothing is left to draw.
bool prepare(Chart& chart);

}  // namespace exastep::report
