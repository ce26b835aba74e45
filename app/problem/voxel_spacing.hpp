// A grid's spacing from the voxel size that the files of its fields state. All calls throw InputError.
#pragma once

#include "app/problem/array_file.hpp"
#include "grid/grid.hpp"

namespace exastep {

/// With 1 along x. Voxels are cubes unless a file says otherwise.
Coordinates voxel_proportions(const std::vector<FieldArray>& arrays, const Domain& domain);

/// In the file's own unit of length. `place` is where that was asked for.
Coordinates voxel_spacing(const std::vector<FieldArray>& arrays, const Domain& domain, const Place& place);

}  // namespace exastep
