#pragma once

#include <bit>

#include "app/io/stored_array.hpp"
#include "base/handle.hpp"

namespace exastep {

int close_descriptor(int descriptor);

/// Where an array lies in a file that holds its elements one after another.
struct RawLayout {
  Shape shape;
  Element element;
  std::endian byte_order = std::endian::native;
  Index offset = 0;
  bool fortran_order = false;
};

/// Reads only the bytes that are asked for. All calls throw InputError.
class RawArray : public StoredArray {
 public:
  /// `describe` comes next.
  explicit RawArray(const std::filesystem::path& path);

  [[nodiscard]] Index file_bytes() const { return file_bytes_; }

  /// Refuses a file that is too short for the layout.
  void describe(RawLayout layout);

  [[nodiscard]] const Shape& shape() const final { return layout_.shape; }
  [[nodiscard]] Index size() const;
  [[nodiscard]] const std::string& type() const { return layout_.element.code; }

  [[nodiscard]] const Element* element() const final { return &layout_.element; }
  void for_each_stretch(const Box& box, const StretchVisitor& visit) const final;

  /// The elements as they are stored, but in C's order and this machine's byte order.
  [[nodiscard]] std::vector<std::byte> read_all() const;

 protected:
  [[noreturn]] void refuse(const std::string& cause) const { refuse_file(path_, cause); }
  [[nodiscard]] std::string bytes_at(Index offset, Index length) const;

 private:
  [[nodiscard]] std::string elements_at(Index first, Index count) const;
  /// Those of a box in an array of these extents, both with the file's fastest axis first.
  [[nodiscard]] std::string elements_in(const Box& box, const Point& extents) const;

  std::filesystem::path path_;
  Handle<int, close_descriptor> file_;
  Index file_bytes_ = 0;
  RawLayout layout_;
};

/// Calls `visit(node, count)` for each run of `box`'s nodes that follow one another in a dense array over `whole`.
template <class Visit>
void for_each_run(const Box& box, const Box& whole, Visit&& visit) {
  Box starts = box.with(0, box.lo[0], box.lo[0] + 1);
  Index count = box.extent(0);
  for (int axis = 1; axis < 3 && box.extent(axis - 1) == whole.extent(axis - 1); ++axis) {
    starts.hi[axis] = box.lo[axis] + 1;
    count *= box.extent(axis);
  }
  if (!box.empty()) for_each_node(starts, [&](const Point& at) { visit(at, count); });
}

}  // namespace exastep
