#include "app/io/canvas.hpp"

#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"

namespace exastep {
namespace {

/// Seven rows of five dots; the highest bit is the left dot.
using Glyph = std::array<std::uint8_t, 7>;

const std::map<char, Glyph>& glyphs() {
  static const std::map<char, Glyph> shapes{
      {'0', {14, 17, 17, 17, 17, 17, 14}}, {'1', {4, 12, 4, 4, 4, 4, 14}},    {'2', {14, 17, 1, 2, 4, 8, 31}},
      {'3', {14, 17, 1, 6, 1, 17, 14}},    {'4', {2, 6, 10, 18, 31, 2, 2}},   {'5', {31, 16, 30, 1, 1, 17, 14}},
      {'6', {6, 8, 16, 30, 17, 17, 14}},   {'7', {31, 1, 2, 4, 8, 8, 8}},     {'8', {14, 17, 17, 14, 17, 17, 14}},
      {'9', {14, 17, 17, 15, 1, 2, 12}},   {'+', {0, 4, 4, 31, 4, 4, 0}},     {'-', {0, 0, 0, 31, 0, 0, 0}},
      {'.', {0, 0, 0, 0, 0, 12, 12}},      {'=', {0, 0, 31, 0, 31, 0, 0}},    {'e', {0, 0, 14, 17, 31, 16, 14}},
      {'x', {0, 0, 17, 10, 4, 10, 17}},    {'y', {0, 17, 17, 17, 15, 1, 14}}, {'z', {0, 0, 31, 2, 4, 8, 31}}};
  return shapes;
}

}  // namespace

Canvas::Canvas(int width, int height)
    : width_(width), height_(height), pixels_(static_cast<std::size_t>(width) * height, Colour{255, 255, 255}) {}

void Canvas::fill(int x, int y, int width, int height, const Colour& colour) {
  for (int row = std::max(y, 0); row < std::min(y + height, height_); ++row) {
    for (int column = std::max(x, 0); column < std::min(x + width, width_); ++column)
      pixels_[row * width_ + column] = colour;
  }
}

void Canvas::text(int x, int y, std::string_view letters) {
  constexpr int dot = 2;
  for (const char letter : letters) {
    const auto glyph = glyphs().find(letter);
    for (int i = 0; i < 35 && glyph != glyphs().end(); ++i) {
      if ((glyph->second[i / 5] >> (4 - i % 5) & 1) != 0) fill(x + i % 5 * dot, y + i / 5 * dot, dot, dot, ink);
    }
    x += letter_width;
  }
}

std::string Canvas::png() const {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width_;
  image.height = height_;
  image.format = PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels_.data(), 0, nullptr) == 0) {
    throw RunError(fmt::format("libpng failed: {}", image.message));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace exastep
