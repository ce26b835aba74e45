#include "backend/gpu/walk_plan.hpp"

namespace exastep::cuda {
namespace {

/// Limits the rounding error of a lane's sum of squares.
constexpr Index most_walked_slices = 4096;
constexpr Index most_frame_blocks = 1 << 15;

Indexing places_of(const Layout& layout) { return {layout.origin, {1, layout.stride[1], layout.stride[2]}}; }

/// Returns the scratch nodes that the boxes take.
Index add_frames(const SweepSetup& setup, std::span<const Box> boxes, int sweep, int sweeps, Frame& frame) {
  const auto& [domain, owned, layout, fixed] = setup.geometry;
  const Index radius = setup.signature.radius;
  Index taken = 0;
  for (const Box& box : boxes) {
    const auto nodes_of = [&](int number) { return domain.reach(box, (sweeps - 1 - number) * radius, radius); };
    Layout scratch = Layout::dense(nodes_of(0));
    scratch.origin += std::exchange(taken, taken + scratch.size);
    const Box nodes = nodes_of(sweep);
    frame.parts[frame.count++] = {range_of(nodes), range_of(intersect(box, owned)),
                                  places_of(sweep == 0 ? layout : scratch),
                                  places_of(sweep + 1 == sweeps ? layout : scratch)};
    const int outer = domain.dims - 1;
    const Index runs = nodes.with(outer, 0, divide_up(nodes.extent(outer), frame_run)).cells();
    frame.blocks_x = std::clamp<Index>(divide_up(runs, frame_threads), frame.blocks_x, most_frame_blocks);
  }
  return sweeps > 1 ? taken : 0;
}

}  // namespace

Box walk_region(const SweepSetup& setup, const Box& target, int sweeps, const Tuning& tuning) {
  // A warp takes as long over a few columns as over all of its own.
  constexpr Index least_columns = 24;
  const Box region = clear_region(setup.geometry, target, Index{sweeps} * setup.signature.radius, tuning.lane_columns);
  return has_walks(setup.signature) && !region.empty() && region.extent(0) >= least_columns ? region : Box{};
}

Walks plan_walks(const Signature& signature, const Box& region, int sweeps, const Tuning& tuning, Index resident) {
  const Index reach = Index{sweeps} * signature.radius;
  const Index lane = tuning.lane_columns;
  Walks walks{range_of(region), 1, 1, 1, 0};
  walks.blocks_x = divide_up(region.extent(0), warp_size * lane - 2 * round_up(reach, lane));
  if (signature.dims == 3)
    walks.blocks_y = divide_up(region.extent(1), Index{walk_warps} * tuning.thread_rows - 2 * reach);

  // Short walks waste their start; long ones leave the last wave of blocks part empty.
  const Index tiles = Index{walks.blocks_x} * walks.blocks_y;
  const Index length = region.extent(signature.dims - 1);
  Index soonest = std::numeric_limits<Index>::max();
  for (Index slices = std::min(length, most_walked_slices); slices > 0; --slices) {
    const Index blocks = tiles * divide_up(length, slices);
    const Index steps = divide_up(blocks, resident) * (slices + 2 * reach + 2);
    if (steps < soonest) std::tie(soonest, walks.slices, walks.blocks) = std::tuple(steps, slices, blocks);
  }
  return walks;
}

void FrameWork::point_at(std::byte* scratch, int node_bytes, int sweeps) {
  const auto array_of = [&](int sweep) { return scratch + sweep % 2 * scratch_nodes * node_bytes; };
  for (Frame& frame : launches) {
    if (frame.sweep > 0) frame.from = array_of(frame.sweep - 1);
    if (frame.sweep + 1 < sweeps) frame.to = array_of(frame.sweep);
  }
}

FrameWork plan_frames(const SweepSetup& setup, const std::vector<Box>& boxes, int sweeps) {
  FrameWork work;
  for (std::size_t first = 0; first < boxes.size(); first += Frame::capacity) {
    const auto batch = std::span(boxes).subspan(first, std::min<std::size_t>(Frame::capacity, boxes.size() - first));
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      Frame& frame = work.launches.emplace_back(Frame{{}, range_of(setup.free_nodes()), nullptr, nullptr, sweep, 0, 0});
      work.scratch_nodes = std::max(work.scratch_nodes, add_frames(setup, batch, sweep, sweeps, frame));
    }
  }
  return work;
}

}  // namespace exastep::cuda
