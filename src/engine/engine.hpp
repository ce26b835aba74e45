#pragma once

#include "engine/placement.hpp"
#include "transport/exchange.hpp"

namespace exastep {

/// Watches the residuals of a run. It must answer alike on every rank.
class Monitor {
 public:
  virtual ~Monitor() = default;

  /// Whether to measure a sweep. They are numbered from 0, and asked about in order.
  virtual bool wants(Index sweep) = 0;

  /// `norm` is the 2-norm of the residuals that the sweep started from. Returns whether to go on.
  virtual bool observe(Index sweep, double norm) = 0;
};

/// Sweeps a grid that is spread over ranks. Every call that is not a plain accessor is collective.
class Engine {
 public:
  /// Allocates for the terms that the equations have. The caller then fills the blocks, and calls `start`.
  Engine(Communicator group, const Domain& domain, const Equations& equations, const EngineSettings& settings);

  [[nodiscard]] const Communicator& group() const { return group_; }
  [[nodiscard]] const Domain& domain() const { return domain_; }
  [[nodiscard]] Precision precision() const { return precision_; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] std::list<Block>& blocks() { return placement_.blocks; }

  [[nodiscard]] Index sweeps_done() const { return sweeps_done_; }
  /// Spent in `run` by the slowest rank, without compilation.
  [[nodiscard]] double seconds() const { return seconds_; }

  void start(const Equations& equations);

  /// Sweeps until `limit` are done in all, or the monitor says stop. It hears of each round of `depth` sweeps while the
  /// next one runs, so no device waits for it, and one more round may follow its "stop". Halos end up current.
  void run(std::optional<Index> limit, Monitor& monitor);

  void exchange_halos();

 private:
  /// Where the blocks put a round's sums. Two rounds can be under way.
  struct Readout {
    Index first = 0;
    SweepSet measured;
    std::vector<Memory> squares;
    std::vector<std::unique_ptr<Marker>> done;
  };

  void prepare(std::optional<Index> limit);
  void queue_round(int sweeps, Readout& readout);
  bool report(const Readout& readout, Monitor& monitor) const;

  Communicator group_;
  Domain domain_;
  Precision precision_;
  Placement placement_;
  std::unique_ptr<Exchange> exchange_;
  std::array<Readout, 2> readouts_;
  double norm_scale_ = 1;
  Index sweeps_done_ = 0;
  double seconds_ = 0;
};

}  // namespace exastep
