#pragma once

#include "tools/plan/work.hpp"

namespace exastep::plan {

/// The last axis of more than one node, which is the first that a split cuts.
inline int halo_axis(const Point& shape) { return shape[2] > 1 ? 2 : static_cast<int>(shape[1] > 1); }

/// A problem on a grid of that shape whose updates cost what `problem`'s do, with noise in place of the user's data.
/// With `has_halos` it is periodic along `halo_axis`, and so has halos as a block of a larger grid would.
Problem stand_in(const Problem& problem, const Work& work, const Point& shape, bool has_halos);

}  // namespace exastep::plan
