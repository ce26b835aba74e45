#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace exastep::profile::trace {

struct Interval {
  std::int64_t start = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t length() const { return end - start; }
};

/// A set of moments, kept as ordered intervals that do not touch.
class Intervals {
 public:
  Intervals() = default;
  /// In any order, and they may overlap.
  explicit Intervals(std::vector<Interval> given);

  [[nodiscard]] const std::vector<Interval>& parts() const { return parts_; }
  [[nodiscard]] std::int64_t length() const { return sums_.back(); }
  /// How much of `window` is in the set. It takes logarithmic time, as does `part_at`.
  [[nodiscard]] std::int64_t length_in(Interval window) const;
  [[nodiscard]] std::optional<std::size_t> part_at(std::int64_t time) const;
  /// From the first moment to the last.
  [[nodiscard]] Interval hull() const;

  Intervals operator|(const Intervals& other) const;
  Intervals operator-(const Intervals& other) const;
  Intervals operator&(const Intervals& other) const { return *this - (*this - other); }

 private:
  [[nodiscard]] std::size_t count_ended_by(std::int64_t time) const;
  [[nodiscard]] std::int64_t length_before(std::int64_t time) const;

  std::vector<Interval> parts_;
  std::vector<std::int64_t> sums_{0};  ///< The length of the parts before each, and then of all.
};

}  // namespace exastep::profile::trace
