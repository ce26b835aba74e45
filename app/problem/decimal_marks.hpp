#pragma once

#include <array>
#include <map>

#include "equation/field.hpp"

namespace exastep {

/// A finite number, with a decimal point or comma.
std::optional<double> number_in_cell(std::string cell);

/// 1,500 may be one and a half, or fifteen hundred, and so may 1.500. Only the rest of a table can tell.
class DecimalMarks {
 public:
  explicit DecimalMarks(char separator) : separator_(separator) {}

  /// Takes every cell, also of columns that are not read. Those that are read have a place.
  void add(const std::string& cell, std::size_t column, const std::optional<Place>& place);

  /// Throws InputError if a number that is read may be meant in two ways.
  void check() const;

 private:
  struct Number {
    std::string text;
    Place place;
  };

  struct Mark {
    bool occurs = false;
    bool is_decimal = false;  ///< It stands somewhere that a separator of thousands could not.
    std::optional<Number> first_read;
    std::map<std::size_t, Number> first_in_doubt;  ///< By column.
  };

  void check_mark(bool is_comma) const;

  char separator_;
  std::array<Mark, 2> marks_;       ///< The point, and the comma.
  std::vector<bool> has_unmarked_;  ///< By column: whether a number has neither.
};

}  // namespace exastep
