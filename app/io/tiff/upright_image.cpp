#include "app/io/tiff/upright_image.hpp"

#include <tiff.h>

#include <cstring>

namespace exastep {
namespace {

class UprightImage final : public StoredArray {
 public:
  UprightImage(std::unique_ptr<StoredArray> pages, int orientation, Metadata metadata)
      : pages_(std::move(pages)),
        metadata_(std::move(metadata)),
        shape_(pages_->shape()),
        transposes_(orientation >= ORIENTATION_LEFTTOP) {
    for (const int right : {ORIENTATION_TOPRIGHT, ORIENTATION_BOTRIGHT, ORIENTATION_RIGHTTOP, ORIENTATION_RIGHTBOT})
      mirrors_[0] = mirrors_[0] || orientation == right;
    for (const int bottom : {ORIENTATION_BOTRIGHT, ORIENTATION_BOTLEFT, ORIENTATION_RIGHTBOT, ORIENTATION_LEFTBOT})
      mirrors_[1] = mirrors_[1] || orientation == bottom;
    metadata_.is_image = true;
    if (transposes_) std::swap(shape_.rbegin()[0], shape_.rbegin()[1]);
    if (transposes_ && metadata_.voxel) std::swap(metadata_.voxel->x, metadata_.voxel->y);
  }

  [[nodiscard]] const Shape& shape() const override { return shape_; }
  [[nodiscard]] Metadata metadata() const override { return metadata_; }

  [[nodiscard]] const Element* element() const override { return pages_->element(); }

  void for_each_stretch(const Box& box, const StretchVisitor& visit) const override {
    if (!transposes_ && !mirrors_[0] && !mirrors_[1]) {
      pages_->for_each_stretch(box, visit);
      return;
    }
    const Point first = stored_at(box.lo);
    const Point last = stored_at({box.hi[0] - 1, box.hi[1] - 1, box.hi[2] - 1});
    Box around;
    for (int axis = 0; axis < 3; ++axis)
      around = around.with(axis, std::min(first[axis], last[axis]), std::max(first[axis], last[axis]) + 1);
    const Layout layout = Layout::dense(around);
    const Index each = element()->bytes;
    std::vector<std::byte> bytes(around.cells() * each);
    pages_->for_each_stretch(around, [&](const Point& at, const char* stored, Index count) {
      std::memcpy(&bytes[layout.index(at) * each], stored, count * each);
    });
    const Index origin = layout.index(stored_at({}));
    const auto stride = [&](const Point& step) { return layout.index(stored_at(step)) - origin; };
    const ArrayView shown{bytes.data() + origin * each,
                          {.bytes = static_cast<int>(each)},
                          {stride({1, 0, 0}), stride({0, 1, 0}), stride({0, 0, 1})}};
    for_each_slab(box, [&](const Box& slab) { visit_rows(shown, slab, visit); });
  }

 private:
  [[nodiscard]] Point stored_at(Point at) const {
    for (int axis = 0; axis < 2; ++axis) {
      if (mirrors_[axis]) at[axis] = shape_.rbegin()[axis] - 1 - at[axis];
    }
    if (transposes_) std::swap(at[0], at[1]);
    return at;
  }

  std::unique_ptr<StoredArray> pages_;
  Metadata metadata_;
  Shape shape_;
  bool transposes_;
  std::array<bool, 2> mirrors_{};  ///< Along x and y as they are shown.
};

}  // namespace

std::unique_ptr<StoredArray> upright_image(std::unique_ptr<StoredArray> pages, int orientation, Metadata metadata) {
  return std::make_unique<UprightImage>(std::move(pages), orientation, std::move(metadata));
}

}  // namespace exastep
