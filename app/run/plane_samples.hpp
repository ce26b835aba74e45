#pragma once

#include "app/io/picture.hpp"
#include "app/record/record.hpp"
#include "sweep/sweeps.hpp"
#include "equation/problem.hpp"

namespace exastep {

/// Collective. Interpolates linearly between the nodes around each probe, or a cell's centre and the side.
NamedValues read_probes(Engine& engine, const Grid& grid, const std::vector<Probe>& probes);

/// Collective. Gives every rank at most `most` evenly spaced nodes along x and along y, from the middle plane in z.
Plane sample_plane(Engine& engine, const Grid& grid, Index most);

/// The two steps of that, for any part of the grid that is not empty, and any array that has the nodes `held`.
Plane empty_plane(const Grid& grid, const Box& view, Index most);
void sample_into(Plane& plane, const Box& view, const Box& held, const std::function<Patch(const Box&)>& read);

}  // namespace exastep
