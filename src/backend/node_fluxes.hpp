// Each node's part of the flux through a side, or from a fixed region. It comes from differences of values, so no digit
// is lost to an offset. NVRTC compiles this too.
#pragma once

#include "backend/survey.hpp"

namespace exastep {

/// A box of nodes on one side, or around those of one region.
struct FluxPiece {
  Index lo[3];
  Index hi[3];
  Index first;  ///< The number of its first node, as all pieces' nodes are counted in storage order.
  int part;     ///< The side, or 6 plus the region.
};

/// The exact sums that come before those of the parts.
enum FluxSum : int {
  gross_flux_sum,
  flux_rounding_sum,  ///< Of each value's size, times what turns its rounding into an error of the flux.
  held_absorbed_sum,  ///< Of the sizes of absorption * u at Dirichlet nodes, which their sides and regions make up for.
  flux_sums
};

/// The arrays but `low` go by the nodes' numbers, and all may be null.
struct FluxData {
  const void* low = nullptr;          ///< The field's further digits.
  const unsigned* members = nullptr;  ///< One bit a node, set if it belongs to its piece's region.
  const double* sources = nullptr;    ///< In place of the slot.
  /// How fast the node's levels rise: the sum over its Dirichlet sides; that of each Robin side's ambient times its
  /// sink; or its region's value.
  const double* rises = nullptr;
  double capacity = 1;  ///< What turns the inverse of that slot into a capacity, in the equations' unit.
  double step = 0;      ///< Above 0 if a stiff Robin side's nodes follow their ambient in implicit steps this long.
};

template <class Stored>
class NodeFlux {
 public:
  EXASTEP_INLINE NodeFlux(const Surveyed<Stored>& block, const FluxData& data, const Index* at, Index number)
      : op_(block.op),
        signature_(block.signature),
        data_(data),
        at_(at),
        index_(index_in(op_, at)),
        rise_(data.rises == nullptr ? 0 : data.rises[number]),
        equation_(wide_equation<OneNode>(op_, signature_, at, false)),
        inflows_{op_, equation_, at, block.field + index_,
                 data.low == nullptr ? nullptr : static_cast<const Stored*>(data.low) + index_} {
    if (data.sources != nullptr) equation_.coefficients[Coefficient::source] = data.sources[number];
  }

  /// Calls `add(sum, term)` for each FluxSum, and with `flux_sums` for the part's own.
  template <class Add>
  EXASTEP_INLINE void add_to(int part, Add add) const {
    const bool on_dirichlet_side = part < 6 && op_.boundaries[part].dirichlet;
    if (on_dirichlet_side && is_fixed(op_, signature_, index_)) return;
    const bool is_held = is_dirichlet(op_, signature_, at_);
    const double residual = inflows_.total(signature_);
    Share own{};
    if (part >= 6) {
      own = of_region(residual);
    } else {
      own = on_dirichlet_side ? of_dirichlet_side(part, residual) : of_robin_side(part, residual, is_held);
    }
    const double share = share_at(op_, at_);
    const double size = size_of(OneNode::load(inflows_.field));
    add(flux_sums, share * own.flux);
    add(gross_flux_sum, share * size_of(own.flux));
    add(flux_rounding_sum, share * own.conductance * size);
    if (is_held) add(held_absorbed_sum, share * equation_.coefficients[Coefficient::absorption] * size);
  }

 private:
  struct Share {
    double flux;
    double conductance;  ///< What turns the node's rounding into an error of that.
  };

  [[nodiscard]] EXASTEP_INLINE double capacity() const {
    return data_.capacity / equation_.coefficients[Coefficient::capacity];
  }
  /// The rate at which the node stores heat as it follows its levels.
  [[nodiscard]] EXASTEP_INLINE double storing() const { return rise_ == 0 ? 0 : capacity() * rise_; }

  [[nodiscard]] EXASTEP_INLINE Share of_region(double residual) const {
    Share share{storing() - residual, 0};
    EXASTEP_UNROLL
    for (int side = 0; side < 6; ++side) {
      if (side < 2 * signature_.dims && !is_fixed(op_, signature_, index_ + offset_across(op_.stride, side)))
        share.conductance += equation_.weight[side];
    }
    return share;
  }

  [[nodiscard]] EXASTEP_INLINE Share of_robin_side(int side, double residual, bool is_held) const {
    constexpr double stiff = 1e3;
    const auto& boundary = op_.boundaries[side];
    const double sink = boundary.sink[index_in(boundary, at_)];
    double inward = 0;
    EXASTEP_UNROLL
    for (const double weight : equation_.weight) inward += weight;
    const bool is_stiff = data_.step > 0 && !is_held && sink > stiff * (inward + capacity() / data_.step);
    if (!is_stiff) return {inflows_.through_boundary(side), sink};
    // Such a node is as good as a Dirichlet node. Its drop from the ambient is mostly rounding, but its balance gives
    // the flux.
    const double excess = residual - storing() / equation_.sink;
    return {inflows_.through_boundary(side) - sink / equation_.sink * excess, inward};
  }

  /// Where Dirichlet sides meet, each supplies what flows along its own axis, and they share the rest equally.
  [[nodiscard]] EXASTEP_INLINE Share of_dirichlet_side(int side, double residual) const {
    double rest = residual;
    int dirichlet_sides = 0;
    EXASTEP_UNROLL
    for (int other = 0; other < 6; ++other) {
      if (!op_.boundaries[other].dirichlet || op_.boundaries[other].position != at_[other / 2]) continue;
      rest -= inflows_.through_face(other ^ 1);
      ++dirichlet_sides;
    }
    return {(storing() / dirichlet_sides - rest) / dirichlet_sides - inflows_.through_face(side ^ 1),
            equation_.weight[side ^ 1]};
  }

  const Operator<RealOf<Stored>>& op_;
  const Signature& signature_;
  const FluxData& data_;
  const Index* at_;
  Index index_;
  double rise_;
  NodeEquation<double> equation_;
  NodeInflows<RealOf<Stored>, double, Stored> inflows_;
};

template <class Stored, class Add>
EXASTEP_INLINE void add_flux(const Surveyed<Stored>& block, const FluxData& data, int part, const Index* at,
                             Index number, Add add) {
  if (data.members == nullptr || (data.members[number >> 5] >> (number & 31) & 1U) != 0)
    NodeFlux<Stored>(block, data, at, number).add_to(part, add);
}

}  // namespace exastep
