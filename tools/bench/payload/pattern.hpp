#pragma once

#include <span>
#include <vector>

#include "grid/box.hpp"
#include "tools/bench/payload/number_type.hpp"

namespace exastep::bench {

/// Who combines what.
struct Reduction {
  NumberType type;
  Operation operation = Operation::sum;
  int ranks = 1;
};

/// What a stretch of a buffer holds: `count` elements, from number `first` on, of an endless sequence. The sequence
/// repeats, so gigabytes are filled and checked at the speed of a copy. Its period is a prime, so that data which
/// lands a power of two away from its place still shows.
class Pattern {
 public:
  /// Bytes that look random, and differ for each `key`.
  static Pattern noise(const NumberType& type, Index key, Index first, Index count);

  /// A rank's terms of a reduction. They are chosen so that no type overflows or rounds, in any order and on any number
  /// of ranks: for each element, a few ranks in turn give small whole numbers and the others a neutral one.
  static Pattern terms(const Reduction& how, int rank, Index first, Index count);
  static Pattern result(const Reduction& how, Index first, Index count);

  /// Differs from this one in every element.
  [[nodiscard]] Pattern spoiled() const;

  [[nodiscard]] Index bytes() const { return count_ * type_.bytes; }
  [[nodiscard]] std::span<const std::byte> period() const { return period_; }

  /// The wrong elements of `found`, which starts at a whole number of periods.
  [[nodiscard]] Index count_wrong(std::span<const std::byte> found) const;

 private:
  Pattern(const NumberType& type, Index count);

  NumberType type_;
  Index count_;
  std::vector<std::byte> period_;
  int roundings_ = 0;  ///< That may lie between an element and its exact value. Only a mean has any.
};

}  // namespace exastep::bench
