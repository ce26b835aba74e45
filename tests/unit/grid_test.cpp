#include "grid/bit_mask.hpp"
#include "grid/decomposition.hpp"
#include "grid/halo_plan.hpp"
#include "grid/patch.hpp"
#include "support/property.hpp"

namespace exastep::test {
namespace {

bool covers_once(const Box& whole, const std::vector<Box>& pieces) {
  Patch counts(whole);
  for (const Box& piece : pieces) {
    if (piece.empty() || intersect(piece, whole) != piece) return false;
    for_each_node(piece, [&](const Point& at) { ++counts[at]; });
  }
  return std::all_of(counts.values.begin(), counts.values.end(), [](double count) { return count == 1; });
}

TEST(Boxes, ChunksAndRemaindersCoverEveryNodeOnce) {
  for_all(200, []() -> std::string {
    const Box box = shifted(draw_domain(3, {9, 9, 9}).box(), {draw(-5, 5), draw(-5, 5), 0});
    if (!covers_once(box, chunks(box, {draw(1, 9), draw(1, 9), draw(1, 9)}))) return "chunks";
    const Box hole = intersect(box, shifted(box, {draw(-4, 4), draw(-4, 4), draw(-4, 4)}));
    std::vector<Box> pieces = subtract(box, hole);
    if (!hole.empty()) pieces.push_back(hole);
    return covers_once(box, pieces) ? "" : "subtract";
  });
}

TEST(Boxes, PatchesStaySmallWhateverTheShape) {
  for (const Point& shape :
       {Point{46341, 46341, 1}, {4, 4, 70000}, {3'000'000'000, 1, 1}, {1, 9'000'000, 2}, {1295, 1295, 1295}}) {
    for (const auto& boxes : {patch_boxes({{}, shape}), slab_boxes({{}, shape})}) {
      Index cells = 0;
      for (const Box& box : boxes) {
        ASSERT_LE(box.cells(), patch_cells);
        cells += box.cells();
      }
      EXPECT_EQ(cells, shape[0] * shape[1] * shape[2]);
      EXPECT_LE(std::ssize(boxes), 2 * divide_up(cells, patch_cells));
    }
  }
}

TEST(Decomposition, CoversEveryNodeOnce) {
  for_all(200, [] {
    const Domain domain = draw_domain(static_cast<int>(draw(2, 3)), {20, 20, 8});
    const int ranks = static_cast<int>(draw(1, 24));
    std::vector<Box> boxes;
    for (const Subdomain& part : decompose(domain, choose_split(domain, ranks), ranks)) boxes.push_back(part.box);
    return covers_once(domain.box(), boxes) ? "" : "not covered once";
  });
}

TEST(Decomposition, PrefersBusyRanksThenLittleSurface) {
  EXPECT_EQ(choose_split({2, {100, 100, 1}}, 2), (Point{1, 2, 1}));
  EXPECT_EQ(choose_split({2, {1000, 10, 1}}, 4), (Point{4, 1, 1}));
  EXPECT_EQ(choose_split({3, {64, 64, 64}}, 4), (Point{1, 2, 2}));
  EXPECT_EQ(choose_split({3, {64, 64, 1}}, 4)[2], 1);
}

TEST(Decomposition, LowRanksGetTheSmallerShare) {
  const Decomposition parts = decompose({2, {9, 11, 1}}, {1, 3, 1}, 3);
  EXPECT_EQ(parts[0].box.extent(1), 3);
  EXPECT_EQ(parts[2].box.extent(1), 4);
  EXPECT_EQ(decompose({2, {9, 2, 1}}, {1, 3, 1}, 3).front().owner.rank, 1);
}

TEST(Layout, IndexesPastTwoToThe31) {
  const Box box{{-1, -1, 0}, {46342, 46342, 1}};
  const Layout layout = Layout::padded(box, 0);
  EXPECT_GT(layout.index({46341, 46341, 0}), Index{1} << 31);
  EXPECT_LE(layout.index({46341, 46341, 0}) + Layout::slack, layout.size);
  EXPECT_GE(layout.index(box.lo), Layout::slack);
  EXPECT_EQ(layout.index({0, 46340, 0}) % Layout::alignment, 0);
}

TEST(BitMask, CountsAnyRange) {
  for_all(200, [] {
    const Index period = draw(1, 9);
    const Index first = draw(0, 99);
    const Index length = draw(0, 100);
    BitMask mask(200);
    for (Index index = 0; index < 200; index += period) mask.set(index);
    return mask.count(first, length) == divide_up(first + length, period) - divide_up(first, period) ? ""
                                                                                                     : "wrong count";
  });
}

TEST(Interior, IsNeitherSentNorNearAHalo) {
  for_all(200, [] {
    const Domain domain = draw_domain(3, {20, 20, 9});
    const Index depth = draw(1, 4);
    const Decomposition parts = decompose(domain, {draw(1, 3), draw(1, 3), draw(1, 2)}, 1);
    for (const Transfer& transfer : plan_halos(domain, parts, depth, {})) {
      const auto interior = [&](std::size_t part) { return interior_of(domain, parts[part].box, depth); };
      if (!intersect(transfer.from, interior(transfer.from_part)).empty()) return "an interior node is sent";
      if (!intersect(transfer.to, grown(interior(transfer.to_part), depth, 3)).empty()) return "a halo is in reach";
    }
    return "";
  });
  EXPECT_EQ(interior_of({2, {9, 20, 1}}, {{0, 0, 0}, {9, 10, 1}}, 3), (Box{{0, 0, 0}, {9, 7, 1}}));
}

}  // namespace
}  // namespace exastep::test
