#include "tools/bench/payload/pattern.hpp"

#include <cmath>
#include <cstring>

#include "base/splitmix.hpp"

namespace exastep::bench {
namespace {

constexpr Index period_elements = 4099;

std::uint64_t scrambled(Index key, Index place) { return mixed(state_at(key * period_elements + place)); }

/// Whole numbers are exact up to 8 in the 8-bit floats, and up to 127 in every other type.
bool is_tiny(const NumberType& type) { return type.bytes == 1 && type.exponent_bits > 0; }

int contributors_of(const Reduction& how) {
  return std::min(how.ranks, is_tiny(how.type) || how.operation == Operation::prod ? 2 : 16);
}

/// What the element's `turn`-th contributor gives.
double term_of(const Reduction& how, Index place, int turn) {
  return static_cast<double>(1 + scrambled(turn, place) % (is_tiny(how.type) ? 2 : 3));
}

double neutral_of(Operation operation) {
  if (operation == Operation::min) return 4;
  return operation == Operation::prod ? 1 : 0;
}

double combined(const Reduction& how, Index place) {
  double result = neutral_of(how.operation);
  for (int turn = 0; turn < contributors_of(how); ++turn) {
    const double term = term_of(how, place, turn);
    switch (how.operation) {
      case Operation::sum:
      case Operation::avg:
        result += term;
        break;
      case Operation::mulsum:
        result += term * weight_of(static_cast<int>((place + turn) % how.ranks));
        break;
      case Operation::prod:
        result *= term;
        break;
      case Operation::max:
        result = std::max(result, term);
        break;
      case Operation::min:
        result = std::min(result, term);
        break;
    }
  }
  return how.operation == Operation::avg ? result / how.ranks : result;
}

template <class Write>
void for_each_element(std::vector<std::byte>& period, int bytes, Index first, const Write& write) {
  for (Index i = 0; i * bytes < std::ssize(period); ++i) write((first + i) % period_elements, &period[i * bytes]);
}

}  // namespace

Pattern::Pattern(const NumberType& type, Index count)
    : type_(type), count_(count), period_(std::min(count, period_elements) * type.bytes) {}

Pattern Pattern::noise(const NumberType& type, Index key, Index first, Index count) {
  Pattern pattern(type, count);
  for_each_element(pattern.period_, type.bytes, first, [&](Index place, std::byte* element) {
    const std::uint64_t bits = scrambled(key, place);
    std::memcpy(element, &bits, type.bytes);
  });
  return pattern;
}

Pattern Pattern::terms(const Reduction& how, int rank, Index first, Index count) {
  Pattern pattern(how.type, count);
  for_each_element(pattern.period_, how.type.bytes, first, [&](Index place, std::byte* element) {
    const auto turn = static_cast<int>((rank + how.ranks - place % how.ranks) % how.ranks);
    how.type.encode(turn < contributors_of(how) ? term_of(how, place, turn) : neutral_of(how.operation), element);
  });
  return pattern;
}

Pattern Pattern::result(const Reduction& how, Index first, Index count) {
  Pattern pattern(how.type, count);
  for_each_element(pattern.period_, how.type.bytes, first,
                   [&](Index place, std::byte* element) { how.type.encode(combined(how, place), element); });
  // Each term may be scaled and added, after the scale itself was rounded; and the expected value is rounded too.
  if (how.operation == Operation::avg) pattern.roundings_ = 2 * contributors_of(how) + 3;
  return pattern;
}

Pattern Pattern::spoiled() const {
  Pattern other = *this;
  for (std::byte& byte : other.period_) byte = ~byte;
  return other;
}

Index Pattern::count_wrong(std::span<const std::byte> found) const {
  Index wrong = 0;
  for (std::size_t start = 0; start < found.size(); start += period_.size()) {
    const std::size_t length = std::min(period_.size(), found.size() - start);
    if (std::memcmp(&found[start], period_.data(), length) == 0) continue;
    for (std::size_t at = 0; at < length; at += type_.bytes) {
      if (std::memcmp(&found[start + at], &period_[at], type_.bytes) == 0) continue;
      const double expected = type_.decode(&period_[at]);
      const double error = std::abs(type_.decode(&found[start + at]) - expected);
      if (roundings_ == 0 || error > roundings_ * type_.rounding_error(expected)) ++wrong;
    }
  }
  return wrong;
}

}  // namespace exastep::bench
