#include "app/problem/labels.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace exastep {
namespace {

/// Takes the number off the start of `text`.
std::optional<double> take_label(std::string_view& text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  double label = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), label);
  if (failure != std::errc() || std::isnan(label)) return std::nullopt;
  text.remove_prefix(end - text.data());
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  return label;
}

/// The first and the last label that a key stands for.
std::pair<double, double> labels_of(const std::string& key, const Entry& entry) {
  // From here on, two whole numbers can be the same double.
  constexpr double too_large = 0x1p53;
  if (entry.node().is_table()) entry.refuse("give a number; and put a label with a decimal point in quotes");
  if (lower_case(key) == "false") return {0, 0};
  if (lower_case(key) == "true") return {1, 1};
  std::string_view rest = key;
  const std::optional<double> first = take_label(rest);
  if (first && rest.empty() && std::abs(*first) < too_large) return {*first, *first};
  // Word processors put in an en dash.
  for (const std::string_view dash : {"-", "\u2013"}) {
    if (!first || !rest.starts_with(dash)) continue;
    rest.remove_prefix(dash.size());
    const std::optional<double> last = take_label(rest);
    if (!last || !rest.empty()) break;
    if (*last < *first) entry.refuse(fmt::format("this range is empty; write \"{}-{}\"", *last, *first));
    return {*first, *last};
  }
  entry.refuse(
      "a label is the number that the file holds, below 2^53, or a range of them; write labels = { 0 = 1.0, "
      "\"1-255\" = 0.0 }");
}

}  // namespace

Labels::Labels(const Entry& table) {
  if (!table.node().is_table()) table.refuse("this is not a table; write labels = { 0 = 1.0, 85 = 0.0 }");
  for (const auto& [key, entry] : table.members()) {
    const auto [first, last] = labels_of(key, entry);
    const auto above = ranges_.upper_bound(last);
    if (above != ranges_.begin() && std::prev(above)->second.last >= first) {
      entry.refuse(fmt::format("the label {} is given twice; keep one, and mind that a range includes both its ends",
                               std::max(first, std::prev(above)->first)));
    }
    ranges_.emplace(first, Range{last, entry.number()});
  }
}

std::optional<double> Labels::value_of(double label) const {
  const auto above = ranges_.upper_bound(label);
  if (above == ranges_.begin()) return std::nullopt;
  const Range& range = std::prev(above)->second;
  return label <= range.last ? std::optional(range.value) : std::nullopt;
}

bool Labels::has_ranges() const {
  return std::ranges::any_of(ranges_, [](const auto& range) { return range.first != range.second.last; });
}

std::vector<std::pair<double, double>> Labels::listed() const {
  std::vector<std::pair<double, double>> labels;
  labels.reserve(ranges_.size());
  for (const auto& [first, range] : ranges_) labels.emplace_back(first, range.value);
  return labels;
}

std::optional<Point> Labels::apply(Patch& patch) const {
  // Neighbours mostly have the same label.
  double last_label = std::nan("");
  double last_value = 0;
  for (double& value : patch.values) {
    if (value != last_label) {
      const std::optional<double> found = value_of(value);
      if (!found) {
        const Index index = &value - patch.values.data();
        const Point& stride = patch.layout.stride;
        return shifted(box_at({index % stride[1], index % stride[2] / stride[1], index / stride[2]}), patch.box().lo)
            .lo;
      }
      last_label = value;
      last_value = *found;
    }
    value = last_value;
  }
  return std::nullopt;
}

}  // namespace exastep
