#pragma once

#include "tools/bench/catalogue.hpp"
#include "tools/bench/mpi/collective_calls.hpp"
#include "tools/bench/mpi/neighbours.hpp"

namespace exastep::bench {

/// Each call is timed alone, with an untimed barrier after it.
class CollectiveTrial final : public Trial {
 public:
  /// Seconds spent in each part of the timed non-blocking calls, on this rank.
  struct Parts {
    double start = 0;
    double compute = 0;
    double test = 0;
    double wait = 0;
    Index calls = 0;
  };

  /// Only neighbourhood collectives look at the topology's edges.
  CollectiveTrial(const Topology& topology, const CollectiveCall& call, const OsuSettings& settings, Device* gpu,
                  const Case& step);

  /// From now on the call is non-blocking, and the rank computes for this long before it waits.
  void overlap_with(double compute_seconds);
  [[nodiscard]] const Parts& parts() const { return parts_; }

  void prime() override { payload_.prime(source(), send_offset_, receive_, receive_offset_); }
  void run(Index warmup, std::span<double> seconds) override;
  void run_once() override;
  Index count_wrong() override { return payload_.count_wrong(receive_, receive_offset_); }

 private:
  [[nodiscard]] const Buffer& source() const { return sends_from_receive_ ? receive_ : send_; }
  void aim_at(int root);
  void overlap(Parts& parts);

  const CollectiveCall& call_;
  const OsuSettings& settings_;
  int ranks_;
  Arguments arguments_;
  Payload payload_;
  Buffer send_;
  Buffer receive_;
  bool sends_from_receive_ = false;
  Index send_offset_ = 0;  ///< In bytes, like the next. They are not 0 only in place.
  Index receive_offset_ = 0;
  std::optional<double> compute_seconds_;
  Parts parts_;
};

}  // namespace exastep::bench
