#pragma once

#include "equation/field_checks.hpp"
#include "model/model.hpp"

namespace exastep {

/// Works out a Robin boundary's terms for some nodes on it. What does not change in time is sampled only once.
class RobinSampler {
 public:
  /// `shift` leads from the nodes to their image in the block. A placed conductivity comes from `op`.
  RobinSampler(const Model& model, int side, const Box& nodes, const Point& shift, const BlockOperator* op);

  /// Of the nodes' image. Throws InputError. Threads may call it at once.
  [[nodiscard]] RobinTerms terms_at(double time) const;
  /// Puts those among the whole side's.
  void write(double time, RobinTerms& terms) const;
  [[nodiscard]] int side() const { return side_; }

 private:
  /// A constant gets one value.
  [[nodiscard]] Patch sampled(const Field& field, Sign sign, double time) const;

  const Model& model_;
  int side_;
  Box nodes_;
  Point shift_;
  Patch conductance_;  ///< Of the half cell, per area. Only cells have one.
  Patch flux_;
  Patch transfer_;
  Patch ambient_;
};

/// Empty unless the side is a Robin boundary whose terms vary neither along it nor in time. Throws InputError.
std::optional<RobinValues> uniform_robin(const Model& model, int side);

}  // namespace exastep
