#include "backend/gpu/work_plan.hpp"

#include "grid/halo_plan.hpp"
#include "grid/patch.hpp"
#include "support/property.hpp"

namespace exastep::test {
namespace {

Box box_of(const cuda::Strip& strip, const Layout& layout) {
  const Index offset = strip.first - layout.index(layout.box.lo);
  const Point lo{layout.box.lo[0] + offset % layout.stride[1], layout.box.lo[1] + offset / layout.stride[1], 0};
  return {lo, {lo[0] + strip.columns, lo[1] + strip.rows, 1}};
}

std::string check_plan(const BlockGeometry& geometry, const Pass& pass, const cuda::Tuning& tuning, int resident) {
  const cuda::PlaneWork work = cuda::plan_plane(geometry, pass, tuning, {resident, resident % 9});
  Patch writers(geometry.layout.box);
  for (const cuda::Strip& strip : work.strips) {
    const Box box = box_of(strip, geometry.layout);
    const Box read = grown(box, pass.sweeps, 2);
    if (strip.first % tuning.lane_columns != 0 || strip.columns % tuning.lane_columns != 0)
      return "a strip is not aligned";
    if (geometry.domain.reach(box, pass.sweeps) != read) return "a strip updates a wall";
    if (geometry.fixed->count(geometry.layout, read) > 0) return "a strip meets a fixed node";
    for_each_node(box, [&](const Point& at) { ++writers[at]; });
  }
  for (const cuda::Tile& tile : work.tiles) {
    const Box read{{tile.x, tile.y, 0}, {tile.x + tile.columns, tile.y + tile.rows, 1}};
    if (read.cells() > Index{cuda::tile_threads} * tuning.thread_nodes || tile.columns > cuda::max_tile_columns)
      return "a tile is too large";
    if (intersect(read, geometry.layout.box) != read) return "a tile reads outside the block";
    const Box written =
        shifted({{}, {tile.write_columns, tile.write_rows, 1}}, {tile.x + tile.write_x, tile.y + tile.write_y, 0});
    for_each_node(written, [&](const Point& at) { ++writers[at]; });
  }
  std::string fault;
  for_each_node(writers.box(), [&](const Point& at) {
    const bool skipped = writers[at] == 0 && geometry.fixed->count(geometry.layout, box_at(at)) == 1;
    if (writers[at] != (pass.target.contains(at) && !pass.hole.contains(at) ? 1 : 0) && !skipped)
      fault = "a node is not written exactly once";
  });
  return fault;
}

TEST(WorkPlan, WritesEveryFreeNodeOnceAndKeepsStripsClear) {
  for_all(150, [] {
    const Domain domain = draw_domain(2, {900, 200, 1});
    const Box owned = share(domain.box(), 0, 1, 2);
    const cuda::Tuning tuning =
        cuda::tuning_for({}, draw_one_in(2) ? Precision::f32 : Precision::f64, {draw(1, 9999), 9999, 1});
    const int sweeps = static_cast<int>(draw(1, tuning.depth));
    const Index later_sweeps = draw(0, 3);
    const Layout layout = Layout::padded(domain.reach(owned, sweeps + later_sweeps, 1), owned.lo[0]);
    BitMask fixed(layout.size);
    const Box region = intersect(owned, shifted(owned, {draw(-300, 300), draw(-200, 200), 0}));
    for_each_node(region, [&](const Point& at) { fixed.set(layout.index(at)); });
    const Box hole = draw_one_in(2) ? interior_of(domain, owned, draw(1, 20)) : Box{};
    return check_plan({domain, owned, layout, &fixed}, {domain.reach(owned, later_sweeps), sweeps, {}, hole}, tuning,
                      static_cast<int>(draw(1, 40)));
  });
}

TEST(WorkPlan, StripsDoNearlyAllOfALargeGridInOneWave) {
  const Domain domain{2, {16384, 16384, 1}};
  const cuda::Tuning tuning = cuda::tuning_for({}, Precision::f32, domain.points);
  const BlockGeometry geometry{domain, domain.box(), Layout::padded(grown(domain.box(), 1, 2), 0)};
  const cuda::PlaneWork work = cuda::plan_plane(geometry, {domain.box(), tuning.depth}, tuning, {132, 8});
  Index nodes = 0;
  for (const cuda::Strip& strip : work.strips) nodes += Index{strip.columns} * strip.rows;
  EXPECT_GT(nodes, domain.box().cells() / 100 * 99);
  EXPECT_LE(work.strips.size(), 1056);
}

}  // namespace
}  // namespace exastep::test
