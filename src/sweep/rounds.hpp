#pragma once

#include <deque>
#include <map>

#include "field/placement.hpp"
#include "transport/exchange.hpp"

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
  Rounds(const Communicator& group, const Domain& domain, Placement& placement, const EngineSettings& settings);
  Rounds(const Rounds&) = delete;
  Rounds& operator=(const Rounds&) = delete;
  ~Rounds();

  /// Comes whenever the blocks are about to start, since graphs hold what those then replace.
  void drop_graphs() { graphs_.clear(); }
  /// Comes after the blocks have started.
  void choose_overlap();

  /// Compiles and captures now what rounds of these lengths will need.
  void prepare(const std::vector<int>& lengths);

  void queue(Index first_sweep, int sweeps, SweepSet measured);

  /// Waits for all but the newest `keep` rounds, and returns what they measured.
  std::vector<SweepSquares> collect(std::size_t keep);

  /// No round may be under way. Returns when the halos are filled. The quantity has the field's precision.
  void exchange_halos(Quantity quantity = Quantity::field);

  [[nodiscard]] Transport& transport() const { return *transport_; }
  /// On any rank.
  [[nodiscard]] bool overlaps() const { return any_overlaps_; }
  [[nodiscard]] bool may_use_graphs() const { return settings_.graphs; }
  [[nodiscard]] bool uses_graphs() const { return uses_graphs_; }
  /// The longest that one of this rank's devices has stood between its sweeps and its halos, if that is timed.
  [[nodiscard]] std::optional<double> wait_seconds() const;

 private:
  /// What a round leaves for the host. There is one for each turn of the exchange.
  struct Readout {
    std::unique_ptr<Reduction> squares;
    std::vector<std::unique_ptr<Marker>> swept;  ///< By slot, like the next two. These two are for timing.
    std::vector<std::unique_ptr<Marker>> filled;
    std::vector<std::unique_ptr<Marker>> done;
  };

  struct UnderWay {
    Index first_sweep = 0;
    SweepSet measured;
    int turn = 0;
  };

  [[nodiscard]] Queue& main_queue(int slot) const { return site().devices[slot]->queue(Lane::main); }
  [[nodiscard]] const Site& site() const { return transport_->site(); }
  void queue_stage(Stage stage, int sweeps, SweepSet measured);
  void queue_work(int sweeps, SweepSet measured);
  const Replay& graph_of(int sweeps, bool measured);
  void count_round(int sweeps);

  std::list<Block>& blocks_;
  int depth_;
  EngineSettings settings_;
  std::vector<int> block_slots_;
  std::unique_ptr<Transport> transport_;
  std::optional<Exchange> exchange_;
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
