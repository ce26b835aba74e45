#pragma once

#include <deque>
#include <map>

#include "sweep/block_sweeps.hpp"

namespace exastep {

/// The sum, over all ranks, of one sweep's squared residuals.
struct SweepSquares {
  Index sweep = 0;
  double sum = 0;
};

/// Queues rounds on this rank's devices: some sweeps, then an exchange. Two can be under way. Every call that is not a
/// plain accessor is collective.
class Rounds {
 public:
  explicit Rounds(DistributedField& field);
  Rounds(const Rounds&) = delete;
  Rounds& operator=(const Rounds&) = delete;
  ~Rounds();

  /// Comes each time that the operators have started. No round may be under way.
  void start(const Operators& operators);

  /// Compiles and captures now what rounds of these lengths will need.
  void prepare(const std::vector<int>& lengths);

  void queue(Index first_sweep, int sweeps, SweepSet measured);

  /// Waits for all but the newest `keep` rounds, and returns what they measured.
  std::vector<SweepSquares> collect(std::size_t keep);

  /// On any rank.
  [[nodiscard]] bool overlaps() const { return any_overlaps_; }
  [[nodiscard]] bool uses_graphs() const { return uses_graphs_; }
  /// The longest that one of this rank's devices has stood between its sweeps and its halos, if that is timed.
  [[nodiscard]] std::optional<double> wait_seconds() const;

 private:
  /// What a round leaves for the host. There is one for each turn of the exchange. The markers are by slot.
  struct Readout {
    std::unique_ptr<Reduction> squares;
    std::vector<std::unique_ptr<Marker>> swept;  ///< For timing, with `filled`.
    std::vector<std::unique_ptr<Marker>> filled;
    std::vector<std::unique_ptr<Marker>> done;
  };

  struct UnderWay {
    Index first_sweep = 0;
    SweepSet measured;
    int turn = 0;
  };

  [[nodiscard]] Queue& main_queue(int slot) const { return site().devices[slot]->queue(Lane::main); }
  [[nodiscard]] const Site& site() const { return field_.transport().site(); }
  void queue_stage(Stage stage, int sweeps, SweepSet measured);
  void queue_work(int sweeps, SweepSet measured);
  const Replay& graph_of(int sweeps, bool measured);
  void count_round(int sweeps);

  DistributedField& field_;
  Exchange& exchange_;
  int depth_;
  std::vector<BlockSweeps> blocks_;
  std::vector<int> block_slots_;
  bool overlaps_ = false;
  bool any_overlaps_ = false;
  bool uses_graphs_ = false;
  std::array<Readout, 2> readouts_;
  std::deque<UnderWay> under_way_;
  std::vector<double> waited_;  ///< By slot.
  /// By all that the work depends on: sweeps, whether it measures, the turn, and where the blocks' fields lie.
  std::map<std::tuple<int, bool, int, std::vector<std::byte*>>, Replay> graphs_;
};

}  // namespace exastep
