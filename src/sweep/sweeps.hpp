#pragma once

#include "app/meter/job_meter.hpp"
#include "sweep/rounds.hpp"

namespace exastep {

/// Watches the residuals of a run. It must answer alike on every rank.
class Monitor {
 public:
  virtual ~Monitor() = default;

  /// Whether to measure a sweep. They are numbered from 0, and asked about in order.
  virtual bool wants(Index sweep) = 0;

  /// `norm` is the 2-norm of the residuals that the sweep started from.
  virtual void observe(Index sweep, double norm) = 0;

  [[nodiscard]] virtual bool says_stop() const { return false; }
};

/// Interrupts a run between rounds, which changes nothing that follows. It must answer alike on every rank.
class Interruption {
 public:
  virtual ~Interruption() = default;

  /// Asked after each round is queued.
  virtual bool due() = 0;

  /// Called when it is due, and once more as the run ends. The devices are idle. Returns whether to go on.
  virtual bool take() = 0;
};

/// How far a run has come. With the field and the monitor's state, it decides all that follows.
struct Position {
  Index sweeps = 0;
  std::vector<SweepSquares> unheard;  ///< Measured, but not yet told to the monitor.
};

/// Sweeps a grid that is spread over ranks. Every call that is not a plain accessor is collective.
class Engine {
 public:
  /// Allocates for the terms that the equations have. The caller then fills the blocks, and calls `start`.
  Engine(Communicator group, const Domain& domain, const Equations& equations, const EngineSettings& settings);

  [[nodiscard]] const Communicator& group() const { return group_; }
  [[nodiscard]] const Domain& domain() const { return domain_; }
  /// Of the arithmetic and the coefficients, and of the field as it is written to files.
  [[nodiscard]] Precision precision() const { return arithmetic_of(precision_); }
  [[nodiscard]] Precision stored_precision() const { return precision_; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const Rounds& rounds() const { return rounds_; }
  [[nodiscard]] std::list<Block>& blocks() { return placement_.blocks; }

  [[nodiscard]] const Position& position() const { return position_; }
  [[nodiscard]] Index sweeps_done() const { return position_.sweeps; }
  /// The sweeps that were done before this process took the run up.
  [[nodiscard]] std::optional<Index> resumed_at() const { return resumed_at_; }
  /// Spent in `run` by the slowest rank, without compilation and interruptions.
  [[nodiscard]] double seconds() const { return seconds_; }

  /// Whether the settings' `wants_stop` says so on this rank. Not collective.
  [[nodiscard]] bool wants_stop() const { return wants_stop_ && wants_stop_(); }

  /// Throws Interrupted if it does on any. `run` does this after each round.
  void stop_if_wanted() const;

  /// Meters every later `run`, over the same time as `seconds`.
  void start_meter();
  /// Only after `start_meter`.
  [[nodiscard]] JobEnergy energy();

  /// It may come again between two runs, with other constants.
  void start(const Equations& equations);

  /// Comes after `start`, once the owned nodes hold the field of that position.
  void resume(const Position& position);

  /// Sweeps until `limit` are done in all, or the monitor says stop. Rounds end at multiples of the depth. The monitor
  /// hears of each while the next one runs, so no device waits for it, and one more round may follow its "stop". In the
  /// end it has heard of all, and the halos are current.
  void run(std::optional<Index> limit, Monitor& monitor, Interruption* interruption = nullptr);

  /// `run` for a method that changes the field by itself. Each call of `iterate` counts as a sweep, and the method
  /// leaves the devices idle. It is called while `unfinished` says so.
  void run(const std::function<bool()>& unfinished, const std::function<void()>& iterate, Interruption* interruption);
  /// Compiles what `sweep_once` needs, which would otherwise count as its time.
  void prepare_single_sweeps() { rounds_.prepare({1}); }
  /// One sweep that is not counted, for such a method. It leaves the devices idle and the halos current.
  void sweep_once();
  /// Calls `look` while the field is `share` of the way through the next sweep, and then takes that sweep back.
  void look_ahead(double share, const std::function<void()>& look);
  /// Counts other work as part of `seconds` and the energy.
  void timed(const std::function<void()>& work);
  void exchange_halos(Quantity quantity = Quantity::field) { rounds_.exchange_halos(quantity); }
  /// For what blocks were told to write. One graph drives all devices, and is not ordered after the others' queues.
  void wait_for_devices();

 private:
  [[nodiscard]] bool must_stop() const { return wants_stop_ && group_.any(wants_stop_()); }
  void collect(std::size_t keep);
  void tell(Monitor& monitor, Index before_sweep);

  Communicator group_;
  Domain domain_;
  Precision precision_;
  std::function<bool()> wants_stop_;
  Placement placement_;
  Rounds rounds_;
  double norm_scale_ = 1;
  Position position_;
  std::optional<Index> resumed_at_;
  double seconds_ = 0;
  std::optional<JobMeter> meter_;
};

}  // namespace exastep
