#pragma once

#include "tools/bench/payload/payload.hpp"
#include "tools/bench/timing/trial.hpp"

namespace exastep::bench {

/// Transfers on a device's queue, from one buffer to another. The device's own clock times them.
class QueuedTrial final : public Trial {
 public:
  struct Buffers {
    Buffer from;
    Buffer to;
    Pattern sent;  ///< By this rank, if it sends.
    std::optional<Pattern> expected;
  };

  /// `queue_work(n)` queues n repeats of the transfer. A timing holds `repeats`, to outlast the clock's step.
  QueuedTrial(Queue& queue, Buffers buffers, Index repeats, std::function<void(const Buffers&, Index)> queue_work);

  void prime() override;
  void run(Index warmup, std::span<double> seconds) override;
  void run_once() override;
  Index count_wrong() override { return buffers_.expected ? buffers_.to.count_wrong(0, *buffers_.expected) : 0; }

 private:
  Queue& queue_;
  Buffers buffers_;
  Index repeats_;
  std::function<void(const Buffers&, Index)> queue_work_;
  std::unique_ptr<Marker> start_ = queue_.make_marker(true);
  std::unique_ptr<Marker> end_ = queue_.make_marker(true);
};

/// Enough repeats of `bytes` to take a millisecond or so, within 1 to `most`.
constexpr Index repeats_for(Index bytes, Index most) {
  return std::clamp<Index>((Index{1} << 28) / std::max<Index>(bytes, 1), 1, most);
}

/// Copies between the memories of two GPUs, or of one and the host, which is pinned and given as null.
std::unique_ptr<Trial> make_copy_trial(Device* from, Device* to, Index bytes);

}  // namespace exastep::bench
