#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace exastep {

using Colour = std::array<std::uint8_t, 3>;

/// A white image to draw on, with y downwards. What falls outside is dropped.
class Canvas {
 public:
  static constexpr int letter_width = 12;
  static constexpr int letter_height = 14;
  static constexpr Colour ink{40, 40, 40};

  Canvas(int width, int height);

  void fill(int x, int y, int width, int height, const Colour& colour);

  /// Knows what axes need: digits, "+-.=" and the letters e, x, y and z. (x, y) is the top left corner.
  void text(int x, int y, std::string_view letters);

  [[nodiscard]] std::string png() const;

 private:
  int width_;
  int height_;
  std::vector<Colour> pixels_;
};

}  // namespace exastep
