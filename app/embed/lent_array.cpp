#include "app/embed/lent_array.hpp"

#include "backend/array_work.hpp"
#include "backend/backends.hpp"
#include "base/error.hpp"

namespace exastep::embed {
namespace {

class HostArray final : public StoredArray {
 public:
  HostArray(LentArray array, Element element) : array_(std::move(array)), element_(std::move(element)) {}

  [[nodiscard]] const Shape& shape() const override { return array_.shape; }
  [[nodiscard]] const ArrayView* on_host() const override { return element_.bytes > 1 ? &array_.view : nullptr; }

  [[nodiscard]] const Element* element() const override { return &element_; }

  void for_each_stretch(const Box& box, const StretchVisitor& visit) const override {
    for_each_slab(box, [&](const Box& slab) { visit_rows(array_.view, slab, visit); });
  }

 private:
  LentArray array_;
  Element element_;
};

/// Blocks on its GPU take it directly. `read` serves the rest, such as the sides' data.
class GpuArray final : public StoredArray {
 public:
  explicit GpuArray(LentArray array) : array_(std::move(array)), device_(make_device("cuda", array_.view.gpu)) {
    device_->array_work()->wait_for_all();
  }

  [[nodiscard]] const Shape& shape() const override { return array_.shape; }
  [[nodiscard]] const ArrayView* on_gpu() const override { return &array_.view; }

  [[nodiscard]] Metadata metadata() const override {
    Metadata found;
    found.is_boolean = array_.is_boolean;
    return found;
  }

  [[nodiscard]] Patch read(const Box& box) const override {
    Patch patch(box);
    const auto to = ArrayView::of(reinterpret_cast<std::byte*>(patch.values.data()), patch.layout, Precision::f64);
    device_->array_work()->convert(to, {}, {array_.view, {}}, box, {});
    if (array_.is_boolean) make_boolean(patch);
    return patch;
  }

 private:
  LentArray array_;
  std::unique_ptr<Device> device_;
};

}  // namespace

std::shared_ptr<const StoredArray> borrow(const LentArray& array) {
  const std::optional<Element> element = array.is_boolean ? element_of("b1") : element_of(array.view.format);
  if (!element || element->bytes > 8)
    throw InputError("an array has numbers of an unknown size; convert it to float64");
  if (array.view.gpu >= 0) return std::make_shared<GpuArray>(array);
  return std::make_shared<HostArray>(array, *element);
}

}  // namespace exastep::embed
