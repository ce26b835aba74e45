#include "grid/halo_plan.hpp"

namespace exastep {

std::vector<Transfer> plan_halos(const Domain& domain, const Decomposition& parts, Index depth, Endpoint device) {
  std::vector<std::size_t> all_parts;
  std::vector<std::size_t> own_parts;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    all_parts.push_back(part);
    if (parts[part].owner == device) own_parts.push_back(part);
  }

  std::vector<Transfer> transfers;
  for (const std::size_t to : all_parts) {
    for (const Image& image : domain.images(domain.reach(parts[to].box, depth))) {
      const Point shift = image.shift();
      for (const std::size_t from : parts[to].owner == device ? all_parts : own_parts) {
        const Box needed = intersect(image.original, parts[from].box);
        const bool is_halo = from != to || shift != Point{};
        if (is_halo && !needed.empty()) transfers.push_back({from, to, needed, shifted(needed, shift)});
      }
    }
  }
  return transfers;
}

Box interior_of(const Domain& domain, const Box& owned, Index depth) {
  Box interior = owned;
  for (int axis = 0; axis < domain.dims; ++axis) {
    if (domain.periodic[axis] || owned.lo[axis] > 0) interior.lo[axis] += depth;
    if (domain.periodic[axis] || owned.hi[axis] < domain.points[axis]) interior.hi[axis] -= depth;
  }
  return interior.empty() ? Box{} : interior;
}

}  // namespace exastep
