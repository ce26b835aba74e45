#pragma once

#include "problem/field.hpp"

namespace exastep {

/// An expression in the grid's coordinates, t and pi. It is a constant field if it names no variable.
Field expression_field(const std::string& text, const Grid& grid, const Place& place);

/// An expression with no coordinate, such as "2 * pi".
double constant_expression(const std::string& text, const Place& place);

}  // namespace exastep
