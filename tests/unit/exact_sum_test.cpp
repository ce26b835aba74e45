#include "mpi/exact_sum.hpp"

#include <cmath>
#include <limits>

#include "support/property.hpp"

namespace exastep::test {
namespace {

TEST(ExactSum, KeepsATermAmongOthersThatCancel) {
  for_all(200, [] {
    const auto term = [] {
      return std::ldexp(static_cast<double>(draw(-(Index{1} << 53), Index{1} << 53)),
                        static_cast<int>(draw(-1100, 960)));
    };
    const double kept = term();
    ExactSum sum;
    ExactSum opposite;
    sum.add(kept);
    for (int i = 0; i < 20; ++i) {
      const double other = term();
      sum.add(other);
      opposite.add(-other);
    }
    sum.add(opposite);
    return sum.total({}) == kept ? "" : fmt::format("{}, not {}", sum.total({}), kept);
  });
}

TEST(ExactSum, IsNotANumberAfterAnInfinity) {
  ExactSum sum;
  sum.add(std::numeric_limits<double>::infinity());
  EXPECT_TRUE(std::isnan(sum.total({})));
}

}  // namespace
}  // namespace exastep::test
