#pragma once

#include <cmath>

#include "field/distributed_field.hpp"

namespace exastep {

/// A Robin boundary's arrays, for a block's nodes on it. Boundary describes them.
struct RobinTerms {
  Patch rhs;
  Patch sink;
  Patch ambient;
};

/// A copy on the host of the field and the equations around some nodes.
struct LocalSystem {
  Patch field;
  ByCoefficient<Patch> slots;  ///< Of the coefficients that vary.
  Signature signature;         ///< It has those as stored, and no fixed regions: ask BlockOperator::is_fixed.
  Operator<double> op;         ///< Points into `slots` and the BlockOperator.
  Box inner;                   ///< The nodes on no boundary.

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

  /// What a slot of any kind holds for each node.
  [[nodiscard]] Patch read(Coefficient which, const Box& box) const;
  /// The fewest nodes of `box` that give the values of all in a slot that varies.
  [[nodiscard]] Box nodes_to_write(Coefficient which, const Box& box) const;
  /// The patch has such nodes.
  void write(Coefficient which, Patch patch);
  /// Of a slot that varies.
  [[nodiscard]] DeviceArray& array(Coefficient which) { return slots_[which].values; }

  /// Of a slot of that kind.
  [[nodiscard]] DeviceArray& materials(Coefficient which) { return slots_[which].materials; }

  /// For a slot with an expression. It compiles nothing, and CUDA graphs stay valid.
  void set_time(double time);

  void fix(const Point& at) { fixed_.set(block_.layout().index(at)); }
  [[nodiscard]] bool is_fixed(const Point& at) const { return count_fixed(box_at(at)) != 0; }
  [[nodiscard]] Index count_fixed(const Box& box) const { return fixed_.count(block_.layout(), box); }

  /// Empty where the block has no node on a Robin boundary.
  [[nodiscard]] RobinTerms& robin(int side) { return robin_[side]; }
  /// Tells the device of a change in `robin(side)` after the start. Its arrays stay where they are.
  void send_robin(int side, bool with_sink);

  /// For the owned nodes in `box`. Their neighbours are current only after an exchange.
  [[nodiscard]] LocalSystem fetch(const Box& box) const;
  /// Only where the device has ArrayWork, and for a box as that asks. It may come before `start`.
  [[nodiscard]] InnerSums examine(const Box& box);

  /// Comes after all arrays are written, and whenever the equation's constants have changed.
  void start();
  /// The equations as the device holds them since `start`.
  [[nodiscard]] const SweepSetup& setup() const { return setup_; }

 private:
  struct SlotArrays {
    DeviceArray values;
    DeviceArray materials;
  };
  struct RobinArrays {
    DeviceArray rhs;
    DeviceArray sink;
    DeviceArray ambient;  ///< Only a steady solve asks the device for it.
  };

  /// Everything but the arrays. The constants are rounded as the device holds them, even where Real is wider.
  template <class Real>
  [[nodiscard]] Operator<Real> constants(const Layout& layout) const;
  /// With the boundaries' arrays that have been sent.
  [[nodiscard]] SweepSetup device_setup();

  const DistributedField& field_;
  Block& block_;
  const Equation& equation_;
  ByCoefficient<SlotArrays> slots_;
  std::array<DeviceArray, 3> coordinates_;  ///< With `parameters_` and `time_`, only for an expression.
  DeviceArray parameters_;
  double time_ = 0;
  BitMask fixed_;
  Memory device_fixed_;
  std::array<RobinTerms, max_sides> robin_;
  std::array<RobinArrays, max_sides> device_robin_;
  SweepSetup setup_;
};

/// This rank's, in the order of the field's blocks.
using Operators = std::list<BlockOperator>;

/// Collective. Throws TooLarge on every rank if they do not fit.
Operators make_operators(DistributedField& field, const Equation& equation);

}  // namespace exastep
