#pragma once

#include "equation/field.hpp"

namespace exastep {

/// An expression in the grid's coordinates, t and pi. It is a constant field if it names no variable.
Field expression_field(const std::string& text, const Grid& grid, const Place& place);

/// Whether an expression writes t as a capital, which its writer may take for the temperature.
bool has_capital_t(const std::string& text);

/// An expression with no coordinate, such as "2 * pi".
double constant_expression(const std::string& text, const Place& place);

}  // namespace exastep
