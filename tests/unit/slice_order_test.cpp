#include "app/io/slice_order.hpp"

#include "base/error.hpp"
#include "support/property.hpp"

namespace exastep::test {
namespace {

/// The names in their order, or the refusal.
std::string ordered_names(const std::string& names) {
  Paths slices;
  std::istringstream words(names);
  for (std::string word; words >> word;) slices.insert(slices.begin(), word + ".tif");
  try {
    std::string found;
    for (const std::filesystem::path& slice : in_slice_order(slices)) found += slice.stem().string() + ' ';
    return found;
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(SliceOrder, FollowsEvenlySpacedNumbersInAnyNotation) {
  for_all(300, []() -> std::string {
    const char* format = std::array{"s{:g} ", "s{:+g}um ", "run7_z_{:08.3f} ", "{:g} ", "z={:.4e}_v2 "}[draw(0, 4)];
    const double step = std::array{1.0, 7.0, 0.25, 0.1}[draw(0, 3)];
    const Index count = draw(3, 30);
    const Index first = draw(1 - count, 120);
    std::string names;
    for (Index i = first; i < first + count; ++i)
      names += fmt::format(fmt::runtime(format), static_cast<double>(i) * step);
    const std::string found = ordered_names(names);
    return found == names ? "" : found;
  });
}

TEST(SliceOrder, TellsSeparatorsFromSignsAndPoints) {
  for (const char* names : {"s08 s09 S010 ", "s-9 s-10 s-12 ", "z_-3 z_-2 z_-1 ", "s--1 s-0 s-1 ", "v1.9 v1.10 v1.11 ",
                            "z0p25 z0p5 z0p75 ", "at12-59-58 at12-59-59 at13-00-00 ", "alone "})
    EXPECT_EQ(ordered_names(names), names);
}

TEST(SliceOrder, RefusesNamesThatLeaveItOpen) {
  for (const auto& [names, cause] : {std::pair{"s1 s01", "the same number"},
                                     {"s1 s2 preview", "differ in more than their numbers"},
                                     {"d1.5 d1.25", "if the names hold decimals"},
                                     {"z1_c1 z1_c2 z2_c1 z2_c2", "channels"}})
    EXPECT_NE(ordered_names(names).find(cause), std::string::npos) << ordered_names(names);
}

TEST(SliceOrder, KeepsOrRefusesAnyNames) {
  for_all(500, []() -> std::string {
    std::string names;
    for (Index count = draw(1, 4); count > 0; --count) {
      for (Index length = draw(1, 6); length > 0; --length) names += "00199.-+ep_"[draw(0, 10)];
      names += ' ';
    }
    const std::string found = ordered_names(names);
    return std::ranges::is_permutation(found, names) || found.find(".tif: ") != std::string::npos ? "" : found;
  });
}

}  // namespace
}  // namespace exastep::test
