#pragma once

#include "solve/model.hpp"

namespace exastep {

/// Samples the problem's fields into the blocks, halos included, and checks every value.
void load_blocks(Model& model);

/// A uniform conductivity or capacity, checked; or 1 if it varies.
double uniform_property(const Field& property);

/// A uniform source, checked.
double uniform_source(const Field& source);

/// Rounds a number that was derived from `field`, and refuses the field if that overflows.
double storable(const Field& field, double value, Precision precision);

/// Calls `visit(region, node)` for each node of a box and each fixed region that it lies in, later regions last.
void for_each_fixed(const Problem& problem, const Box& box,
                    const std::function<void(std::size_t, const Point&)>& visit);

}  // namespace exastep
