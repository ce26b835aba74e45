#include "app/problem/array_field.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <mutex>
#include <set>

#include "app/problem/labels.hpp"
#include "app/problem/materials.hpp"
#include "base/error.hpp"

namespace exastep {
namespace {

/// A stack of one page is that page.
Shape without_leading_ones(Shape shape) {
  while (shape.size() > 2 && shape[0] == 1) shape.erase(shape.begin());
  return shape;
}

/// One lock for all files, since HDF5 is seldom built for threads.
std::mutex reading;

class ArraySampler {
 public:
  ArraySampler(const Entry& entry, const Domain& domain, FieldArrays& arrays, std::optional<int> normal, int refinement)
      : place_(entry.place()), axes_(all_axes(domain.dims)) {
    Box grid = domain.box();
    for (const int axis : axes_) {
      if (grid.hi[axis] > 1) repeats_[axis] = refinement;
      grid.hi[axis] = divide_up(grid.hi[axis], repeats_[axis]);
    }
    std::vector<int> on_side = axes_;
    if (normal) std::erase(on_side, *normal);

    const FieldArray opened = arrays.open(entry, {shape_of(grid, on_side), shape_of(grid, axes_)});
    if (const auto labels = opened.keys.find("labels")) labels_.emplace(*labels);
    array_ = opened.array;
    name_ = opened.name;
    metadata_ = array_->metadata();
    const Shape& shape = array_->shape();
    const auto fits = [&](const std::vector<int>& axes) {
      return shape.size() <= 3 && without_leading_ones(shape) == without_leading_ones(shape_of(grid, axes));
    };
    if (!fits(axes_) && shape.size() != axes_.size()) axes_ = on_side;
    if (fits(axes_)) return;
    const Shape expected = shape_of(grid, axes_);
    const bool transposed = std::equal(expected.rbegin(), expected.rend(), shape.begin(), shape.end());
    const char* other_array = opened.is_lent ? "give one of that shape" : "save an array of that shape";
    entry.refuse(fmt::format("{} has shape {}, but the grid needs {}, with x last; {}", name_, shape_text(shape),
                             shape_text(expected), transposed ? "transpose it" : other_array));
  }

  [[nodiscard]] std::shared_ptr<const LabelledView> in_memory() const {
    if (array_->on_host() != nullptr && !labels_)
      return std::make_shared<LabelledView>(LabelledView{*array_->on_host(), {}});
    if (array_->on_gpu() == nullptr) return nullptr;
    LabelledView found{*array_->on_gpu(), {}};
    if (found.view.format.bytes == 1 || (labels_ && labels_->has_ranges())) {
      found.labels = values_of_all_numbers(found.view.format);
    } else if (labels_) {
      found.labels = labels_->listed();
    }
    // An empty list would say that the numbers are values.
    if (labels_ && found.labels.empty()) return nullptr;
    return std::make_shared<LabelledView>(std::move(found));
  }

  /// Empty unless there are labels, or the numbers have one byte.
  [[nodiscard]] std::vector<double> levels() const {
    std::set<double> values;
    if (labels_) {
      for (const auto& [label, value] : labels_->listed()) values.insert(value);
    } else if (const ArrayView* view = array_->on_gpu(); view != nullptr && view->format.bytes == 1) {
      for (const auto& [number, value] : values_of_all_numbers(view->format)) values.insert(value);
    } else if (const Element* element = array_->element(); element != nullptr && element->bytes == 1) {
      for (int bits = 0; bits < 256; ++bits) {
        const auto stored = static_cast<char>(bits);
        double number = 0;
        element->decode(&stored, 1, &number);
        if (!std::isnan(value_of(number))) values.insert(value_of(number));
      }
    }
    return {values.begin(), values.end()};
  }

  /// Whether `classify` may be called.
  [[nodiscard]] bool has_materials() const {
    const std::size_t count = levels().size();
    return array_->element() != nullptr && count > 0 && count <= Field::most_materials && repeats_ == Point{1, 1, 1};
  }

  std::vector<double> classify(const Box& box, std::span<const std::uint8_t> codes, const ArrayView& to) {
    if (!materials_)
      materials_.emplace(*array_->element(), levels(), [this](double number) { return value_of(number); });
    return with_array([&] { return materials_->classify(*array_, box, codes, to); });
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
  template <class Work>
  [[nodiscard]] std::invoke_result_t<Work> with_array(Work work) const {
    try {
      const std::scoped_lock lock(reading);
      return work();
    } catch (const InputError& error) {
      place_.refuse(error.what());
    }
  }

  /// NaN if the number has none.
  [[nodiscard]] double value_of(double number) const {
    if (labels_) return labels_->value_of(number).value_or(std::nan(""));
    const Packing& packing = metadata_.packing;
    return std::ranges::count(packing.missing, number) > 0 ? std::nan("") : packing.value_of(number);
  }

  Patch read(const Box& box) {
    Patch patch = with_array([&] { return read_along(*array_, box, axes_); });
    // A label names the number as it is stored.
    if (!labels_) {
      unpack(patch);
    } else if (const auto at = labels_->apply(patch)) {
      place_.refuse(fmt::format("{} has the label {} at {}, and no value is given for it; add it to labels", name_,
                                patch[*at], index_text(*at)));
    }
    return patch;
  }

  void unpack(Patch& patch) const {
    const Packing& packing = metadata_.packing;
    for (const double mark : packing.missing) {
      for_each_node(patch.box(), [&](const Point& at) {
        if (patch[at] != mark) return;
        place_.refuse(fmt::format("{} has no value at {}: its {} marks a missing one; fill it in, or give labels",
                                  name_, index_text(at), mark));
      });
    }
    if (packing.scale == 1 && packing.offset == 0) return;
    for (double& value : patch.values) value = packing.value_of(value);
  }

  [[nodiscard]] std::string index_text(const Point& at) const {
    return fmt::format("index {}, with x last", shape_text(shape_of({{}, at}, axes_)));
  }

  /// A GPU looks each number up in a list. Wider numbers than of 16 bits get none, and so pass through the host.
  [[nodiscard]] std::vector<std::pair<double, double>> values_of_all_numbers(NumberFormat format) const {
    const bool is_signed = format.kind == NumberFormat::Kind::signed_whole;
    if (format.bytes > 2 || (!is_signed && format.kind != NumberFormat::Kind::unsigned_whole)) return {};
    const Index count = format.bytes == 1 ? 256 : 65'536;
    std::vector<std::pair<double, double>> values;
    for (Index i = 0; i < count; ++i) {
      const Index whole = is_signed ? i - count / 2 : i;
      const auto number = static_cast<double>(whole);
      const double label = metadata_.is_boolean ? std::min(number, 1.0) : number;
      if (const std::optional<double> value = labels_ ? labels_->value_of(label) : label)
        values.emplace_back(number, *value);
    }
    return values;
  }

  Place place_;
  std::vector<int> axes_;  ///< Those of the grid that the array has.
  Point repeats_{1, 1, 1};
  std::string name_;
  Metadata metadata_;
  std::optional<Labels> labels_;
  std::optional<MaterialTable> materials_;
  std::shared_ptr<const StoredArray> array_;
};

}  // namespace

Field array_field(const Entry& entry, const Grid& grid, FieldArrays& arrays, std::optional<int> normal,
                  int refinement) {
  if (refinement > 1 && !grid.cells) {
    entry.refuse(
        "an array has no values between the points, so it cannot be refined; give an expression, or use a "
        "grid of cells");
  }
  const auto sampler = std::make_shared<ArraySampler>(entry, grid.domain, arrays, normal, refinement);
  Field::Classifier classifier;
  if (!normal && sampler->has_materials()) classifier = std::bind_front(&ArraySampler::classify, sampler);
  return Field([sampler](const Box& box) { return sampler->sample(box); }, entry.place(),
               normal || refinement > 1 ? nullptr : sampler->in_memory())
      .with(sampler->levels(), classifier);
}

}  // namespace exastep
