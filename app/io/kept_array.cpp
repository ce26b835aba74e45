#include "app/io/kept_array.hpp"

#include <cstring>

namespace exastep {
namespace {

class KeptArray final : public StoredArray {
 public:
  explicit KeptArray(std::shared_ptr<const StoredArray> array) : array_(std::move(array)) {}

  [[nodiscard]] const Shape& shape() const override { return array_->shape(); }
  [[nodiscard]] const Element* element() const override { return array_->element(); }
  [[nodiscard]] Metadata metadata() const override { return array_->metadata(); }

  void for_each_stretch(const Box& box, const StretchVisitor& visit) const override {
    std::vector<Box> missing{box};
    for (const Part& part : parts_) {
      if (intersect(box, part.layout.box).empty()) continue;
      for (const Box& rest : std::exchange(missing, {}))
        std::ranges::copy(subtract(rest, part.layout.box), std::back_inserter(missing));
    }
    for (const Box& rest : missing) parts_.push_back(decode(rest));
    for (const Part& part : parts_) {
      const Box shared = intersect(box, part.layout.box);
      if (shared.empty()) continue;
      for_each_slab(shared, [&](const Box& slab) {
        for_each_row(slab, [&](const Point& at) { visit(at, place_in(part, at), slab.extent(0)); });
      });
    }
  }

 private:
  struct Part {
    Layout layout;
    std::unique_ptr<char[]> bytes;
  };

  [[nodiscard]] char* place_in(const Part& part, const Point& at) const {
    return &part.bytes[part.layout.index(at) * element()->bytes];
  }

  [[nodiscard]] Part decode(const Box& box) const {
    Part part{Layout::dense(box), std::make_unique_for_overwrite<char[]>(box.cells() * element()->bytes)};
    array_->for_each_stretch(box, [&](const Point& at, const char* stored, Index count) {
      std::memcpy(place_in(part, at), stored, count * element()->bytes);
    });
    return part;
  }

  std::shared_ptr<const StoredArray> array_;
  mutable std::vector<Part> parts_;  ///< No two overlap.
};

}  // namespace

std::shared_ptr<const StoredArray> decoded_once(const std::shared_ptr<const StoredArray>& array) {
  return array->element() == nullptr ? array : std::make_shared<KeptArray>(array);
}

}  // namespace exastep
