#pragma once

#include "tools/report/chart.hpp"
#include "tools/report/drawing/pen.hpp"

namespace exastep::report {

constexpr std::size_t most_panels = 12;

/// A figure for a paper, with one panel for each of the first `most_panels` charts. There must be one.
std::string draw_figure(std::vector<const Chart*> charts, Picture format);

}  // namespace exastep::report
