#include "app/io/picture.hpp"

#include <fmt/format.h>

#include <cmath>

#include "app/io/canvas.hpp"

namespace exastep {
namespace {

constexpr int margin = 24;
constexpr int tick = 6;
constexpr int bar_width = 22;
constexpr int shortest_side = 160;

/// Evenly spaced colours of viridis (Stefan van der Walt and Nathaniel Smith, CC0), which also reads in grey.
constexpr std::array<Colour, 9> palette{{{68, 1, 84},
                                         {71, 45, 123},
                                         {59, 82, 139},
                                         {44, 114, 142},
                                         {33, 145, 140},
                                         {40, 174, 128},
                                         {94, 201, 98},
                                         {173, 220, 48},
                                         {253, 231, 37}}};

/// The two of `count` evenly spaced entries around `fraction` of the way, and the weight of the second.
std::tuple<Index, Index, double> bracket(double fraction, Index count) {
  const double position = std::clamp(fraction, 0.0, 1.0) * static_cast<double>(count - 1);
  const auto low = static_cast<Index>(position);
  return {low, std::min(low + 1, count - 1), position - static_cast<double>(low)};
}

double value_at(const Patch& samples, double across, double up) {
  const auto [left, right, x] = bracket(across, samples.box().extent(0));
  const auto [low, high, y] = bracket(up, samples.box().extent(1));
  return std::lerp(std::lerp(samples[{left, low, 0}], samples[{right, low, 0}], x),
                   std::lerp(samples[{left, high, 0}], samples[{right, high, 0}], x), y);
}

/// With enough digits to tell the ends of the range apart.
std::string label(double value, const std::array<double, 2>& range) {
  const double ratio = std::max(std::abs(range[0]), std::abs(range[1])) / (range[1] - range[0]);
  const int extra = std::isfinite(ratio) && ratio > 1 ? static_cast<int>(std::log10(ratio)) : 0;
  return fmt::format("{:.{}g}", value + 0.0, std::min(4 + extra, 16));
}

int width_of(const std::string& text) { return static_cast<int>(text.size()) * Canvas::letter_width; }

}  // namespace

Colour viridis(double fraction) {
  if (std::isnan(fraction)) return {255, 0, 255};
  const auto [low, high, weight] = bracket(fraction, palette.size());
  Colour colour{};
  for (int channel = 0; channel < 3; ++channel) {
    colour[channel] =
        static_cast<std::uint8_t>(std::lround(std::lerp(palette[low][channel], palette[high][channel], weight)));
  }
  return colour;
}

ColourScale colour_scale_of(const Plane& plane) {
  ColourScale scale;
  for (const double value : plane.samples.values) {
    if (std::isfinite(value)) scale = scale.joined({value, value});
  }
  return scale;
}

std::string draw_png(const Plane& plane, const ColourScale& scale) {
  std::array values{scale.low, scale.high};
  if (values[0] > values[1]) values = {};
  constexpr int bar_labels = 5;
  std::vector<std::string> levels;
  int levels_width = 0;
  for (int i = 0; i < bar_labels; ++i) {
    levels.push_back(label(std::lerp(values[0], values[1], i / (bar_labels - 1.0)), values));
    levels_width = std::max(levels_width, width_of(levels.back()));
  }
  const std::array xs{label(plane.x[0], plane.x), label(plane.x[1], plane.x)};
  const std::array ys{label(plane.y[0], plane.y), label(plane.y[1], plane.y)};

  const double longest = std::max({plane.x[1] - plane.x[0], plane.y[1] - plane.y[0], 1e-300});
  const auto pixels = [&](const std::array<double, 2>& range) {
    return std::max(shortest_side, static_cast<int>(picture_side * ((range[1] - range[0]) / longest)));
  };
  const int width = pixels(plane.x);
  const int height = pixels(plane.y);
  const int left = margin + std::max(width_of(ys[0]), width_of(ys[1])) + 2 * tick;
  const int top = margin + (plane.z ? Canvas::letter_height + tick : 0);
  const int bar = left + width + margin;
  const int below = top + height + 2 * tick;
  Canvas canvas(bar + bar_width + 2 * tick + levels_width + margin, below + Canvas::letter_height + margin);

  for (int row = 0; row < height; ++row) {
    const double up = 1 - row / (height - 1.0);
    for (int column = 0; column < width; ++column) {
      const double value = value_at(plane.samples, column / (width - 1.0), plane.y_down ? 1 - up : up);
      const double fraction = values[1] > values[0] ? (value - values[0]) / (values[1] - values[0]) : 0.5 + 0 * value;
      canvas.fill(left + column, top + row, 1, 1, viridis(fraction));
    }
    canvas.fill(bar, top + row, bar_width, 1, viridis(up));
  }

  const int half_letter = Canvas::letter_height / 2;
  for (int i = 0; i < bar_labels; ++i) {
    const int y = top + (height - 1) * (bar_labels - 1 - i) / (bar_labels - 1);
    canvas.fill(bar + bar_width, y, tick, 1, Canvas::ink);
    canvas.text(bar + bar_width + 2 * tick, y - half_letter, levels[i]);
  }
  for (int end = 0; end < 2; ++end) {
    const int y = top + (height - 1) * (plane.y_down ? end : 1 - end);
    canvas.fill(left - tick, y, tick, 1, Canvas::ink);
    canvas.text(left - 2 * tick - width_of(ys[end]), y - half_letter, ys[end]);
    const int x = left + (width - 1) * end;
    canvas.fill(x, top + height, 1, tick, Canvas::ink);
    canvas.text(x - width_of(xs[end]) / 2, below, xs[end]);
  }
  canvas.text(left + (width - Canvas::letter_width) / 2, below, "x");
  canvas.text(left - 2 * tick - Canvas::letter_width, top + height / 2 - half_letter, "y");
  if (plane.z) canvas.text(left, margin - tick, fmt::format("z = {:.6g}", *plane.z));
  return canvas.png();
}

}  // namespace exastep
