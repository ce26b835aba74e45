#pragma once

#include <cmath>

#include "field/distributed_field.hpp"
#include "field/region_nodes.hpp"
#include "field/sheets.hpp"

namespace exastep {

/// A Robin boundary's arrays, for a block's nodes on it. Boundary describes them.
struct RobinTerms {
  Patch rhs;
  Patch sink;
  Patch ambient;
};

/// The same for a boundary on which they do not vary.
struct RobinValues {
  double rhs = 0;
  double sink = 0;
  double ambient = 0;
};

/// A copy on the host of the field and the equations around some nodes.
struct LocalSystem {
  Patch field;
  ByCoefficient<Patch> slots;  ///< Of the coefficients that vary.
  std::array<Patch, 3> faces;
  Signature signature;  ///< It has those as stored, and no fixed regions: ask BlockOperator::is_fixed.
  Operator<double> op;  ///< Points into `slots` and the BlockOperator.
  Box inner;            ///< The nodes on no boundary.

  [[nodiscard]] bool conducts(const Point& at) const {
    return !signature.varies(Coefficient::conductivity) || !std::isinf(slots[Coefficient::conductivity][at]);
  }
};

/// The equations of one block's nodes, on its device: the coefficients' slots, fixed regions and Robin boundaries.
class BlockOperator {
 public:
  /// All arrays start as 0. The arguments must outlive it. The equation's constants may change before any `start`.
  BlockOperator(const DistributedField& field, Block& block, const Equation& equation);
  BlockOperator(const BlockOperator&) = delete;
  BlockOperator& operator=(const BlockOperator&) = delete;
  ~BlockOperator() = default;

  [[nodiscard]] Block& block() const { return block_; }
  [[nodiscard]] const Box& owned() const { return block_.owned(); }

  // Each makes arrays anew for the equation as it stands. They start as 0, but for the Robin terms'.
  void reset_slot(Coefficient which);
  void reset_regions();
  void reset_robin();

  /// What a slot of any kind holds for each node.
  [[nodiscard]] Patch read(Coefficient which, const Box& box) const;
  /// The fewest nodes of `box` that give the values of all in a slot that varies.
  [[nodiscard]] Box nodes_to_write(Coefficient which, const Box& box) const;
  /// The patch has such nodes.
  void write(Coefficient which, Patch patch);
  /// Of a slot that varies.
  [[nodiscard]] DeviceArray& array(Coefficient which) { return slots_[which].values; }

  /// With Signature::on_faces. The last face of the grid along the axis lies in the layer beyond the boundary.
  [[nodiscard]] DeviceArray& faces(int axis) { return faces_[axis]; }
  /// Of some nodes on a side, between them and it. A uniform one counts as 1.
  [[nodiscard]] Patch conductivity_towards(int side, const Box& nodes) const;

  /// Of a slot of that kind.
  [[nodiscard]] DeviceArray& materials(Coefficient which) { return slots_[which].materials; }

  /// Queues what the first sheet means for the arrays: the Dirichlet values in both copies, and a stored expression.
  void take_sheet();

  void fix(const Point& at) { fixed_.set(block_.layout().index(at)); }
  [[nodiscard]] bool is_fixed(const Point& at) const { return count_fixed(box_at(at)) != 0; }
  [[nodiscard]] Index count_fixed(const Box& box) const { return fixed_.count(block_.layout(), box); }

  [[nodiscard]] RegionNodes& regions() { return regions_; }

  /// The host's copy, which is made at the first call. Empty where the block has no node on a Robin boundary.
  [[nodiscard]] RobinTerms& robin(int side) const;
  /// Tells the device of a change in `robin(side)`. Its arrays stay where they are.
  void send_robin(int side, bool with_sink);
  /// In place of those two. It takes no work on the host for each node.
  void fill_robin(int side, const RobinValues& values);
  /// The same for a side with one value, whose sinks are `weight` times `conductivity_towards`. The conductivity is
  /// stored. Returns false, and the side must be written anew, if a term does not fit the precision.
  bool hold_side(int side, double weight, double value);
  /// Empty unless the side was held so.
  [[nodiscard]] const std::optional<ValueRange>& held_sinks(int side) const { return held_sinks_[side]; }
  /// Empty unless the side was filled so.
  [[nodiscard]] const std::optional<RobinValues>& uniform_robin(int side) const { return uniform_robin_[side]; }
  /// Only fluxes need them in a transient problem, so `send_robin` leaves them to this.
  void send_ambients();

  /// For the owned nodes in `box`. Their neighbours are current only after an exchange.
  [[nodiscard]] LocalSystem fetch(const Box& box) const;
  /// It may come before `start`. A slot with an expression counts as 0.
  [[nodiscard]] SurveySetup survey_setup();

  /// Comes after all arrays are written, and whenever the equation's constants have changed.
  void start();
  /// The equations as the device holds them since `start`.
  [[nodiscard]] const SweepSetup& setup() const { return setup_; }

  std::optional<Sheets> sheets;  ///< If any data changes in time.
  double time = 0;               ///< That `read` takes for an expression.

 private:
  struct SlotArrays {
    DeviceArray values;
    DeviceArray materials;
  };
  struct RobinArrays {
    DeviceArray rhs;
    DeviceArray sink;
    DeviceArray ambient;
    bool lacks_ambient = false;
  };

  /// Everything but the arrays. The constants are rounded as the device holds them, even where Real is wider.
  template <class Real>
  [[nodiscard]] Operator<Real> constants(const Layout& layout) const;
  [[nodiscard]] SweepSetup device_setup();

  const DistributedField& field_;
  Block& block_;
  const Equation& equation_;
  ByCoefficient<SlotArrays> slots_;
  std::array<DeviceArray, 3> faces_;
  BitMask fixed_;
  Memory device_fixed_;
  RegionNodes regions_;
  mutable std::array<RobinTerms, max_sides> robin_;
  std::array<std::optional<RobinValues>, max_sides> uniform_robin_;
  std::array<std::optional<ValueRange>, max_sides> held_sinks_;
  std::array<RobinArrays, max_sides> device_robin_;
  SweepSetup setup_;
};

/// This rank's, in the order of the field's blocks.
using Operators = std::list<BlockOperator>;

/// Collective. Throws TooLarge on every rank if they do not fit.
Operators make_operators(DistributedField& field, const Equation& equation);

}  // namespace exastep
