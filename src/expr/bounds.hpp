#pragma once

#include "expr/formula.hpp"
#include "expr/interval.hpp"

namespace exastep {

/// The values that x, y, z and t take.
using Region = std::array<Interval, 4>;

/// What a term can be in a region.
struct Bounds {
  Interval value;
  Interval slope;         ///< In time. It is unbounded if the value may jump.
  bool switches = false;  ///< This operation itself may change from one smooth piece to another.

  [[nodiscard]] bool may_be(bool truth) const { return truth ? value != 0.0 : value.contains(0); }
};

/// Bounds a formula and its derivative in time, by interval arithmetic. The bounds close in as the region shrinks.
class Bounder {
 public:
  /// The formula must outlive it.
  explicit Bounder(const Formula& formula) : formula_(formula), bounds_(formula.size()) {}

  /// Works out only the terms whose variables differ from the last call's.
  const Bounds& over(const Region& region);
  /// In the region of the last call to `over`.
  [[nodiscard]] const Bounds& of(int term) const { return bounds_[term]; }
  /// Whether the conditions of the `?:` above a term let it count: somewhere in that region, or with `surely`,
  /// everywhere in it.
  [[nodiscard]] bool reaches(int term, bool surely) const;
  /// Whether every term that may count is sure to be a finite number in that region. Only then do the bounds hold.
  [[nodiscard]] bool is_finite() const;

 private:
  const Formula& formula_;
  std::vector<Bounds> bounds_;
  Region region_;
  bool started_ = false;
};

}  // namespace exastep
