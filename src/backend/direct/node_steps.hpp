// The direct method's steps on a block's nodes. NVRTC compiles this too.
#pragma once

#include "backend/survey.hpp"

namespace exastep::direct {

enum class NodeJob {
  measure,              ///< Puts each node's residual, times its share of a cell, into the work array.
  measure_compensated,  ///< The same of field + spare, where the spare field has the further digits.
  correct,              ///< Adds the work array to the field.
  correct_compensated,  ///< The same, and the spare field gathers what that loses.
  move_anchor,          ///< Sets the spare field to field + beyond * (field - spare).
};
constexpr int node_job_count = 5;

/// The index of a node in an array whose x too has a stride.
EXASTEP_INLINE Index strided(const Indexing& array, const Index* at) {
  return array.origin + at[0] * array.stride[0] + at[1] * array.stride[1] + at[2] * array.stride[2];
}

struct NodeStep {
  NodeJob job = NodeJob::measure;
  void* field = nullptr;  ///< With `spare`, in the operator's layout and precision.
  void* spare = nullptr;  ///< Only an anchor and further digits need it.
  double* work = nullptr;
  Indexing in_work;  ///< Its axes come in any order.
  double mass = 0;   ///< Each node loses mass * capacity * (field - spare).
  double beyond = 0;
  bool rows_are_uniform = false;  ///< No coefficient but the source varies along x.

  [[nodiscard]] EXASTEP_INLINE double& work_at(const Index* at) const { return work[strided(in_work, at)]; }
};

/// In double whatever the field's precision, so that the faces of a stiff axis do not swallow those of the others.
template <class Real>
EXASTEP_INLINE double stage_residual(const Signature& signature, const NodeEquation<double>& equation, double mass,
                                     const Neighbours<double, Real>& field, const Real* anchor) {
  const double u = *field.centre;
  const double residual = residual_of<Unfused>(signature, equation, u, field);
  if (signature.steady) return residual;
  return residual - mass / equation.coefficients[Coefficient::capacity] * (u - *anchor);
}

/// Returns the correction, if the job makes one.
template <NodeJob Job, class Real>
EXASTEP_INLINE double run_node(const NodeStep& step, const Operator<Real>& op, const Signature& signature,
                               const Index* at) {
  // NOLINTBEGIN(misc-const-correctness): some jobs write them
  Real* u = static_cast<Real*>(step.field) + index_in(op, at);
  Real* spare = static_cast<Real*>(step.spare) + index_in(op, at);
  // NOLINTEND(misc-const-correctness)
  if constexpr (Job == NodeJob::measure) {
    NodeEquation<double> equation = interior_equation_at<double>(op, signature, at);
    const auto widened = [](const Real* element) EXASTEP_LAMBDA { return static_cast<double>(*element); };
    if (signature.natural_boundaries) add_boundaries(op, signature, at, equation, widened, 0);
    step.work_at(at) = share_at(op, at) * stage_residual(signature, equation, step.mass, {u, op.stride}, spare);
  } else if constexpr (Job == NodeJob::measure_compensated) {
    const NodeEquation<Real> equation = equation_at(op, signature, at);
    step.work_at(at) = share_at(op, at) * NodeInflows<Real>{op, equation, at, u, spare}.total(signature);
  } else if constexpr (Job == NodeJob::move_anchor) {
    *spare = *u + (*u - *spare) * static_cast<Real>(step.beyond);
  } else {
    const double correction = step.work_at(at);
    const double change = Job == NodeJob::correct ? correction : correction + *spare;
    const double before = *u;
    const auto moved = static_cast<Real>(before + change);
    if constexpr (Job == NodeJob::correct_compensated) *spare = static_cast<Real>(change - (moved - before));
    *u = moved;
    return correction;
  }
  return 0;
}

/// The bits of a size. They have the order of the sizes, with NaN above all, so a maximum of them loses none.
EXASTEP_INLINE long size_bits(double value) {
  constexpr long without_sign = 0x7FFFFFFFFFFFFFFF;
#ifdef __CUDACC__
  return __double_as_longlong(value) & without_sign;
#else
  return std::bit_cast<long>(value) & without_sign;
#endif
}

}  // namespace exastep::direct
