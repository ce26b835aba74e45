#include "app/io/tiff/upright_image.hpp"

#include <tiff.h>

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

  [[nodiscard]] Patch read(const Box& box) const override {
    if (!transposes_ && !mirrors_[0] && !mirrors_[1]) return pages_->read(box);
    const Point first = stored_at(box.lo);
    const Point last = stored_at({box.hi[0] - 1, box.hi[1] - 1, box.hi[2] - 1});
    Box around;
    for (int axis = 0; axis < 3; ++axis)
      around = around.with(axis, std::min(first[axis], last[axis]), std::max(first[axis], last[axis]) + 1);
    const Patch stored = pages_->read(around);
    Patch patch(box);
    for_each_node(box, [&](const Point& at) { patch[at] = stored[stored_at(at)]; });
    return patch;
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
