#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/handle.hpp"
#include "base/precision.hpp"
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

/// What precedes the values of a C-ordered array in this machine's byte order.
std::string npy_header(const Shape& shape, Precision precision);

int close_descriptor(int descriptor);

/// Reads parts of a .npy file of booleans, integers or floats, in either byte order and either memory order.
class NpyReader {
 public:
  /// Throws InputError, also if the file is shorter than its header says.
  explicit NpyReader(const std::filesystem::path& path);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Index size() const;
  /// As NumPy writes it, without the byte order: "f4".
  [[nodiscard]] const std::string& type() const { return type_; }

  /// The elements as they are stored, but in C's order and this machine's byte order.
  [[nodiscard]] std::vector<std::byte> read_all() const;

  /// The array's extents are those of `axes`. Along any other axis it repeats.
  [[nodiscard]] Patch read(const Box& box, const std::vector<int>& axes) const;

 private:
  [[noreturn]] void refuse(const std::string& cause) const;
  [[nodiscard]] std::string bytes_at(Index offset, Index length) const;
  void parse_header(const std::string& text);

  std::filesystem::path path_;
  Handle<int, close_descriptor> file_;
  Shape shape_;
  std::string type_;
  bool fortran_order_ = false;
  bool swapped_ = false;
  Index element_bytes_ = 0;
  double (*decode_)(const char*) = nullptr;
  Index data_offset_ = 0;
};

}  // namespace exastep
