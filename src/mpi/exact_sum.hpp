#pragma once

#include <array>
#include <cstdint>

#include "base/sums.hpp"
#include "mpi/communicator.hpp"

namespace exastep {

/// A sum of doubles without rounding, so that it is the same in any order and on any number of ranks.
/// Its digits have room for late carries.
class ExactSum {
 public:
  void add(double value) {
    const ExactTerm term(value);
    for (int i = 0; i < 3; ++i) digits_[term.first + i] += term.parts[i];
    if (++uncarried_ == 1 << 29) carry();
  }

  /// The digits of at most 2^29 terms, in two's complement.
  void add_digits(std::span<const unsigned long long, exact_digits> digits);
  void add(const ExactSum& other);

  /// Collective. NaN if any term was not finite.
  [[nodiscard]] double total(const Communicator& group) const;

 private:
  void carry();

  std::array<std::int64_t, exact_digits> digits_{};
  int uncarried_ = 0;
};

}  // namespace exastep
