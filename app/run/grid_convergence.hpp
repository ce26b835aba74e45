// Richardson extrapolation and Roache's grid convergence index, for a scheme of second order.
#pragma once

#include "app/record/record.hpp"

namespace exastep {

/// `values` are two or more, each at half the spacing of the one before; the last three count. A change of at most
/// `noise` may be the solver's own error, and says nothing about the order.
RefinedFigure judge_refinement(std::string name, std::vector<double> values, double noise);

}  // namespace exastep
