#pragma once

#include "app/io/raw_array.hpp"
#include "base/precision.hpp"

namespace exastep {

/// What precedes the values of a C-ordered array in this machine's byte order.
std::string npy_header(const Shape& shape, Precision precision);

/// Reads parts of a .npy file of booleans, integers or floats, in either byte order and either memory order.
class NpyReader : public RawArray {
 public:
  /// Throws InputError, also if the file is shorter than its header says.
  explicit NpyReader(const std::filesystem::path& path);

  using RawArray::read;
  /// The array's extents are those of `axes`. Along any other axis it repeats.
  [[nodiscard]] Patch read(const Box& box, const std::vector<int>& axes) const { return read_along(*this, box, axes); }

 private:
  [[nodiscard]] RawLayout parse_header(const std::string& text) const;
};

}  // namespace exastep
