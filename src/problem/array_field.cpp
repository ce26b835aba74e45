#include "problem/array_field.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>

#include "base/error.hpp"
#include "problem/array_file.hpp"
#include "problem/labels.hpp"

namespace exastep {
namespace {

/// A stack of one page is that page.
Shape without_leading_ones(Shape shape) {
  while (shape.size() > 2 && shape[0] == 1) shape.erase(shape.begin());
  return shape;
}

class ArraySampler {
 public:
  ArraySampler(const Entry& entry, const Domain& domain, const std::filesystem::path& folder, const LentArrays& lent,
               std::optional<int> normal, int refinement)
      : place_(entry.place()), axes_(all_axes(domain.dims)) {
    Box grid = domain.box();
    for (const int axis : axes_) {
      if (grid.hi[axis] > 1) repeats_[axis] = refinement;
      grid.hi[axis] = divide_up(grid.hi[axis], repeats_[axis]);
    }
    std::vector<int> on_side = axes_;
    if (normal) std::erase(on_side, *normal);

    const bool is_lent = !lent.empty() && entry.node().as_table()->contains("array");
    const Section table = is_lent ? entry.table({"array", "labels"})
                                  : entry.table({"file", "labels", "dataset", "type", "byte_order", "offset"});
    if (const auto labels = table.find("labels")) labels_.emplace(*labels);
    if (is_lent) {
      array_ = lent.at(table.find("array")->count(0));
    } else {
      const std::filesystem::path path = folder / table.require("file", "file = \"values.npy\"").text();
      name_ = path.string();
      array_ = open_array(table, path, {shape_of(grid, on_side), shape_of(grid, axes_)}, place_);
    }
    const Shape& shape = array_->shape();
    const auto fits = [&](const std::vector<int>& axes) {
      return shape.size() <= 3 && without_leading_ones(shape) == without_leading_ones(shape_of(grid, axes));
    };
    if (!fits(axes_) && shape.size() != axes_.size()) axes_ = on_side;
    if (fits(axes_)) return;
    const Shape expected = shape_of(grid, axes_);
    const bool transposed = std::equal(expected.rbegin(), expected.rend(), shape.begin(), shape.end());
    const char* other_array = is_lent ? "give one of that shape" : "save an array of that shape";
    entry.refuse(fmt::format("{} has shape {}, but the grid needs {}, with x last; {}", name_, shape_text(shape),
                             shape_text(expected), transposed ? "transpose it" : other_array));
  }

  [[nodiscard]] std::shared_ptr<const LabelledView> on_gpu() const {
    // An empty list would say that the numbers are values.
    if (array_->on_gpu() == nullptr || (labels_ && labels_->listed().empty())) return nullptr;
    auto found = std::make_shared<LabelledView>(LabelledView{*array_->on_gpu(), {}});
    if (labels_) found->labels = labels_->listed();
    return found;
  }

  Patch sample(const Box& box) {
    if (repeats_ == Point{1, 1, 1} || box.empty()) return read(box);
    const auto voxel = [&](const Point& at) {
      return Point{at[0] / repeats_[0], at[1] / repeats_[1], at[2] / repeats_[2]};
    };
    const Patch coarse = read({voxel(box.lo), box_at(voxel({box.hi[0] - 1, box.hi[1] - 1, box.hi[2] - 1})).hi});
    Patch patch(box);
    for_each_node(box, [&](const Point& at) { patch[at] = coarse[voxel(at)]; });
    return patch;
  }

 private:
  Patch read(const Box& box) {
    Patch patch;
    try {
      // One lock for all files, since HDF5 is seldom built for threads.
      static std::mutex reading;
      const std::scoped_lock lock(reading);
      patch = read_along(*array_, box, axes_);
    } catch (const InputError& error) {
      place_.refuse(error.what());
    }
    if (const auto at = labels_ ? labels_->apply(patch) : std::nullopt) {
      place_.refuse(
          fmt::format("{} has the label {} at index {}, with x last, and no value is given for it; add it to "
                      "labels",
                      name_, patch[*at], shape_text(shape_of({{}, *at}, axes_))));
    }
    return patch;
  }

  Place place_;
  std::vector<int> axes_;  ///< Those of the grid that the array has.
  Point repeats_{1, 1, 1};
  std::string name_ = "the array";
  std::optional<Labels> labels_;
  std::shared_ptr<const StoredArray> array_;
};

}  // namespace

Field array_field(const Entry& entry, const Grid& grid, const std::filesystem::path& folder, const LentArrays& lent,
                  std::optional<int> normal, int refinement) {
  if (refinement > 1 && !grid.cells) {
    entry.refuse(
        "an array has no values between the points, so it cannot be refined; give an expression, or use a "
        "grid of cells");
  }
  const auto sampler = std::make_shared<ArraySampler>(entry, grid.domain, folder, lent, normal, refinement);
  return {[sampler](const Box& box) { return sampler->sample(box); }, entry.place(),
          normal || refinement > 1 ? nullptr : sampler->on_gpu()};
}

}  // namespace exastep
