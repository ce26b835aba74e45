#pragma once

#include "app/io/picture.hpp"
#include "equation/problem.hpp"
#include "field/distributed_field.hpp"

namespace exastep {

/// Collective. Gives every rank at most `most` evenly spaced nodes along x and along y, from the middle plane in z.
Plane sample_plane(DistributedField& field, const Grid& grid, Index most);

/// The two steps of that, for any part of the grid that is not empty, and any array that has the nodes `known`.
Plane empty_plane(const Grid& grid, const Box& view, Index most);
void sample_into(Plane& plane, const Box& view, const Box& known, const std::function<Patch(const Box&)>& read);

}  // namespace exastep
