#include "backend/gpu/work_plan.hpp"

#include <bit>
#include <limits>
#include <tuple>

namespace exastep::cuda {
namespace {

/// Limits the rounding error of a lane's sum of squares.
constexpr Index max_strip_rows = 4096;

enum class Rows { free, near_fixed, all_fixed };

/// Cuts a strip's whole height into runs of rows of one kind.
std::vector<std::pair<Rows, Box>> classify(const BlockGeometry& geometry, const Box& column, int sweeps) {
  if (geometry.fixed == nullptr) return {{Rows::free, column}};
  constexpr Index band_rows = 16;
  std::vector<std::pair<Rows, Box>> runs;
  for (const Box& band : chunks(column, {column.extent(0), band_rows, 1})) {
    Rows kind = Rows::free;
    if (geometry.fixed->count(geometry.layout, grown(band, sweeps, 2)) > 0) {
      kind = geometry.fixed->count(geometry.layout, band) == band.cells() ? Rows::all_fixed : Rows::near_fixed;
    }
    if (!runs.empty() && runs.back().first == kind) {
      runs.back().second.hi[1] = band.hi[1];
    } else {
      runs.emplace_back(kind, band);
    }
  }
  return runs;
}

/// The least height at which the columns make no more than `most` strips, if any does.
Index height_for(const std::vector<Box>& columns, Index most) {
  Index too_short = 0;
  Index enough = max_strip_rows;
  while (enough - too_short > 1) {
    const Index height = (too_short + enough) / 2;
    Index strips = 0;
    for (const Box& column : columns) strips += divide_up(column.extent(1), height);
    (strips <= most ? enough : too_short) = height;
  }
  return enough;
}

/// The strip height that ends the pass soonest. Short strips waste their overlap; tall ones leave warps idle.
Index strip_height(const std::vector<Box>& columns, int sweeps, const StripSlots& slots, Index tiles) {
  constexpr Index schedulers = 4;
  Index total_rows = 0;
  for (const Box& column : columns) total_rows += column.extent(1);
  const Index resident = Index{slots.multiprocessors} * slots.on_each;
  const Index full = height_for(columns, resident * divide_up(total_rows, resident * max_strip_rows));
  if (full > Index{4} * sweeps) return full;
  // A small grid is quickest with one warp for each scheduler, on the multiprocessors that its tiles leave free.
  return std::max(full, height_for(columns, std::max<Index>(slots.multiprocessors - tiles, slots.multiprocessors / 2) *
                                                schedulers));
}

/// Covers a box with as few tiles as it can.
void add_tiles(const BlockGeometry& geometry, const Box& box, int sweeps, Index capacity, std::vector<Tile>& tiles) {
  const Box reach = geometry.domain.reach(box, sweeps, 1);
  Point best{1, 1, 1};
  Index fewest = std::numeric_limits<Index>::max();
  for (Index columns = std::min<Index>(box.extent(0), max_tile_columns - 2 * sweeps); columns > 0; --columns) {
    const Index rows_read = capacity / std::min(columns + Index{2} * sweeps, reach.extent(0));
    const Index rows = rows_read >= reach.extent(1) ? box.extent(1) : rows_read - Index{2} * sweeps;
    if (rows < 1) continue;
    const Index count = divide_up(box.extent(0), columns) * divide_up(box.extent(1), rows);
    if (count < fewest) std::tie(fewest, best) = std::pair(count, Point{columns, rows, 1});
  }
  for (const Box& written : chunks(box, best)) {
    const Box read = geometry.domain.reach(written, sweeps, 1);
    const auto narrow = [](Index count) { return static_cast<int>(count); };
    tiles.push_back({read.lo[0], read.lo[1], narrow(read.extent(0)), narrow(read.extent(1)),
                     narrow(written.lo[0] - read.lo[0]), narrow(written.lo[1] - read.lo[1]), narrow(written.extent(0)),
                     narrow(written.extent(1)), geometry.domain.away_from_boundaries(read, 1) != read});
  }
}

}  // namespace

Box clear_region(const BlockGeometry& geometry, const Box& target, Index reach, Index lane_columns) {
  const Box region = geometry.domain.away_from_boundaries(intersect(target, geometry.owned), reach);
  const Index x = geometry.owned.lo[0];
  return region.with(0, x + round_up(region.lo[0] - x, lane_columns), x + round_down(region.hi[0] - x, lane_columns));
}

PlaneWork plan_plane(const BlockGeometry& geometry, const Pass& pass, const Tuning& tuning, const StripSlots& slots) {
  const Index lane = tuning.lane_columns;
  const Index width = warp_size * lane - 2 * round_up(pass.sweeps, lane);
  std::vector<Box> for_tiles;
  std::vector<Box> for_strips;
  for (const Box& target : pass.boxes()) {
    const Box region = slots.on_each > 0 ? clear_region(geometry, target, pass.sweeps, lane) : Box{};
    for (const Box& rest : subtract(target, region)) for_tiles.push_back(rest);
    for (Index x = region.lo[0]; x < region.hi[0] && !region.empty(); x += width) {
      for (const auto& [kind, box] :
           classify(geometry, region.with(0, x, std::min(x + width, region.hi[0])), pass.sweeps)) {
        if (kind != Rows::all_fixed || !tuning.skips_fixed)
          (kind == Rows::free ? for_strips : for_tiles).push_back(box);
      }
    }
  }

  PlaneWork work;
  for (const Box& box : for_tiles)
    add_tiles(geometry, box, pass.sweeps, Index{tile_threads} * tuning.thread_nodes, work.tiles);
  if (for_strips.empty()) return work;
  const Index height = strip_height(for_strips, pass.sweeps, slots, std::ssize(work.tiles));
  for (const Box& column : for_strips) {
    for (const Box& box : chunks(column, {width, height, 1})) {
      work.strips.push_back({geometry.layout.index(box.lo), static_cast<int>(box.extent(0)),
                             static_cast<int>(box.extent(1)), box.lo[0], box.lo[1]});
    }
  }
  // Strips that run together then lie side by side, and find their overlap in the cache.
  std::sort(work.strips.begin(), work.strips.end(),
            [](const Strip& one, const Strip& other) { return one.first < other.first; });
  return work;
}

Columns plan_columns(const BlockGeometry& geometry, const Box& target, const Tuning& tuning, Precision precision) {
  const Index packet = 16 / bytes_of(arithmetic_of(precision));
  Columns columns{};
  columns.target = range_of(target);
  columns.first_x = geometry.owned.lo[0] + round_down(target.lo[0] - geometry.owned.lo[0], packet);
  const Index packets = divide_up(target.hi[0] - columns.first_x, packet);
  const Index lanes = std::min<Index>(warp_size, static_cast<Index>(std::bit_ceil<std::uint64_t>(packets)));
  columns.lanes_log2 = std::countr_zero<std::uint64_t>(lanes);
  columns.blocks_x = divide_up(packets, lanes);
  columns.blocks_y = divide_up(target.extent(1), column_threads / lanes);
  // A small grid needs short columns to fill the GPU.
  constexpr Index enough_blocks = 2048;
  const Index planes = Index{columns.blocks_x} * columns.blocks_y * target.extent(2) / enough_blocks;
  columns.planes = static_cast<int>(std::clamp<Index>(planes, 1, tuning.column_planes));
  return columns;
}

Index count_blocks(const Columns& columns) {
  return Index{columns.blocks_x} * columns.blocks_y *
         divide_up(columns.target.hi[2] - columns.target.lo[2], columns.planes);
}

Range range_of(const Box& box) { return {{box.lo[0], box.lo[1], box.lo[2]}, {box.hi[0], box.hi[1], box.hi[2]}}; }

}  // namespace exastep::cuda
