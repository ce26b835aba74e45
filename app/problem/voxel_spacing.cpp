#include "app/problem/voxel_spacing.hpp"

#include <fmt/format.h>

#include <cmath>

namespace exastep {
namespace {

constexpr const char* state_spacing = "give spacing = [...] or size = [...] in [grid], or --spacing to effective";

/// ImageJ stores a resolution with six decimals, which may be only four digits.
bool is_same_length(double one, double other) { return std::abs(one - other) <= 1e-4 * one; }

std::string voxel_text(const VoxelSize& voxel) {
  return fmt::format("{:g} x {:g}{}", voxel.x, voxel.y, voxel.z ? fmt::format(" x {:g}", *voxel.z) : "");
}

struct StatedVoxel {
  VoxelSize size;
  const FieldArray* from;
};

/// The most telling statement, with which the others of its kind must agree: in proportions, or else in lengths too.
std::optional<StatedVoxel> stated_voxel(const std::vector<FieldArray>& arrays, bool lengths_matter) {
  std::vector<StatedVoxel> stated;
  for (const FieldArray& each : arrays) {
    if (const std::optional<VoxelSize> voxel = each.array->metadata().voxel) stated.push_back({*voxel, &each});
  }
  if (stated.empty()) return std::nullopt;
  const StatedVoxel best = std::ranges::max(
      stated, {}, [](const StatedVoxel& each) { return std::pair(each.size.is_calibrated, each.size.z.has_value()); });
  const VoxelSize& one = best.size;
  for (const auto& [other, from] : stated) {
    const bool agrees = is_same_length(one.y / one.x, other.y / other.x) &&
                        (!one.z || !other.z || is_same_length(*one.z / one.x, *other.z / other.x)) &&
                        (!lengths_matter || is_same_length(one.x * one.unit_metres, other.x * other.unit_metres));
    if (agrees || one.is_calibrated != other.is_calibrated) continue;
    from->place.refuse(fmt::format("{} has voxels of {}, but {} of {}{}; {}", from->name, voxel_text(other),
                                   best.from->name, voxel_text(one),
                                   one.unit_metres == other.unit_metres ? "" : " in another unit", state_spacing));
  }
  return best;
}

/// Lengths that differ only by the file's rounding are made equal.
Coordinates lengths_of(const VoxelSize& voxel) {
  Coordinates lengths{voxel.x, voxel.y, voxel.z.value_or(voxel.x)};
  for (double& length : lengths) length = is_same_length(voxel.x, length) ? voxel.x : length;
  return lengths;
}

[[noreturn]] void refuse_without_depth(const StatedVoxel& stated, const Place& place) {
  place.refuse(fmt::format("{} has pixels of {}, but does not say how far apart its slices are; {}", stated.from->name,
                           voxel_text(stated.size), state_spacing));
}

}  // namespace

Coordinates voxel_proportions(const std::vector<FieldArray>& arrays, const Domain& domain) {
  const std::optional<StatedVoxel> stated = stated_voxel(arrays, false);
  if (!stated) return {1, 1, 1};
  const Coordinates lengths = lengths_of(stated->size);
  if (domain.points[2] > 1 && !stated->size.z && lengths[0] != lengths[1])
    refuse_without_depth(*stated, stated->from->place);
  return {1, lengths[1] / lengths[0], lengths[2] / lengths[0]};
}

Coordinates voxel_spacing(const std::vector<FieldArray>& arrays, const Domain& domain, const Place& place) {
  const std::optional<StatedVoxel> stated = stated_voxel(arrays, true);
  if (!stated)
    place.refuse(fmt::format("no field comes from a TIFF file that states its voxel size; {}", state_spacing));
  if (domain.dims == 3 && !stated->size.z) refuse_without_depth(*stated, place);
  return lengths_of(stated->size);
}

}  // namespace exastep
