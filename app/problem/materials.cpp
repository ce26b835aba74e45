#include "app/problem/materials.hpp"

#include <atomic>
#include <cmath>
#include <cstring>

namespace exastep {
namespace {

/// Where threads put their nodes' materials.
struct MaterialWriter {
  /// By level, and then for a number that has none.
  std::array<std::uint8_t, 257> codes{};
  std::array<std::atomic<bool>, 257> met{};

  template <class LevelAt>
  void write(std::byte* row, Index count, LevelAt level_at) {
    for (Index x = 0; x < count; ++x) {
      const std::uint16_t level = level_at(x);
      row[x] = std::byte{codes[level]};
      // Threads that only read a flag can share its cache line.
      if (!met[level].load(std::memory_order_relaxed)) met[level] = true;
    }
  }

  template <class Bits>
  void write(std::byte* row, Index count, const char* stored, const std::uint16_t* level_of_bits) {
    write(row, count, [=](Index x) {
      Bits bits = 0;
      std::memcpy(&bits, stored + x * sizeof bits, sizeof bits);
      return level_of_bits[bits];
    });
  }
};

}  // namespace

MaterialTable::MaterialTable(Element element, std::vector<double> levels, std::function<double(double)> value_of)
    : element_(std::move(element)), levels_(std::move(levels)), value_of_(std::move(value_of)) {
  if (element_.bytes > 2) return;
  for (unsigned bits = 0; bits < 1U << 8 * element_.bytes; ++bits) {
    const auto narrow = static_cast<char>(bits);
    const auto wide = static_cast<std::uint16_t>(bits);
    double number = 0;
    element_.decode(element_.bytes == 1 ? &narrow : reinterpret_cast<const char*>(&wide), 1, &number);
    level_of_bits_.push_back(level_of(number));
  }
}

std::uint16_t MaterialTable::level_of(double number) const {
  const double value = value_of_(number);
  return std::isnan(value) ? levels_.size() : std::ranges::lower_bound(levels_, value) - levels_.begin();
}

std::vector<double> MaterialTable::classify(const StoredArray& array, const Box& box,
                                            std::span<const std::uint8_t> codes, const ArrayView& to) const {
  MaterialWriter writer;
  std::ranges::copy(codes, writer.codes.begin());
  array.for_each_stretch(box, [&](const Point& at, const char* stored, Index count) {
    if (element_.bytes == 1) {
      writer.write<std::uint8_t>(to.at(at), count, stored, level_of_bits_.data());
    } else if (element_.bytes == 2) {
      writer.write<std::uint16_t>(to.at(at), count, stored, level_of_bits_.data());
    } else {
      std::vector<double> numbers(count);
      element_.decode(stored, count, numbers.data());
      // Neighbours mostly have the same number.
      std::uint16_t level = 0;
      writer.write(to.at(at), count, [&](Index x) {
        if (x == 0 || numbers[x] != numbers[x - 1]) level = level_of(numbers[x]);
        return level;
      });
    }
  });
  std::vector<double> values;
  for (std::size_t level = 0; level <= levels_.size(); ++level) {
    if (writer.met[level]) values.push_back(level < levels_.size() ? levels_[level] : std::nan(""));
  }
  return values;
}

}  // namespace exastep
