#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "grid/layout.hpp"

namespace exastep {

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

  /// The same copy, with each element counted as `words` smaller ones.
  [[nodiscard]] BoxCopy in_words(Index words) const {
    return {to * words,
            {1, to_stride[1] * words, to_stride[2] * words},
            from * words,
            {1, from_stride[1] * words, from_stride[2] * words},
            {extent[0] * words, extent[1], extent[2]}};
  }
};

/// A point in a queue that the host can wait for, while later work runs on.
class Marker {
 public:
  virtual ~Marker() = default;
  virtual void record() = 0;
  [[nodiscard]] virtual bool passed() const = 0;
  virtual void wait() const = 0;
  /// Both must be timed markers of one device, and have passed.
  [[nodiscard]] virtual double seconds_since(const Marker& earlier) const = 0;
};

/// Queues work again that was queued once before.
using Replay = std::function<void()>;

/// Work on one device that runs in order. It may still be running when a call returns.
class Queue {
 public:
  virtual ~Queue() = default;

  /// Both arrays are the device's or its staging memory. The boxes written must not overlap any other.
  virtual void copy(std::byte* to, const std::byte* from, std::span<const BoxCopy> boxes, int element_bytes) = 0;

  /// Between any memories of this process. On a GPU it takes a copy engine, and so can run beside any kernel.
  virtual void copy_bytes(std::byte* to, const std::byte* from, Index bytes) = 0;

  /// Later work here starts after what `other`, a queue of the same back end, holds now.
  virtual void follow(Queue& other) = 0;

  virtual std::unique_ptr<Marker> make_marker(bool timed) = 0;

  /// Returns when all queued work is done.
  virtual void wait() = 0;

  /// Records what `queue_work` would queue, and runs none of it. The work may branch to queues that follow this one, if
  /// this one follows them in the end. It must do the same in each replay, and must not wait or allocate.
  virtual Replay capture(const std::function<void()>& queue_work) = 0;

  /// Whether all queued work is done.
  [[nodiscard]] virtual bool idle() const = 0;

  /// Makes the device current, and returns the CUDA stream for a library's calls. Null on the host.
  virtual void* select_stream() = 0;
};

/// Each device has two queues. A GPU starts the urgent one's work first.
enum class Lane { main, urgent };

}  // namespace exastep
