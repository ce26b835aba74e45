// VTK's XML image data, .vti, with the values appended as they are.
#pragma once

#include "app/io/formats.hpp"

namespace exastep {

/// VTK counts along an axis in 32 bits.
constexpr Index most_vtk_intervals = 2'147'483'646;

/// What precedes values in C's order and this machine's byte order.
std::string vti_header(const Frame& frame);

constexpr std::string_view vti_footer = "\n</AppendedData>\n</VTKFile>\n";

}  // namespace exastep
