#pragma once

#include "equation/equation.hpp"
#include "field/block.hpp"

namespace exastep {

/// What a block has that changes in time, but for an expression.
struct ChangingParts {
  std::array<Box, max_sides> sides{};          ///< The nodes of each Robin boundary that changes.
  std::array<Box, max_sides> sinks{};          ///< The same, if its transfer does.
  std::vector<std::pair<Index, Index>> nodes;  ///< The index of each such Dirichlet node, and of its value.
  Index values = 0;
};

/// A block's Sheet for each sweep of a round. The host writes those of one round while the device uses the last one's.
class Sheets {
 public:
  /// The block and the equation must outlive it.
  Sheets(Block& block, Precision stored, const Equation& equation, ChangingParts parts);

  [[nodiscard]] Index bytes_of_one() const { return bytes_; }
  /// Comes once, before any other call.
  void allocate(int count);

  // Threads may write different things at once.
  void write_expression(int sweep, double time, const Support& support);
  void write_robin(int sweep, int side, const Patch& rhs, const Patch& sink);
  void write_values(int sweep, Index first, std::span<const double> values);
  /// Queues the copy of the first `count`. The call before the last must have been carried out before the next write.
  void send(int count);

  /// Gives the operator and the set-up the device's copy.
  void lend(SweepSetup& setup) const;

 private:
  /// One array of a Robin boundary. It has no size if that does not change.
  struct SideArray {
    Layout layout;
    Index offset = 0;
  };

  void write_side(int sweep, const SideArray& array, const Patch& patch);
  template <class Element>
  [[nodiscard]] Element* on_host(int sweep, Index offset) const {
    return reinterpret_cast<Element*>(staged_.get() + (Index{turn_} * count_ + sweep) * bytes_ + offset);
  }

  Device& device_;
  Precision stored_;
  const SlotExpression* expression_;  ///< With `lines_`, null if there is none.
  std::shared_ptr<const LineTable> lines_;
  std::string device_function_;
  // A sheet starts with the expression's support and lines. Offsets within it count bytes.
  std::array<SideArray, max_sides> rhs_;
  std::array<SideArray, max_sides> sinks_;
  Index values_offset_ = 0;
  Index bytes_ = 0;
  int count_ = 0;
  int turn_ = 0;
  Memory nodes_;
  Memory entries_;
  Memory staged_;
  Memory sent_;
};

}  // namespace exastep
