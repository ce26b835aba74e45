#pragma once

#include <cmath>

#include <memory>

#include "backend/array_work.hpp"
#include "backend/device.hpp"
#include "equation/equation.hpp"
#include "grid/patch.hpp"

namespace exastep {

/// Writing the `field` sets both of its copies. `current` and `spare` are one copy each.
enum class Quantity { field, resistance, source, inverse_capacity, current, spare };

/// A fed wall's terms, for the block's nodes on it.
struct WallTerms {
  Patch inflow;
  Patch leak;
  Patch ambient;  ///< Where there is a leak: the value at which nothing flows. It has the digits that `inflow` loses.
};

/// A copy on the host of the field and the equations around some nodes.
struct LocalSystem {
  Patch field;
  std::array<Patch, 3> coefficients;
  Operator<double> op;  ///< Points into `coefficients` and the block. It has no mask: ask Block::is_fixed.
  Box inner;            ///< The nodes on no wall.

  [[nodiscard]] bool conducts(const Point& at) const {
    return coefficients[0].values.empty() || !std::isinf(coefficients[0][at]);
  }
};

/// When a pass is queued in its round. A round's last pass may be cut in two, so that its edges can be sent early.
enum class Stage { whole, edges, interior };

/// Edges that must go before an interior that fills the device take about as long as this many of its updates, however
/// few they are.
constexpr Index updates_of_early_edges = Index{1} << 27;

/// Whether the interior takes long enough to be worth a pass of its own for the edges. The first two count nodes.
bool overlap_pays(Index owned, Index interior, Index depth, bool fills_device);

/// One box of the grid on one device: two copies of the field, the coefficients that vary, and halos.
class Block {
 public:
  /// The device memory that such a block takes.
  static double bytes_needed(const Domain& domain, const Box& owned, int depth, Precision precision,
                             const Equations& equations);

  /// Only which terms the equations have matters here. All arrays start as 0. The device must outlive the block.
  Block(Device& device, const Domain& domain, const Box& owned, int depth, Precision precision,
        const Equations& equations);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() = default;

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] const Box& owned() const { return geometry_.owned; }
  /// Its box adds the halo to the owned nodes, and beyond each wall as many layers as a sweep reaches. Those hold
  /// zeros, unless they are written.
  [[nodiscard]] const Layout& layout() const { return geometry_.layout; }
  [[nodiscard]] std::byte* field() const { return fields_[current_].get(); }
  /// The copy that a sweep would write. A method that does no sweeps may use its free nodes.
  [[nodiscard]] std::byte* spare_field() const { return fields_[1 - current_].get(); }
  /// Where the field will lie after a round of that many sweeps.
  [[nodiscard]] std::byte* field_after(int sweeps) const { return fields_[copy_after(sweeps)].get(); }

  [[nodiscard]] std::byte* array_of(Quantity quantity) const;

  /// Rounds to the block's precision.
  void write(Quantity quantity, const Patch& patch);
  [[nodiscard]] Patch read(Quantity quantity, const Box& box);
  /// Disjoint boxes of the field, in both copies. `values` has one box after the other.
  void write_held(std::span<const Box> boxes, std::span<const double> values);
  void fill(Quantity quantity, const Box& box, double value);

  /// Whether the device can read or write that array by itself.
  [[nodiscard]] bool reaches(const ArrayView& array) const;

  /// Only for such an array. The nodes of `box` go to those that lie `shift` further.
  ValueRange load(Quantity quantity, const LabelledView& from, const Box& box, const Point& shift, Scaling scaling);

  /// The field's owned nodes. Likewise.
  void store(const ArrayView& to);

  /// Only where the device has ArrayWork, and for a box as that asks. It may come before `start`.
  [[nodiscard]] InnerSums examine(const Box& box, const Equations& equations);

  /// Comes after a round of one sweep. Takes the owned nodes back to that share of the way from their old values.
  void shorten_sweep(double share);

  void fix(const Point& at) { fixed_.set(layout().index(at)); }
  [[nodiscard]] bool is_fixed(const Point& at) const { return count_fixed(box_at(at)) != 0; }
  [[nodiscard]] Index count_fixed(const Box& box) const { return fixed_.count(layout(), box); }
  [[nodiscard]] WallTerms& wall(int side) { return walls_[side]; }
  /// Tells the device of a change in `wall(side)` after the start. Its arrays stay where they are.
  void send_wall(int side, bool with_leak);
  /// Gives the device the ambients of the fed walls, laid out as their inflows are. Only a compensated field needs
  /// them.
  void send_ambients();
  [[nodiscard]] const std::byte* ambient_of(int side) const { return device_ambients_[side].get(); }

  /// For the owned nodes in `box`. Their neighbours are current only after an exchange.
  [[nodiscard]] LocalSystem fetch(const Box& box, const Equations& equations);

  /// Comes after all coefficients are written, and before any of the calls below.
  void start(const Equations& equations, const std::optional<KernelShape>& shape);

  /// The equations as the device holds them.
  [[nodiscard]] const SweepSetup& setup() const { return setup_; }
  [[nodiscard]] bool fills_device() const { return sweeper_->fills_device(); }
  [[nodiscard]] bool overlap_pays() const;
  void set_edges_first(bool edges_first) { edges_first_ = edges_first; }

  void prepare(int sweeps, SweepSet measured);

  /// Queues one stage of a round, of at most as many sweeps as the halo is deep. `squares` is as for Sweeper::run.
  void queue(Stage stage, int sweeps, SweepSet measured, double* squares) const;

  /// Comes after all stages of a round, or a graph of them, are queued.
  void count(int sweeps) { current_ = copy_after(sweeps); }

 private:
  struct Step {
    Stage stage;
    Pass pass;
    int first_sweep;
  };

  [[nodiscard]] std::vector<Step> steps_of(int sweeps, SweepSet measured) const;
  [[nodiscard]] int copy_after(int sweeps) const;
  [[nodiscard]] Queue& main_queue() const { return device_.queue(Lane::main); }
  [[nodiscard]] Precision precision_of(Quantity quantity) const {
    return quantity == Quantity::field || quantity >= Quantity::current ? precision_ : real_;
  }
  [[nodiscard]] std::byte* staging(Index bytes);
  [[nodiscard]] std::byte* staged(std::span<const double> values, Precision precision);
  void upload(std::byte* to, const Layout& layout, const Patch& patch, Precision precision);
  [[nodiscard]] Patch download(const std::byte* from, const Box& box, Precision precision);
  void copy_to_spare(const Box& box);
  void send_fixed();

  /// Without the walls' arrays.
  [[nodiscard]] SweepSetup inner_setup(const Equations& equations);

  Device& device_;
  BlockGeometry geometry_;
  Precision precision_;
  Precision real_;  ///< Of the arithmetic and the coefficients.
  int depth_;
  Index radius_;
  bool edges_first_ = false;
  std::array<Memory, 2> fields_;
  int current_ = 0;
  std::array<Memory, 3> coefficients_;  ///< In the order of Quantity.
  BitMask fixed_;
  std::array<WallTerms, max_sides> walls_;
  Memory device_fixed_;
  std::array<std::array<Memory, 2>, max_sides> device_walls_;  ///< Inflow and leak.
  std::array<Memory, max_sides> device_ambients_;
  Memory staging_;
  Index staging_bytes_ = 0;
  SweepSetup setup_;
  std::unique_ptr<Sweeper> sweeper_;
};

}  // namespace exastep
