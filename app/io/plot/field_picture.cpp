#include <fmt/format.h>

#include <algorithm>

#include "app/io/plot/canvas.hpp"

namespace exastep::plot {
namespace {

/// cairo's built-in font, so that a compute node needs none, and every machine draws the same picture.
constexpr Medium screen{1, "@cairo:"};

// In pixels.
constexpr double margin = 24;
constexpr double tick = 6;
constexpr double bar_width = 22;
constexpr double letter_size = 18;
constexpr int shortest_side = 160;
constexpr int bar_labels = 5;

/// With enough digits to tell the ends of the range apart.
std::string label(double value, const std::array<double, 2>& range) {
  const double ratio = std::max(std::abs(range[0]), std::abs(range[1])) / (range[1] - range[0]);
  const int extra = std::isfinite(ratio) && ratio > 1 ? static_cast<int>(std::log10(ratio)) : 0;
  return fmt::format("{:.{}g}", value + 0.0, std::min(4 + extra, 16));
}

/// Row by row from the top.
std::vector<Colour> field_pixels(const Plane& plane, const std::array<double, 2>& values, int width, int height) {
  std::vector<Colour> pixels;
  for (int row = 0; row < height; ++row) {
    const double up = 1 - row / (height - 1.0);
    for (int column = 0; column < width; ++column) {
      const double value = plane.at(column / (width - 1.0), plane.y_down ? 1 - up : up);
      pixels.push_back(
          viridis(values[1] > values[0] ? (value - values[0]) / (values[1] - values[0]) : 0.5 + 0 * value));
    }
  }
  return pixels;
}

std::string draw_field(const Plane& plane, const ColourScale& scale) {
  std::array values{scale.low, scale.high};
  if (values[0] > values[1]) values = {};
  std::array<std::string, bar_labels> levels;
  for (int i = 0; i < bar_labels; ++i)
    levels[i] = label(std::lerp(values[0], values[1], i / (bar_labels - 1.0)), values);
  const std::array ys{label(plane.y[0], plane.y), label(plane.y[1], plane.y)};
  Canvas ruler(ImageFormat::png, screen, 1, 1);
  const auto widest = [&](const auto& texts) {
    double most = 0;
    for (const std::string& text : texts) most = std::max(most, ruler.width_of(text, {letter_size}));
    return std::ceil(most);
  };

  const double longest = std::max({plane.x[1] - plane.x[0], plane.y[1] - plane.y[0], 1e-300});
  const auto pixels = [&](const std::array<double, 2>& range) {
    return std::max(shortest_side, static_cast<int>(picture_side * ((range[1] - range[0]) / longest)));
  };
  const int width = pixels(plane.x);
  const int height = pixels(plane.y);
  const Rectangle field{margin + widest(ys) + 2 * tick, margin + (plane.z ? letter_size : 0), 1.0 * width,
                        1.0 * height};
  const Rectangle bar{field.right() + margin, field.top, bar_width, field.height};
  const double below = field.bottom() + 3 * tick;
  Canvas canvas(ImageFormat::png, screen, bar.right() + 2 * tick + widest(levels) + margin, below + tick + margin);

  canvas.image(field, field_pixels(plane, values, width, height), width);
  std::vector<Colour> shades(height);
  for (int row = 0; row < height; ++row) shades[row] = viridis(1 - row / (height - 1.0));
  canvas.image(bar, shades, 1);

  // A tick runs through the middles of pixels, and so stays sharp.
  const auto y_at = [&](double up) { return field.top + std::floor((height - 1) * (1 - up)) + 0.5; };
  for (int i = 0; i < bar_labels; ++i) {
    const double y = y_at(i / (bar_labels - 1.0));
    canvas.line({{bar.right(), y}, {bar.right() + tick, y}}, Canvas::ink, 1);
    canvas.text({bar.right() + 2 * tick, y}, levels[i], {letter_size});
  }
  for (int end = 0; end < 2; ++end) {
    const double y = y_at(plane.y_down ? 1 - end : end);
    canvas.line({{field.left - tick, y}, {field.left, y}}, Canvas::ink, 1);
    canvas.text({field.left - 2 * tick, y}, ys[end], {letter_size, 1});
    const double x = field.left + (width - 1) * end + 0.5;
    canvas.line({{x, field.bottom()}, {x, field.bottom() + tick}}, Canvas::ink, 1);
    canvas.text({x, below}, label(plane.x[end], plane.x), {letter_size, 0.5});
  }
  canvas.text({field.left + field.width / 2, below}, "x", {letter_size, 0.5});
  canvas.text({field.left - 2 * tick, y_at(0.5)}, "y", {letter_size, 1});
  if (plane.z) canvas.text({field.left, margin}, fmt::format("z = {:.6g}", *plane.z), {letter_size});
  return canvas.finish();
}

}  // namespace
}  // namespace exastep::plot

extern "C" [[gnu::visibility("default")]] const void* exastep_plot_module() {
  static constexpr exastep::DrawPng draw = exastep::plot::draw_field;
  return static_cast<const void*>(&draw);
}
