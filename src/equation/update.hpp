// The arithmetic of one node, for every back end: of the sweep, the residual, the smoother and the fluxes. It fixes the
// order of operations and every use of FMA, which is why sweeps give the same bits everywhere.
//
// A `Value` is one number, or one for each of several nodes. NVRTC compiles this too.
#pragma once

#include "equation/signature.hpp"

namespace exastep {

template <class Real>
EXASTEP_INLINE Real fused(Real factor, Real other, Real addend) {
#ifdef __CUDACC__
  return fma(factor, other, addend);
#else
  return std::fma(factor, other, addend);
#endif
}

/// addend - factor * other, rounded once.
template <class Real>
EXASTEP_INLINE Real fused_negated(Real factor, Real other, Real addend) {
  return fused(-factor, other, addend);
}

/// 1 / value, correctly rounded. The value is infinite, or far from both ends of the exponent's range.
template <class Real>
EXASTEP_INLINE Real inverse_of(Real value) {
#ifdef __CUDACC__
  if constexpr (sizeof(Real) == 4) {
    // The compiler's own sequence, without its branch for the ends of the range. fminf turns infinity's NaN into 1.
    float estimate = 0;  // NOLINT(misc-const-correctness): the assembly writes it
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(value));
    return fused(estimate, fminf(fused(-value, estimate, 1.0F), 1.0F), estimate);
  } else {
    // Likewise. Its estimate has those low bits.
    double rough = 0;  // NOLINT(misc-const-correctness): the assembly writes it
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(value));
    const double estimate = __hiloint2double(__double2hiint(rough), __double2hiint(value) + 0x300402);
    const double error = fused(-value, estimate, 1.0);
    const double better = fused(estimate, fused(error, error, error), estimate);
    return __double2hiint(rough) == 0 ? 0 : fused(better, fused(-value, better, 1.0), better);
  }
#else
  return Real(1) / value;
#endif
}

template <class Real>
EXASTEP_INLINE Real quotient_or_zero(Real dividend, Real divisor) {
  return divisor > 0 ? dividend / divisor : 0;
}

/// The arithmetic of sweeps. A type of several lanes overloads the four functions above.
struct Fused {
  template <class Value>
  static EXASTEP_INLINE Value add(Value weight, Value value, Value sum) {
    return fused(weight, value, sum);
  }
  template <class Value>
  static EXASTEP_INLINE Value subtract(Value weight, Value value, Value sum) {
    return fused_negated(weight, value, sum);
  }
  template <class Value>
  static EXASTEP_INLINE Value reciprocal(Value value) {
    return inverse_of(value);
  }
};

/// That of multigrid and the analysis, which need only agree to a tolerance. It takes any type with operators.
struct Unfused {
  template <class Value>
  static EXASTEP_INLINE Value add(Value weight, Value value, Value sum) {
    return sum + value * weight;
  }
  template <class Value>
  static EXASTEP_INLINE Value subtract(Value weight, Value value, Value sum) {
    return sum - value * weight;
  }
};

/// What all nodes' equations share.
template <class Real>
struct Uniforms {
  Real weight[3] = {};  ///< Of a neighbour along each axis.
  Real scale = 1;       ///< Jacobi's damping, or the time step.
};

/// residual = rhs - sink * u + sum of weight * (neighbour - u). A sweep moves u by scale * residual.
template <class Value>
struct NodeEquation {
  ByCoefficient<Value> coefficients;  ///< As their slots hold them, but for the conductivity.
  Value weight[6] = {};
  Value rhs = {};
  Value sink = {};
  Value scale = {};
  bool on_boundary = false;

  /// By default GCC would clear it with a string instruction, which takes as long as the rest of a node.
  EXASTEP_INLINE NodeEquation() {}  // NOLINT(modernize-use-equals-default)
};

template <class Value>
struct Update {
  Value value;
  Value residual;  ///< Of the values before the update.
};

/// Of the face between two nodes: their conductivities' harmonic mean, times the axis's weight. A slot holds the
/// resistance 1 / (2 conductivity), so that this costs one division.
template <class Math = Fused, class Weight, class Value>
EXASTEP_INLINE Value face_weight(Weight axis_weight, Value resistance, Value other) {
  return Math::reciprocal(resistance + other) * axis_weight;
}

/// The terms of a node's own coefficients.
template <class Value>
EXASTEP_INLINE NodeEquation<Value> local_equation(const Signature& signature,
                                                  const ByCoefficient<Value>& coefficients) {
  NodeEquation<Value> equation;
  // One by one: a copy of the whole would have to wait for the stores that made it.
  EXASTEP_UNROLL
  for (int i = 0; i < coefficient_count; ++i) equation.coefficients.values[i] = coefficients.values[i];
  equation.rhs = coefficients[Coefficient::source];
  if (signature.has_interior_sinks()) equation.sink = coefficients[Coefficient::absorption];
  return equation;
}

/// The equation of a node on no boundary, without its scale. `face(side)` is asked only if the conductivity varies.
template <class Real, class Value, class Face>
EXASTEP_INLINE NodeEquation<Value> interior_equation(const Uniforms<Real>& uniforms, const Signature& signature,
                                                     const ByCoefficient<Value>& coefficients, Face face) {
  NodeEquation<Value> equation = local_equation(signature, coefficients);
  EXASTEP_UNROLL
  for (int side = 0; side < 6; ++side) {
    if (side >= 2 * signature.dims) continue;
    equation.weight[side] = signature.varies(Coefficient::conductivity) ? face(side) : Value(uniforms.weight[side / 2]);
  }
  return equation;
}

template <class Value>
EXASTEP_INLINE Value diagonal_of(const NodeEquation<Value>& equation, int dims) {
  Value diagonal = equation.sink;
  EXASTEP_UNROLL
  for (int side = 0; side < 6; ++side) {
    if (side < 2 * dims) diagonal = diagonal + equation.weight[side];
  }
  return diagonal;
}

template <class Real, class Value>
EXASTEP_INLINE void set_scale(const Uniforms<Real>& uniforms, const Signature& signature,
                              NodeEquation<Value>& equation) {
  const auto scale = Value(uniforms.scale);
  equation.scale =
      signature.varies(Coefficient::capacity) ? scale * equation.coefficients[Coefficient::capacity] : scale;
  // The equations are scaled so that the diagonal is 1 where none of these holds.
  if (signature.steady &&
      (signature.varies(Coefficient::conductivity) || signature.has_interior_sinks() || equation.on_boundary))
    equation.scale = quotient_or_zero(scale, diagonal_of(equation, signature.dims));
}

/// The equation of a node on no boundary, where the conductivity is uniform.
template <class Real, class Value>
EXASTEP_INLINE NodeEquation<Value> uniform_equation(const Uniforms<Real>& uniforms, const Signature& signature,
                                                    const ByCoefficient<Value>& coefficients) {
  NodeEquation<Value> equation =
      interior_equation(uniforms, signature, coefficients, [](int) EXASTEP_LAMBDA { return Value(); });
  set_scale(uniforms, signature, equation);
  return equation;
}

/// The first terms of a residual: those that no neighbour has a part in.
template <class Math = Fused, class Value>
EXASTEP_INLINE Value local_terms(const Signature& signature, const NodeEquation<Value>& equation, Value u) {
  const bool has_sink = signature.has_interior_sinks() || equation.on_boundary;
  return has_sink ? Math::subtract(equation.sink, u, equation.rhs) : equation.rhs;
}

/// Adds what flows in through one face. `rise` is the difference across it, along its axis, so both nodes share it.
template <class Math = Fused, class Value>
EXASTEP_INLINE Value add_face(int side, Value weight, Value rise, Value sum) {
  return side % 2 == 0 ? Math::subtract(weight, rise, sum) : Math::add(weight, rise, sum);
}

/// Adds the faces along the first `dims` axes, in the order of the sides. Differences come first: they are exact
/// between close values, so a uniform field stays uniform, however large the weights are.
template <class Math = Fused, class Value, class Weight, class Neighbour>
EXASTEP_INLINE Value add_faces(int dims, Weight weight, Value u, Neighbour neighbour, Value sum) {
  EXASTEP_UNROLL
  for (int side = 0; side < 6; ++side) {
    if (side >= 2 * dims) continue;
    const Value other = neighbour(side);
    sum = add_face<Math>(side, weight(side), side % 2 == 0 ? u - other : other - u, sum);
  }
  return sum;
}

template <class Math = Fused, class Value, class Neighbour>
EXASTEP_INLINE Value residual_of(const Signature& signature, const NodeEquation<Value>& equation, Value u,
                                 Neighbour neighbour) {
  const auto weight = [&](int side) EXASTEP_LAMBDA { return equation.weight[side]; };
  return add_faces<Math>(signature.dims, weight, u, neighbour, local_terms<Math>(signature, equation, u));
}

template <class Value>
EXASTEP_INLINE Update<Value> relaxed(const NodeEquation<Value>& equation, Value u, Value residual) {
  return {fused(equation.scale, residual, u), residual};
}

/// One Jacobi sweep or explicit step. `neighbour(side)` gives the field there.
template <class Value, class Neighbour>
EXASTEP_INLINE Update<Value> update(const Signature& signature, const NodeEquation<Value>& equation, Value u,
                                    Neighbour neighbour) {
  if (signature.averaging && !equation.on_boundary) {
    const Value sum = ((neighbour(1) + neighbour(0)) + neighbour(3)) + neighbour(2);
    const Value value = fused(Value(0.25F), sum, equation.rhs);
    return {value, value - u};
  }
  return relaxed(equation, u, residual_of(signature, equation, u, neighbour));
}

}  // namespace exastep
