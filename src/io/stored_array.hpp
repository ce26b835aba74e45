#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "grid/array_view.hpp"
#include "grid/patch.hpp"

namespace exastep {

/// An array's extents as NumPy lists them, slowest first.
using Shape = std::vector<Index>;

/// "(7, 9)"
std::string shape_text(const Shape& shape);

/// The shape of an array over these axes of a box, which are given x first.
Shape shape_of(const Box& box, const std::vector<int>& axes);

/// {0, 1} or {0, 1, 2}
std::vector<int> all_axes(int dims);

/// A kind of number that files hold.
struct Element {
  std::string code;  ///< As NumPy writes it, without the byte order: "f4".
  Index bytes = 0;
  /// From this machine's byte order.
  void (*decode)(const char* stored, Index count, double* values) = nullptr;
};

std::optional<Element> element_of(const std::string& code);
std::optional<Element> element_of(NumberFormat format);

/// Throws InputError.
[[noreturn]] void refuse_file(const std::filesystem::path& path, const std::string& cause_and_remedy);

/// An array of numbers in a file of any format, or in memory. It is for one thread at a time.
class StoredArray {
 public:
  virtual ~StoredArray() = default;

  [[nodiscard]] virtual const Shape& shape() const = 0;

  /// Only for up to three axes, the last of which is the box's x. Throws InputError for a damaged file.
  [[nodiscard]] virtual Patch read(const Box& box) const = 0;

  /// Null unless it lies in a GPU's memory.
  [[nodiscard]] virtual const ArrayView* on_gpu() const { return nullptr; }
};

/// The array's extents are those of `axes`, which are given x first. Along any other axis it repeats.
Patch read_along(const StoredArray& array, const Box& box, const std::vector<int>& axes);

/// patch_boxes comes back to a plane until it has covered this many, so a reader that decodes keeps as many at hand.
constexpr Index planes_kept = 34;

}  // namespace exastep
