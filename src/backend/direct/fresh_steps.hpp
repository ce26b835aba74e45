// A steady solve with a uniform matrix, from a caller's source to its array in as few passes as can be. It needs no
// guess, and the host waits only for the audit. NVRTC compiles this too.
#pragma once

#include "backend/direct/node_steps.hpp"

namespace exastep::direct {

/// Of all the equations that these steps take.
EXASTEP_INLINE constexpr Signature uniform_signature(int dims) {
  Signature signature;
  signature.dims = dims;
  signature.slots[Coefficient::source] = SlotKind::stored;
  signature.slots[Coefficient::absorption] = SlotKind::constant;
  return signature;
}

/// What the solution leaves of its equations. Sums go by each node's share of a cell, and the squares do not.
struct Audit {
  Extremes<double> field;
  Extremes<double> residual;
  double integral = 0;
  double squared_residual = 0;
  double gross_residual = 0;
  double squared_load = 0;  ///< With the next two, of the residuals if every free node were 0.
  double net_load = 0;
  double gross_load = 0;
  double absorbed = 0;  ///< With `gross_absorbed`, as in Findings.
  double gross_absorbed = 0;

  EXASTEP_INLINE void merge(const Audit& other) {
    field.merge(other.field);
    residual.merge(other.residual);
    integral += other.integral;
    squared_residual += other.squared_residual;
    gross_residual += other.gross_residual;
    squared_load += other.squared_load;
    net_load += other.net_load;
    gross_load += other.gross_load;
    absorbed += other.absorbed;
    gross_absorbed += other.gross_absorbed;
  }
};

enum class FreshJob { load, place, audit };

/// All arrays but the work array have the operator's precision.
struct FreshSolve {
  NodeStep nodes;
  const void* given = nullptr;  ///< A new source, or null.
  Indexing in_given;
  double unit = 1;         ///< What the slot holds for a source of 1.
  void* source = nullptr;  ///< The slot's array.
  void* out = nullptr;     ///< Gets a copy of the solution, unless it is null.
  Indexing in_out;
  /// `load` sets this to `serial` if a source is not finite. The other jobs then change nothing, and audit a NaN.
  long* refused = nullptr;
  long serial = 0;

  [[nodiscard]] EXASTEP_INLINE bool is_refused() const { return *refused == serial; }
};

/// One node of a FreshSolve.
template <class Real>
class FreshNode {
 public:
  /// `is_inner` promises that the node lies on no boundary, and beside no Dirichlet node.
  EXASTEP_INLINE FreshNode(const FreshSolve& solve, const Operator<Real>& op, const Signature& signature,
                           const Index* at, bool is_inner)
      : solve_(solve), op_(op), signature_(signature), at_(at), index_(index_in(op, at)), is_inner_(is_inner) {}

  /// Returns whether its source is finite.
  [[nodiscard]] EXASTEP_INLINE bool load() const {
    Real* slot = static_cast<Real*>(solve_.source) + index_;
    const Real source =
        solve_.given == nullptr
            ? *slot
            : static_cast<Real>(static_cast<const Real*>(solve_.given)[strided(solve_.in_given, at_)] * solve_.unit);
    if (solve_.given != nullptr) *slot = source;
    if (is_free()) solve_.nodes.work_at(at_) = share() * load_of(equation_with(source));
    return size_of(source) <= largest_double;
  }

  EXASTEP_INLINE void place() const {
    if (is_free()) *field() = static_cast<Real>(solve_.nodes.work_at(at_));
  }

  EXASTEP_INLINE void audit(Audit& found) const {
    const double u = *field();
    const double source = static_cast<const Real*>(solve_.source)[index_];
    found.field.add(u, u);
    found.integral += share() * u;
    if (is_free()) {
      const NodeEquation<double> equation = equation_with(source);
      const double residual =
          residual_of<Unfused>(signature_, equation, u, Neighbours<double, Real>{field(), op_.stride});
      const double load = load_of(equation);
      const double taken = equation.coefficients[Coefficient::absorption] * u;
      found.residual.add(residual, residual);
      found.squared_residual += residual * residual;
      found.gross_residual += share() * size_of(residual);
      found.squared_load += load * load;
      found.net_load += share() * load;
      found.gross_load += share() * size_of(load);
      found.absorbed += share() * size_of(source - taken);
      found.gross_absorbed += share() * size_of(taken);
    }
    if (solve_.out != nullptr) static_cast<Real*>(solve_.out)[strided(solve_.in_out, at_)] = static_cast<Real>(u);
  }

 private:
  [[nodiscard]] EXASTEP_INLINE Real* field() const { return static_cast<Real*>(solve_.nodes.field) + index_; }
  [[nodiscard]] EXASTEP_INLINE bool is_free() const {
    return is_inner_ || !on_dirichlet_boundary(op_, signature_, at_);
  }
  [[nodiscard]] EXASTEP_INLINE double share() const { return is_inner_ ? 1 : share_at(op_, at_); }

  [[nodiscard]] EXASTEP_INLINE NodeEquation<double> equation_with(double source) const {
    ByCoefficient<double> coefficients = constants_of<double>(op_);
    coefficients[Coefficient::source] = source;
    NodeEquation<double> equation =
        interior_equation(op_, signature_, coefficients, [](int) EXASTEP_LAMBDA { return 0.0; });
    if (!is_inner_)
      add_boundaries(
          op_, signature_, at_, equation, [](const Real* element) EXASTEP_LAMBDA { return double{*element}; }, 0);
    return equation;
  }

  [[nodiscard]] EXASTEP_INLINE double load_of(const NodeEquation<double>& equation) const {
    if (is_inner_) return equation.rhs;
    return residual_of<Unfused>(signature_, equation, 0.0, [&](int side) EXASTEP_LAMBDA {
      return is_beside_dirichlet_side(op_, at_, side) ? double{field()[offset_across(op_.stride, side)]} : 0;
    });
  }

  const FreshSolve& solve_;
  const Operator<Real>& op_;
  const Signature& signature_;
  const Index* at_;
  Index index_;
  bool is_inner_;
};

}  // namespace exastep::direct
