#pragma once

#include "backend/device.hpp"
#include "grid/array_view.hpp"
#include "grid/patch.hpp"

namespace exastep {

/// The host memory through which values reach a device's arrays and leave them.
class Staging {
 public:
  explicit Staging(Device& device) : device_(device) {}

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] Queue& queue() const { return device_.queue(Lane::main); }
  /// It waits for the main queue, where a copy may still be reading the last contents.
  [[nodiscard]] std::byte* room(Index bytes);

 private:
  Device& device_;
  Memory memory_;
  Index bytes_ = 0;
};

/// One number for each node of a layout, in a device's memory. Changes are queued on its main queue, and rounded to the
/// array's precision.
class DeviceArray {
 public:
  DeviceArray() = default;
  /// It starts as 0. Without a precision, it holds whole numbers of one byte.
  DeviceArray(Staging& staging, const Layout& layout, std::optional<Precision> precision);

  /// Null for an array that was made with no argument.
  template <class Element = std::byte>
  [[nodiscard]] Element* data() const {
    return as<Element>(memory_);
  }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] ArrayView view() const;

  [[nodiscard]] Patch read(const Box& box) const;
  void write(const Patch& patch) { write({&patch.box(), 1}, patch.values); }
  /// The boxes are disjoint, and `values` has one after the other.
  void write(std::span<const Box> boxes, std::span<const double> values);
  void fill(const Box& box, double value);
  void add(const Box& box, double value);
  /// Writes the whole array slab by slab, which `produce(slab, to)` fills in the host's memory. The nodes that it
  /// leaves out get 0, or what it gave to others.
  void overwrite(const std::function<void(const Box&, const ArrayView&)>& produce);
  [[nodiscard]] DeviceArray duplicate() const;
  /// Both are from an array of the same device, layout and precision. For the second, an array with no data stays so.
  void copy(const DeviceArray& from);
  void copy(const DeviceArray& from, std::span<const Box> boxes);

 private:
  [[nodiscard]] int element_bytes() const { return precision_ ? bytes_of(*precision_) : 1; }

  Staging* staging_ = nullptr;
  Layout layout_;
  std::optional<Precision> precision_;
  Memory memory_;
};

}  // namespace exastep
