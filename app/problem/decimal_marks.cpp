#include "app/problem/decimal_marks.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace exastep {
namespace {

bool could_group_thousands(const std::string& number, std::size_t mark) {
  const std::size_t first = number.find_first_not_of("+-");
  return mark > first && mark - first <= 3 && number[first] != '0' && number.size() - mark == 4 &&
         number.find_first_of("eE") == std::string::npos;
}

}  // namespace

std::optional<double> number_in_cell(std::string cell) {
  std::replace(cell.begin(), cell.end(), ',', '.');
  const char* end = cell.data() + cell.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(cell.data() + (cell.starts_with('+') ? 1 : 0), end, value);
  return error == std::errc() && stop == end && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

void DecimalMarks::add(const std::string& cell, std::size_t column, const std::optional<Place>& place) {
  if (!number_in_cell(cell)) return;
  has_unmarked_.resize(std::max(has_unmarked_.size(), column + 1));
  const std::size_t at = cell.find_first_of(".,");
  if (at == std::string::npos) {
    has_unmarked_[column] = true;
    return;
  }
  Mark& mark = marks_[cell[at] == ',' ? 1 : 0];
  mark.occurs = true;
  if (place && !mark.first_read) mark.first_read = {cell, *place};
  if (!could_group_thousands(cell, at)) {
    mark.is_decimal = true;
  } else if (place) {
    mark.first_in_doubt.try_emplace(column, Number{cell, *place});
  }
}

void DecimalMarks::check() const {
  check_mark(true);
  check_mark(false);
}

void DecimalMarks::check_mark(bool is_comma) const {
  const Mark& mark = marks_[is_comma ? 1 : 0];
  const Mark& other = marks_[is_comma ? 0 : 1];
  const auto refuse = [&](const Number& number) {
    number.place.refuse(
        fmt::format("in '{}', the {} may mark decimals or thousands; write decimals with a point, no "
                    "separator of thousands, and commas between the cells",
                    number.text, is_comma ? "comma" : "point"));
  };
  for (const auto& [column, number] : mark.first_in_doubt) {
    // Semicolons go with a decimal comma. Beside 900, though, 1,500 looks like thousands; as 1.500 does between tabs.
    const bool is_usual = is_comma == (separator_ == ';');
    const bool looks_grouped = has_unmarked_[column] && (separator_ == ';' || separator_ == '\t');
    if (other.occurs || (!mark.is_decimal && (!is_usual || looks_grouped))) refuse(number);
  }
  if (is_comma && mark.first_read && other.first_read && other.first_in_doubt.empty()) refuse(*mark.first_read);
}

}  // namespace exastep
