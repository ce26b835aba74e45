#include "tools/profile/trace/intervals.hpp"

#include <bitset>

#include "support/property.hpp"
#include "tools/profile/trace/vocabulary.hpp"

namespace exastep::test {
namespace {

using profile::trace::Interval;
using profile::trace::Intervals;
using Moments = std::bitset<64>;

Moments moments_of(const std::vector<Interval>& parts) {
  Moments moments;
  for (const Interval& part : parts) {
    for (Index time = part.start; time < part.end; ++time) moments.set(time);
  }
  return moments;
}

std::vector<Interval> draw_parts() {
  std::vector<Interval> parts(draw(0, 8));
  for (Interval& part : parts) {
    part.start = draw(0, 50);
    part.end = part.start + draw(0, 12);
  }
  return parts;
}

TEST(Intervals, AgreeWithSetsOfMoments) {
  for_all(300, []() -> std::string {
    const std::vector<Interval> first = draw_parts();
    const std::vector<Interval> second = draw_parts();
    const Intervals one(first);
    const Intervals other(second);
    if (moments_of((one | other).parts()) != (moments_of(first) | moments_of(second))) return "union";
    if (moments_of((one & other).parts()) != (moments_of(first) & moments_of(second))) return "intersection";
    if (moments_of((one - other).parts()) != (moments_of(first) & ~moments_of(second))) return "difference";
    const Interval window{draw(0, 63), draw(0, 63)};
    if (one.part_at(window.start).has_value() != moments_of(first)[window.start]) return "part_at";
    return one.length_in(window) == static_cast<Index>((moments_of(first) & moments_of({window})).count()) ? ""
                                                                                                           : "length";
  });
}

TEST(KernelNames, LoseTheirTypesAndParameters) {
  using profile::short_kernel_name;
  EXPECT_EQ(short_kernel_name("void at::f<(int)4, g<float> >(int, T3)"), "at::f");
  EXPECT_EQ(short_kernel_name("(anonymous namespace)::work(long long)"), "work");
  EXPECT_EQ(short_kernel_name("lib::<unnamed>::gemv(const float *)"), "lib::gemv");
  EXPECT_EQ(short_kernel_name("CUDA graph 3"), "CUDA graph 3");
  EXPECT_EQ(short_kernel_name("<<\x1b"), "<<?");
}

}  // namespace
}  // namespace exastep::test
