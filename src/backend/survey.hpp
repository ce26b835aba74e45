// What the analysis finds at each node of a block, where its arrays lie. NVRTC compiles this too.
//
// Stored values are widened to double, so that nothing derived from them is rounded again. `Lanes` reads one node, or
// on a CPU several along x, which then lie two or more from the boundaries along x.
#pragma once

#include "backend/findings.hpp"

namespace exastep {

/// Each fills the members of Findings that name it.
enum class Goal { start, state, limits, loss };

/// The exact sums of each goal.
enum StartSum : int { net_source_sum, gross_source_sum };
enum StateSum : int { integral_sum };
/// Of the next explicit step's changes, and of what rounding would add to each. All are in last digits.
enum LossSum : int {
  net_loss_sum,
  weighted_loss_sum,  ///< By the change.
  opposed_loss_sum,   ///< By the change's sign.
  squared_change_sum,
  survey_sums
};

/// Sums go by each node's share of a cell. All members are of type Value, so that a lane can be picked out.
template <class Value>
struct Findings {
  // Start and state, of all nodes.
  Extremes<Value> field;
  // Start and state, of the free nodes of a steady problem.
  Squares<Value> residual;
  // Start. Each `any` is 0 or 1.
  Squares<Value> right_hand_side;  ///< The residuals if every free node were 0.
  Value any_dirichlet{};           ///< Also a node that conducts to a side with a value.
  Value any_sink{};
  Value any_insulator{};
  // State.
  Extremes<Value> conducting;  ///< The field where the conductivity is above 0.
  Squares<Value> magnitude;    ///< The diagonal times the value.
  Value largest_residual{};
  Value gross_residual{};  ///< The sum of their sizes.
  Value net_residual{};
  Value weighted_residual{};  ///< The sum of each times its node's value.
  Value absorbed{};           ///< The sum of the sizes of source - absorption * u.
  Value gross_absorbed{};     ///< The sum of the sizes of absorption * u.
  // Limits, of the free nodes.
  Value absorption{};   ///< The sum of that coefficient.
  Value stable_rate{};  ///< The inverses of the StepLimits.
  Value monotone_rate{};
  // Loss.
  Value largest_change{};

  EXASTEP_INLINE void merge(const Findings& other) {
    field.merge(other.field);
    residual.merge(other.residual);
    right_hand_side.merge(other.right_hand_side);
    any_dirichlet = greater(any_dirichlet, other.any_dirichlet);
    any_sink = greater(any_sink, other.any_sink);
    any_insulator = greater(any_insulator, other.any_insulator);
    conducting.merge(other.conducting);
    magnitude.merge(other.magnitude);
    largest_residual = greater(largest_residual, other.largest_residual);
    gross_residual = gross_residual + other.gross_residual;
    net_residual = net_residual + other.net_residual;
    weighted_residual = weighted_residual + other.weighted_residual;
    absorbed = absorbed + other.absorbed;
    gross_absorbed = gross_absorbed + other.gross_absorbed;
    absorption = absorption + other.absorption;
    stable_rate = greater(stable_rate, other.stable_rate);
    monotone_rate = greater(monotone_rate, other.monotone_rate);
    largest_change = greater(largest_change, other.largest_change);
  }
};

/// A block's equations and field.
template <class Stored>
struct Surveyed {
  Signature signature;  ///< No slot has an expression.
  Operator<RealOf<Stored>> op;
  const Stored* field;
  unsigned value_sides;  ///< One bit for each side that has a value.
  double digit;          ///< The unit of a loss.
};

/// Poisson's and Helmholtz's equations in 3D. They are solved so fast that their surveys get code of their own.
EXASTEP_INLINE bool is_plain(const Signature& signature) {
  return signature.dims == 3 && signature.steady && signature.has_uniform_matrix() && !signature.has_fixed;
}

/// With `Plain`, the same in members that the compiler knows.
template <bool Plain>
EXASTEP_INLINE Signature as_known(const Signature& signature) {
  if constexpr (!Plain) return signature;
  Signature known;
  known.dims = 3;
  known.slots[Coefficient::absorption] = SlotKind::constant;
  known.slots[Coefficient::source] = signature.slots[Coefficient::source];
  return known;
}

struct OneNode {
  using Value = double;

  template <class Stored>
  static EXASTEP_INLINE double load(const Stored* from) {
    return static_cast<RealOf<Stored>>(*from);
  }
  template <class Real>
  static EXASTEP_INLINE double slot(const Operator<Real>& op, const Signature& signature, Coefficient which,
                                    const Index* at, Index index) {
    return slot_at(op, signature, which, at, index);
  }
  /// Whether the node is fixed, or else `otherwise`.
  template <class Real>
  static EXASTEP_INLINE bool fixed_or(const Operator<Real>& op, const Signature& signature, Index index,
                                      bool otherwise) {
    return otherwise || is_fixed(op, signature, index);
  }
};

/// Of a spacing. A lone node owns its whole axis.
template <class Real>
EXASTEP_INLINE double share_along(const Operator<Real>& op, Index axis, const Index* at) {
  const Boundary<Real>& low = op.boundaries[2 * axis];
  const bool on_one_side = (low.position == at[axis]) != (op.boundaries[2 * axis + 1].position == at[axis]);
  return on_one_side && low.inner_factor != 1 ? 0.5 : 1;
}

/// Of a cell's volume.
template <class Real>
EXASTEP_INLINE double share_at(const Operator<Real>& op, const Index* at) {
  return share_along(op, 0, at) * share_along(op, 1, at) * share_along(op, 2, at);
}

/// Dirichlet nodes get their full equations too, since what they lack is the flux that keeps them at their values.
template <class Lanes, class Real>
EXASTEP_INLINE NodeEquation<typename Lanes::Value> wide_equation(const Operator<Real>& op, const Signature& signature,
                                                                 const Index* at, bool is_inner) {
  const auto load = [](const Real* element) EXASTEP_LAMBDA { return Lanes::load(element); };
  NodeEquation<typename Lanes::Value> equation = interior_equation_at<typename Lanes::Value>(
      op, signature, at,
      [&](Coefficient which, const Index* node, Index index)
          EXASTEP_LAMBDA { return Lanes::slot(op, signature, which, node, index); },
      load);
  if (!is_inner) add_boundaries(op, signature, at, equation, load, 0);
  return equation;
}

/// The nodes at one place, and what they add to the findings. `add(sum, terms)` takes the terms of the goal's exact
/// sums.
template <class Lanes, class Stored>
class NodeSurvey {
 public:
  using Value = typename Lanes::Value;  // NOLINT(readability-redundant-typename): NVRTC reads this as C++17

  /// `is_inner` promises that the nodes lie two or more from every boundary.
  EXASTEP_INLINE NodeSurvey(const Surveyed<Stored>& block, const Signature& signature, const Index* at, bool is_inner)
      : block_(block),
        op_(block.op),
        signature_(signature),
        at_(at),
        is_inner_(is_inner),
        index_(index_in(op_, at)),
        share_(is_inner ? 1 : share_at(op_, at)),
        held_(Lanes::fixed_or(op_, signature, index_, !is_inner && on_dirichlet_boundary(op_, signature, at))) {}

  template <Goal Wanted, class Add>
  EXASTEP_INLINE void add_to(Findings<Value>& found, Add add) const {
    if constexpr (Wanted == Goal::start) add_start(found, add);
    if constexpr (Wanted == Goal::state) add_state(found, add);
    if constexpr (Wanted == Goal::limits) add_limits(found);
    if constexpr (Wanted == Goal::loss) add_loss(found, add);
  }

 private:
  using Mask = decltype(Value() > Value());

  [[nodiscard]] EXASTEP_INLINE Value if_free(Value value) const { return chosen(held_, Value(), value); }
  [[nodiscard]] EXASTEP_INLINE bool all_held() const {
    return (!is_inner_ || signature_.has_fixed) && is_zero(if_free(Value(1.0)));
  }
  [[nodiscard]] EXASTEP_INLINE Value own() const { return Lanes::load(block_.field + index_); }
  [[nodiscard]] EXASTEP_INLINE Value neighbour(int side) const {
    return Lanes::load(block_.field + index_ + offset_across(op_.stride, side));
  }
  [[nodiscard]] EXASTEP_INLINE Mask insulates() const {
    return Lanes::slot(op_, signature_, Coefficient::conductivity, at_, index_) > Value(largest_double);
  }
  [[nodiscard]] EXASTEP_INLINE Value residual(const NodeEquation<Value>& equation) const {
    return if_free(
        residual_of<Unfused>(signature_, equation, own(), [&](int side) EXASTEP_LAMBDA { return neighbour(side); }));
  }

  /// Of a free node.
  [[nodiscard]] EXASTEP_INLINE Value held_neighbour(int side) const {
    const bool on_side = !is_inner_ && is_beside_dirichlet_side(op_, at_, side);
    const Index index = index_ + offset_across(op_.stride, side);
    return chosen(Lanes::fixed_or(op_, signature_, index, on_side), neighbour(side), Value());
  }

  [[nodiscard]] EXASTEP_INLINE bool on_value_side() const {
    bool found = false;
    EXASTEP_UNROLL
    for (int side = 0; side < 6; ++side)
      found = found || ((block_.value_sides >> side & 1U) != 0 && op_.boundaries[side].position == at_[side / 2]);
    return found;
  }

  template <class Add>
  EXASTEP_INLINE void add_start(Findings<Value>& found, Add add) const {
    const Value one(1.0);
    found.field.add(own(), own());
    found.any_dirichlet = chosen(held_, one, found.any_dirichlet);
    if (all_held()) return;
    const NodeEquation<Value> equation = wide_equation<Lanes>(op_, signature_, at_, is_inner_);
    const Value has_sink = chosen(if_free(equation.sink) > Value(), one, Value());
    found.any_sink = greater(found.any_sink, has_sink);
    if (!is_inner_ && on_value_side()) found.any_dirichlet = greater(found.any_dirichlet, has_sink);
    if (signature_.varies(Coefficient::conductivity))
      found.any_insulator = greater(found.any_insulator, if_free(chosen(insulates(), one, Value())));
    if (!signature_.steady) return;
    found.residual.add(residual(equation));
    const auto held = [&](int side) EXASTEP_LAMBDA { return held_neighbour(side); };
    found.right_hand_side.add(if_free(
        is_inner_ && !signature_.has_fixed ? equation.rhs : residual_of<Unfused>(signature_, equation, Value(), held)));
    const Value source = if_free(equation.rhs) * Value(share_);
    add(net_source_sum, source);
    add(gross_source_sum, size_of(source));
  }

  template <class Add>
  EXASTEP_INLINE void add_state(Findings<Value>& found, Add add) const {
    const Value share(share_);
    const Value value = own();
    add(integral_sum, share * value);
    found.field.add(value, value);
    if (signature_.varies(Coefficient::conductivity)) {
      const Mask skipped = insulates();
      found.conducting.add(chosen(skipped, Value(largest_double), value),
                           chosen(skipped, Value(-largest_double), value));
    }
    if (!signature_.steady || all_held()) return;
    const NodeEquation<Value> equation = wide_equation<Lanes>(op_, signature_, at_, is_inner_);
    const Value left = residual(equation);
    found.residual.add(left);
    found.magnitude.add(if_free(diagonal_of(equation, signature_.dims) * value));
    found.largest_residual = greater(found.largest_residual, size_of(left));
    found.gross_residual = found.gross_residual + share * size_of(left);
    found.net_residual = found.net_residual + share * left;
    found.weighted_residual = found.weighted_residual + share * left * value;
    if (!block_.signature.has_interior_sinks()) return;
    const Value taken = equation.coefficients[Coefficient::absorption] * value;
    found.absorbed = found.absorbed + if_free(share * size_of(equation.coefficients[Coefficient::source] - taken));
    found.gross_absorbed = found.gross_absorbed + if_free(share * size_of(taken));
  }

  EXASTEP_INLINE void add_limits(Findings<Value>& found) const {
    const NodeEquation<Value> equation = wide_equation<Lanes>(op_, signature_, at_, is_inner_);
    // By Gershgorin, no mode decays faster than twice the weights plus the sink.
    const Value diagonal = diagonal_of(equation, signature_.dims);
    const Value inverse_capacity = equation.coefficients[Coefficient::capacity];
    found.stable_rate = greater(found.stable_rate, if_free((diagonal - equation.sink * Value(0.5)) * inverse_capacity));
    found.monotone_rate = greater(found.monotone_rate, if_free(diagonal * inverse_capacity));
    found.absorption = found.absorption + if_free(Value(share_) * equation.coefficients[Coefficient::absorption]);
  }

  /// Only one node at a time.
  template <class Add>
  EXASTEP_INLINE void add_loss(Findings<Value>& found, Add add) const {
    if (held_) return;
    const NodeEquation<Value> equation = wide_equation<Lanes>(op_, signature_, at_, is_inner_);
    const double change = op_.scale * equation.coefficients[Coefficient::capacity] * residual(equation);
    const double next = as_stored<Stored>(static_cast<RealOf<Stored>>(own() + change));
    const double added = ((next - own()) - change) / block_.digit;
    const double digits = change / block_.digit;
    add(net_loss_sum, added);
    add(weighted_loss_sum, added * digits);
    add(opposed_loss_sum, change < 0 ? -added : added);
    add(squared_change_sum, digits * digits);
    found.largest_change = greater(found.largest_change, size_of(digits));
  }

  const Surveyed<Stored>& block_;
  const Operator<RealOf<Stored>>& op_;
  const Signature& signature_;
  const Index* at_;
  bool is_inner_;
  Index index_;
  double share_;
  Mask held_;  ///< The Dirichlet nodes.
};

}  // namespace exastep
