#include "app/io/slice_order.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <numeric>
#include <set>

#include "base/text.hpp"

namespace exastep {
namespace {

constexpr const char* decimal_digits = "0123456789";

/// It holds a time stamp in nanoseconds exactly.
using Position = long double;

/// A number in a file's name.
struct Numeral {
  Position decimal = 0;                    ///< Without a sign.
  std::pair<Position, Position> counters;  ///< "1.10" read as 1 and 10.
  Index dashes = 0;                        ///< Right before it: a separator, a sign or both.
};

struct SliceName {
  std::vector<std::string> words;  ///< Before each number, and after the last.
  std::vector<Numeral> numerals;
};

Position position_in(const std::string& digits) {
  Position value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

SliceName split_name(const std::filesystem::path& file) {
  const std::string stem = lower_case(file.stem().string());
  std::size_t at = 0;
  const auto take_until = [&](std::size_t end) {
    const std::size_t first = std::exchange(at, std::min(end, stem.size()));
    return stem.substr(first, at - first);
  };
  const auto digits_after = [&](std::initializer_list<std::string_view> marks) {
    for (const std::string_view mark : marks) {
      const std::size_t first = at + mark.size();
      if (!std::string_view(stem).substr(at).starts_with(mark) || stem.find_first_of(decimal_digits, at) != first)
        continue;
      at = first;
      return take_until(stem.find_first_not_of(decimal_digits, first));
    }
    return std::string();
  };
  SliceName name;
  while (true) {
    std::string& word = name.words.emplace_back(take_until(stem.find_first_of(decimal_digits, at)));
    if (at == stem.size()) return name;
    Numeral& numeral = name.numerals.emplace_back();
    for (; word.ends_with('-') || word.ends_with('+'); word.pop_back()) numeral.dashes += word.ends_with('-') ? 1 : 0;
    const std::string whole = digits_after({""});
    const std::string fraction = digits_after({".", ",", "p"});
    const char sign = std::string_view(stem).substr(at).starts_with("e-") ? '-' : '+';
    const std::string exponent = digits_after({"e-", "e+"});
    numeral.decimal = position_in(fmt::format("{}.{}0e{}0{}", whole, fraction, sign, exponent));
    numeral.counters = {position_in(whole), position_in(fraction)};
    if (!exponent.empty()) numeral.counters = {numeral.decimal, 0};
  }
}

bool are_evenly_spaced(std::vector<Position> positions) {
  std::ranges::sort(positions);
  const Position mean = (positions.back() - positions.front()) / static_cast<Position>(positions.size() - 1);
  // Names hold rounded numbers.
  const auto is_uneven = [&](Position one, Position next) { return std::abs(next - one - mean) >= mean / 10; };
  return positions.size() > 2 && std::ranges::adjacent_find(positions, is_uneven) == positions.end();
}

/// The value of each name's number at one place. What its dashes and its point mean shows only among all the names.
std::vector<Position> positions_at(std::size_t place, const std::vector<SliceName>& names, const Paths& slices) {
  std::vector<Numeral> numerals;
  numerals.reserve(names.size());
  for (const SliceName& name : names) numerals.push_back(name.numerals[place]);
  const std::string& word = names[0].words[place];
  const bool is_separated =
      word.empty() ? place == 0 : std::string_view("_ =(").find(word.back()) != std::string_view::npos;
  const Index separators = is_separated ? 0 : std::ranges::min(numerals, {}, &Numeral::dashes).dashes;

  std::vector<Position> decimals;
  std::vector<Position> last_counters;
  bool has_sign = false;
  bool has_one_whole = true;
  for (const Numeral& numeral : numerals) {
    const bool is_negative = (numeral.dashes - separators) % 2 == 1;
    decimals.push_back(is_negative ? -numeral.decimal : numeral.decimal);
    last_counters.push_back(numeral.counters.second);
    has_sign = has_sign || is_negative;
    has_one_whole = has_one_whole && numeral.counters.first == numerals[0].counters.first;
  }
  if (has_sign || are_evenly_spaced(decimals)) return decimals;

  std::vector<std::size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t slice) { return numerals[slice].counters; });
  const auto fall = std::ranges::is_sorted_until(order, {}, [&](std::size_t slice) { return decimals[slice]; });
  if (fall == order.end()) return decimals;
  if (has_one_whole && are_evenly_spaced(last_counters)) return last_counters;
  refuse_file(slices[*fall], fmt::format("it comes before {} if the names hold decimals, and after it if they hold two "
                                         "counts; write all with equally many digits",
                                         slices[*(fall - 1)].filename().string()));
}

}  // namespace

Paths in_slice_order(Paths slices) {
  std::ranges::sort(slices);
  std::vector<SliceName> names;
  for (const std::filesystem::path& slice : slices) {
    names.push_back(split_name(slice));
    if (names.back().words == names[0].words) continue;
    refuse_file(slice, fmt::format("its name and {} differ in more than their numbers, so they have no order; rename "
                                   "them, or choose the slices by a pattern such as scan*.tif",
                                   slices[0].filename().string()));
  }
  if (slices.size() < 2) return slices;

  std::vector<std::pair<std::vector<Position>, std::filesystem::path>> keyed(slices.size());
  double combinations = 1;
  int varying = 0;
  for (std::size_t place = 0; place < names[0].numerals.size(); ++place) {
    const std::vector<Position> positions = positions_at(place, names, slices);
    for (std::size_t slice = 0; slice < slices.size(); ++slice) keyed[slice].first.push_back(positions[slice]);
    const std::size_t distinct = std::set(positions.begin(), positions.end()).size();
    combinations *= static_cast<double>(distinct);
    varying += distinct > 1 ? 1 : 0;
  }
  for (std::size_t slice = 0; slice < slices.size(); ++slice) keyed[slice].second = slices[slice];
  std::ranges::sort(keyed);
  for (std::size_t slice = 0; slice < slices.size(); ++slice) {
    slices[slice] = keyed[slice].second;
    if (slice == 0 || keyed[slice].first != keyed[slice - 1].first) continue;
    refuse_file(slices[slice], fmt::format("it has the same number as {}; keep one of the two",
                                           slices[slice - 1].filename().string()));
  }
  if (varying > 1 && combinations == static_cast<double>(slices.size())) {
    refuse_file(slices[0], fmt::format("from this name to {}, {} numbers count on their own, as those of slices and "
                                       "channels do; choose one stack by a pattern such as z*_c1.tif",
                                       slices.back().filename().string(), varying));
  }
  return slices;
}

}  // namespace exastep
