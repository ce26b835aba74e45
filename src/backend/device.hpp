#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "backend/sweeper.hpp"

namespace exastep {

using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

template <class Element>
Element* as(const Memory& memory) {
  return reinterpret_cast<Element*>(memory.get());
}

/// One box to copy between two arrays, in elements.
struct BoxCopy {
  Index to = 0;
  Point to_stride{};
  Index from = 0;
  Point from_stride{};
  Point extent{};

  /// Copies `from_box` to the box of the same shape at `to_corner`.
  static BoxCopy between(const Layout& to, const Point& to_corner, const Layout& from, const Box& from_box) {
    return {to.index(to_corner), to.stride, from.index(from_box.lo), from.stride, from_box.shape()};
  }
};

/// A point in a device's queue that the host can wait for, while later work runs on.
class Marker {
 public:
  virtual ~Marker() = default;
  virtual void record() = 0;
  virtual void wait() = 0;
};

struct GpuIdentity {
  std::string name;
  std::string driver;
};

/// A memory, and a queue of work on it that runs in order. Work may still be running when a call returns.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string backend() const = 0;

  /// Empty for a device that computes in the host's memory.
  [[nodiscard]] virtual std::optional<GpuIdentity> gpu() const = 0;

  [[nodiscard]] virtual Index free_bytes() const = 0;

  /// Zeroed. Throws std::bad_alloc.
  virtual Memory allocate(Index bytes) = 0;

  /// Host memory that this device's work can read and write too.
  virtual Memory allocate_staging(Index bytes) = 0;

  /// Both arrays are this device's or its staging memory. The boxes written must not overlap any other.
  virtual void copy(std::byte* to, const std::byte* from, std::span<const BoxCopy> boxes, int element_bytes) = 0;

  virtual std::unique_ptr<Marker> make_marker() = 0;

  /// Returns when all queued work is done.
  virtual void wait() = 0;

  /// The sweeps in a pass that run fastest.
  [[nodiscard]] virtual int preferred_depth(const Terms& terms, Precision precision, const Point& shape) const = 0;

  virtual std::unique_ptr<Sweeper> make_sweeper(const SweepSetup& setup) = 0;
};

}  // namespace exastep
