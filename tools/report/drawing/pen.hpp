#pragma once

#include <cairo.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/handle.hpp"

namespace exastep::report {

enum class Picture { svg, png, pdf };

/// In points, with y downwards.
using Spot = std::array<double, 2>;

struct Frame {
  double left;
  double top;
  double width;
  double height;

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
};

struct Lettering {
  double size = 9;
  double anchor = 0;  ///< The part of the text that lies before the spot: 0, 0.5 or 1.
  bool bold = false;
  bool upwards = false;
  double room = 1e9;  ///< Longer text is cut short.
};

/// Draws one picture with cairo. Colours are 0xRRGGBB.
class Pen {
 public:
  static constexpr unsigned ink = 0x222222;

  Pen(Picture format, double width, double height);
  Pen(const Pen&) = delete;
  Pen& operator=(const Pen&) = delete;
  ~Pen() = default;

  void line(const std::vector<Spot>& spots, unsigned colour, double width, bool dashed = false);
  void fill(const std::vector<Spot>& spots, unsigned colour, double opacity = 1);
  void disc(Spot centre, double radius, unsigned colour);
  void outline(const Frame& frame);
  /// `pixels` are 0xAARRGGBB, row by row from the top.
  void image(const Frame& frame, const std::vector<std::uint32_t>& pixels, std::size_t columns);
  /// The spot is at the middle of the text's height.
  void text(Spot spot, std::string_view text, const Lettering& lettering);
  double width_of(std::string_view text, const Lettering& lettering);

  /// The file's bytes. Throws RunError.
  std::string finish();

 private:
  using Surface = Handle<cairo_surface_t*, cairo_surface_destroy>;

  void trace(const std::vector<Spot>& spots);
  void use(unsigned colour, double opacity = 1);

  Picture format_;
  std::string bytes_;
  Surface surface_;
  Handle<cairo_t*, cairo_destroy> context_;
};

}  // namespace exastep::report
