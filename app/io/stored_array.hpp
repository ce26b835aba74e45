#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "grid/array_view.hpp"
#include "grid/patch.hpp"

namespace exastep {

/// An array's extents as NumPy lists them, slowest first.
using Shape = std::vector<Index>;

using Paths = std::vector<std::filesystem::path>;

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

/// A stored number stands for `number * scale + offset`, unless it is one that marks a value as missing.
struct Packing {
  double scale = 1;
  double offset = 0;
  std::vector<double> missing;

  [[nodiscard]] double value_of(double number) const { return number * scale + offset; }
};

struct VoxelSize {
  double x = 1;  ///< In the file's unit of length, as are `y` and `z`.
  double y = 1;
  std::optional<double> z;
  double unit_metres = 1;      ///< 1 if the file names no unit that we know.
  bool is_calibrated = false;  ///< It comes from ImageJ or OME. A plain TIFF's may be no more than a screen's 72 dpi.
};

/// What an array's format says beside its numbers.
struct Metadata {
  Paths files;  ///< Those that it is read from, beside the one that was named.
  Packing packing;
  std::optional<VoxelSize> voxel;
  bool is_image = false;    ///< Viewers show its first row at the top.
  bool is_boolean = false;  ///< Only of an array on a GPU: in its view, any byte but 0 stands for 1.
};

/// Gets some numbers that follow one another along x, as they are stored but in this machine's byte order.
using StretchVisitor = std::function<void(const Point& first, const char* stored, Index count)>;

/// An array of numbers in a file of any format, or in memory. It is for one thread at a time.
class StoredArray {
 public:
  virtual ~StoredArray() = default;

  [[nodiscard]] virtual const Shape& shape() const = 0;

  /// Only for up to three axes, the last of which is the box's x. Throws InputError for a damaged file.
  /// By default it decodes the stretches.
  [[nodiscard]] virtual Patch read(const Box& box) const;

  /// Null unless the array has stretches.
  [[nodiscard]] virtual const Element* element() const { return nullptr; }
  /// Covers a box as `read` would, and calls `visit` from all threads.
  virtual void for_each_stretch(const Box& /*box*/, const StretchVisitor& /*visit*/) const {}

  [[nodiscard]] virtual Metadata metadata() const { return {}; }

  /// Null unless it lies in a GPU's memory.
  [[nodiscard]] virtual const ArrayView* on_gpu() const { return nullptr; }
  /// Null unless it lies in the host's memory, as numbers of more than one byte in this machine's order.
  [[nodiscard]] virtual const ArrayView* on_host() const { return nullptr; }
};

/// Calls `visit` from all threads, for parts of the box that are worth a thread each.
void for_each_slab(const Box& box, const std::function<void(const Box&)>& visit);

/// For `visit_rows`, of elements that lie in the host's memory from `first` on.
inline ArrayView view_of(std::byte* first, const Layout& layout, const Element& element) {
  return {first + layout.origin * element.bytes, {.bytes = static_cast<int>(element.bytes)}, layout.stride};
}

/// Gives a visitor the rows of a box of an array in the host's memory.
void visit_rows(const ArrayView& view, const Box& box, const StretchVisitor& visit);

/// Turns every value but 0 into 1.
void make_boolean(Patch& patch);

/// The array's extents are those of `axes`, which are given x first. Along any other axis it repeats.
Patch read_along(const StoredArray& array, const Box& box, const std::vector<int>& axes);

/// patch_boxes comes back to a plane until it has covered this many, so a reader that decodes keeps as many at hand.
constexpr Index planes_kept = 34;

}  // namespace exastep
