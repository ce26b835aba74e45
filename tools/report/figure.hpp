#pragma once

#include "app/io/plot/canvas.hpp"
#include "tools/report/chart.hpp"

namespace exastep::report {

using plot::ImageFormat;

constexpr std::size_t most_panels = 12;

/// A figure for a paper, with one panel for each of the first `most_panels` charts. There must be one.
std::string draw_figure(std::vector<const Chart*> charts, ImageFormat format);

}  // namespace exastep::report
