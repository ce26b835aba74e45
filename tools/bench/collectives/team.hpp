#pragma once

#include "tools/bench/collectives/library.hpp"
#include "tools/bench/settings.hpp"

namespace exastep::bench {

/// This process's part in nccl-tests' method: its devices, each with two buffers that all sizes use.
class Team {
 public:
  /// Collective.
  Team(const Site& site, CollectiveLibrary& library, const NcclSettings& settings, Index buffer_bytes);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] int ranks() const { return site.group.size() * site.slots(); }

  const Site& site;
  CollectiveLibrary& library;
  const NcclSettings& settings;
  const Index buffer_bytes;
  std::vector<Buffer> sends;     ///< By slot.
  std::vector<Buffer> receives;  ///< By slot.
};

/// A timing is a batch of collectives, queued without a wait between them, over the number of them.
class BatchTrial final : public Trial {
 public:
  /// `all` is every process of the job. It is more than the team's where several teams run side by side.
  BatchTrial(const Communicator& all, Team& team, const Collective& collective, bool in_place);

  /// The larger of a rank's two buffers, which is the table's size.
  [[nodiscard]] Index size() const;
  [[nodiscard]] Index collectives_in_a_timing() const;
  /// This process's mean time to queue one collective.
  [[nodiscard]] double cpu_seconds() const { return cpu_seconds_ / static_cast<double>(timings_); }

  void prime() override;
  void run(Index warmup, std::span<double> seconds) override;
  void run_once() override;
  Index count_wrong() override;

 private:
  class Driver;

  /// Where one device's collective starts, in bytes.
  struct Place {
    Payload payload;
    const Buffer* send;
    Index send_offset;
    Index receive_offset;
  };

  void on_each_thread(const std::function<void(Driver&)>& work);

  const Communicator& all_;
  Team& team_;
  Collective collective_;
  std::vector<Place> places_;
  std::vector<Replay> graphs_;  ///< By thread.
  double cpu_seconds_ = 0;
  Index timings_ = 0;
};

}  // namespace exastep::bench
