#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "grid/layout.hpp"

namespace exastep {

/// One bit for each element of an array: element i is bit i % 32 of word i / 32.
class BitMask {
 public:
  using Word = std::uint32_t;
  static constexpr Index word_bits = 32;

  BitMask() = default;
  explicit BitMask(Index size) : words_(divide_up(size, word_bits)) {}

  [[nodiscard]] const std::vector<Word>& words() const { return words_; }
  void set(Index index) { words_[index / word_bits] |= Word{1} << (index % word_bits); }

  /// The number of set bits among `length` from `first`.
  [[nodiscard]] Index count(Index first, Index length) const {
    Index total = 0;
    for (const Index end = first + length; first < end;) {
      const Index taken = std::min(end - first, word_bits - first % word_bits);
      total += std::popcount(words_[first / word_bits] >> (first % word_bits) << (word_bits - taken));
      first += taken;
    }
    return total;
  }

  /// The number of set bits in a box. A mask of no size has none.
  [[nodiscard]] Index count(const Layout& layout, const Box& box) const {
    Index total = 0;
    if (!words_.empty()) for_each_row(box, [&](const Point& at) { total += count(layout.index(at), box.extent(0)); });
    return total;
  }

 private:
  std::vector<Word> words_;
};

}  // namespace exastep
