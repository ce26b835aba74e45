#include "problem/labels.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace exastep {
namespace {

double label_of(const std::string& key, const Entry& entry) {
  // From here on, two whole numbers can be the same double.
  constexpr double too_large = 0x1p53;
  if (entry.node().is_table()) entry.refuse("give a number; and put a label with a decimal point in quotes");
  if (lower_case(key) == "false") return 0;
  if (lower_case(key) == "true") return 1;
  double label = 0;
  const auto [end, failure] = std::from_chars(key.data(), key.data() + key.size(), label);
  if (failure != std::errc() || end != key.data() + key.size() || !(std::abs(label) < too_large))
    entry.refuse("a label is the number that the file holds, below 2^53; write labels = { 0 = 1.0, 85 = 0.0 }");
  return label;
}

}  // namespace

Labels::Labels(const Entry& table) {
  if (!table.node().is_table()) table.refuse("this is not a table; write labels = { 0 = 1.0, 85 = 0.0 }");
  for (const auto& [key, entry] : table.members()) {
    const double label = label_of(key, entry);
    if (!values_.emplace(label, entry.number()).second)
      entry.refuse(fmt::format("the label {} is given twice; keep one", label));
  }
}

std::optional<Point> Labels::apply(Patch& patch) const {
  // Neighbours mostly have the same label.
  double last_label = std::nan("");
  double last_value = 0;
  for (double& value : patch.values) {
    if (value != last_label) {
      const auto found = values_.find(value);
      // A search takes NaN for equal to anything.
      if (found == values_.end() || std::isnan(value)) {
        const Index index = &value - patch.values.data();
        const Point& stride = patch.layout.stride;
        return shifted(box_at({index % stride[1], index % stride[2] / stride[1], index / stride[2]}), patch.box().lo)
            .lo;
      }
      std::tie(last_label, last_value) = *found;
    }
    value = last_value;
  }
  return std::nullopt;
}

}  // namespace exastep
