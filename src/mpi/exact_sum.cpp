#include "mpi/exact_sum.hpp"

#include <cmath>
#include <limits>

namespace exastep {

void ExactSum::carry() {
  // The highest digit keeps the sign; the others end in [0, 2^32).
  for (std::size_t digit = 0; digit + 2 < digits_.size(); ++digit) {
    digits_[digit + 1] += digits_[digit] >> 32;
    digits_[digit] &= 0xFFFFFFFF;
  }
  uncarried_ = 0;
}

void ExactSum::add(const ExactSum& other) {
  for (std::size_t digit = 0; digit < digits_.size(); ++digit) digits_[digit] += other.digits_[digit];
  carry();
}

void ExactSum::add_digits(std::span<const unsigned long long, exact_digits> digits) {
  for (std::size_t digit = 0; digit < digits_.size(); ++digit)
    digits_[digit] += static_cast<std::int64_t>(digits[digit]);
  carry();
}

double ExactSum::total(const Communicator& group) const {
  ExactSum all = *this;
  all.carry();
  group.reduce_all(all.digits_, Reduce::sum);
  if (all.digits_.back() != 0) return std::numeric_limits<double>::quiet_NaN();
  all.carry();
  const bool negative = all.digits_[digits_.size() - 2] < 0;
  if (negative) {
    for (std::int64_t& digit : all.digits_) digit = -digit;
    all.carry();
  }
  double sum = 0;
  for (std::size_t digit = 0; digit < digits_.size(); ++digit) {
    sum += std::ldexp(static_cast<double>(all.digits_[digit]), 32 * static_cast<int>(digit) - 1074);
  }
  return negative ? -sum : sum;
}

}  // namespace exastep
