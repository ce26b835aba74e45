#pragma once

#include <optional>
#include <string>

#include "grid/patch.hpp"
#include "io/canvas.hpp"

namespace exastep {

/// Values at evenly spaced places in an x-y plane, the first and the last of them on its edges.
struct Plane {
  Patch samples;
  std::array<double, 2> x{};
  std::array<double, 2> y{};
  std::optional<double> z;  ///< Of a slice through a 3D field.
};

/// The longer side of a picture's plot, in pixels.
constexpr int picture_side = 720;

/// A picture's colour at `fraction` of its range.
Colour viridis(double fraction);

/// A PNG with labelled axes, y upwards, and a colour bar from the plane's least to its greatest value.
std::string draw_png(const Plane& plane);

}  // namespace exastep
