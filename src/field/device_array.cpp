#include "field/device_array.hpp"

#include <ranges>
#include <utility>

#include "backend/array_work.hpp"

namespace exastep {
namespace {

template <class From, class To>
void convert(const From* from, To* to, Index count) {
#pragma omp parallel for simd schedule(static) if (parallel : count > (Index{1} << 15))
  for (Index i = 0; i < count; ++i)
    to[i] = static_cast<To>(static_cast<RealOf<To>>(static_cast<RealOf<From>>(from[i])));
}

template <class Visit>
void with_element(const std::optional<Precision>& precision, Visit visit) {
  precision ? with_stored(*precision, visit) : visit(std::uint8_t{});
}

}  // namespace

std::byte* Staging::room(Index bytes) {
  queue().wait();
  if (bytes > bytes_) {
    memory_.reset();
    bytes_ = bytes + bytes / 8;
    memory_ = device_.allocate_staging(bytes_);
  }
  return memory_.get();
}

DeviceArray::DeviceArray(Staging& staging, const Layout& layout, std::optional<Precision> precision)
    : staging_(&staging),
      layout_(layout),
      precision_(precision),
      memory_(staging.device().allocate(layout.size * element_bytes())) {}

Patch DeviceArray::read(const Box& box) const {
  std::byte* staged = staging_->room(box.cells() * element_bytes());
  const BoxCopy copy = BoxCopy::between(Layout::dense(box), box.lo, layout_, box);
  staging_->queue().copy(staged, data(), {&copy, 1}, element_bytes());
  Patch patch(box);
  staging_->queue().wait();
  with_element(precision_, [&]<class Element>(Element) {
    convert(reinterpret_cast<const Element*>(staged), patch.values.data(), box.cells());
  });
  return patch;
}

void DeviceArray::write(std::span<const Box> boxes, std::span<const double> values) {
  std::vector<BoxCopy> copies;
  Index first = 0;
  for (const Box& box : boxes) {
    copies.push_back(BoxCopy::between(layout_, box.lo, Layout::dense(box), box));
    copies.back().from = std::exchange(first, first + box.cells());
  }
  std::byte* staged = staging_->room(std::ssize(values) * element_bytes());
  with_element(precision_, [&]<class Element>(Element) {
    convert(values.data(), reinterpret_cast<Element*>(staged), std::ssize(values));
  });
  staging_->queue().copy(data(), staged, copies, element_bytes());
}

ArrayView DeviceArray::view() const {
  const NumberFormat format = precision_ ? format_of(*precision_) : NumberFormat{NumberFormat::Kind::unsigned_whole, 1};
  return {data() + layout_.origin * format.bytes, format, layout_.stride, staging_->device().gpu_number()};
}

void DeviceArray::fill(const Box& box, double value) {
  staging_->device().array_work()->assign(view(), box, value, false);
}

void DeviceArray::add(const Box& box, double value) {
  staging_->device().array_work()->assign(view(), box, value, true);
}

void DeviceArray::overwrite(const std::function<void(const Box&, const ArrayView&)>& produce) {
  const Index each = element_bytes();
  const std::vector<Box> slabs = slabs_of(layout_.box, (Index{1} << 23) / each);
  // A slab has whole planes, whole rows or part of one, so one range of the array holds it and no other node.
  const auto bytes_in = [&](const Box& slab) {
    return (layout_.index({slab.hi[0] - 1, slab.hi[1] - 1, slab.hi[2] - 1}) + 1 - layout_.index(slab.lo)) * each;
  };
  std::byte* staged = nullptr;
  if (staging_->device().gpu()) {
    const Index most = std::ranges::max(slabs | std::views::transform(bytes_in));
    std::fill_n(staged = staging_->room(most), most, std::byte{});
  }
  for (const Box& slab : slabs) {
    std::byte* first = data() + layout_.index(slab.lo) * each;
    const Index to_origin = (layout_.origin - layout_.index(slab.lo)) * each;
    staging_->queue().wait();
    produce(slab, {(staged == nullptr ? first : staged) + to_origin, {.bytes = element_bytes()}, layout_.stride});
    if (staged != nullptr) staging_->queue().copy_bytes(first, staged, bytes_in(slab));
  }
}

DeviceArray DeviceArray::duplicate() const {
  DeviceArray other(*staging_, layout_, precision_);
  other.copy(*this);
  return other;
}

void DeviceArray::copy(const DeviceArray& from) {
  staging_->queue().copy_bytes(data(), from.data(), layout_.size * element_bytes());
}

void DeviceArray::copy(const DeviceArray& from, std::span<const Box> boxes) {
  if (data() == nullptr) return;
  std::vector<BoxCopy> copies;
  for (const Box& box : boxes) copies.push_back(BoxCopy::between(layout_, box.lo, layout_, box));
  staging_->queue().copy(data(), from.data(), copies, element_bytes());
}

}  // namespace exastep
