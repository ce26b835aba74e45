#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "grid/domain.hpp"
#include "support/context.hpp"

namespace exastep::test {

/// Both ends included.
inline Index draw(Index least, Index most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

inline bool draw_one_in(Index cases) { return draw(1, cases) == cases; }

inline Domain draw_domain(int dims, const Point& most) {
  Domain domain{dims};
  for (int axis = 0; axis < dims; ++axis) {
    domain.points[axis] = draw(1, draw_one_in(6) ? 4 : most[axis]);
    domain.periodic[axis] = draw_one_in(3);
  }
  return domain;
}

/// Runs `trial` on drawn cases, and shrinks one that fails. It returns what went wrong, or "".
/// All ranks draw alike and hear of any rank's failure, so a trial may make collective calls.
inline void for_all(int cases, const std::function<std::string()>& trial) {
  rc::detail::TestParams parameters = rc::detail::configuration().testParams;
  parameters.maxSuccess = cases;
  const auto property = [&] {
    const std::string fault = trial();
    if (context().world.any(!fault.empty())) RC_FAIL(fault);
  };
  const rc::detail::TestResult result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

}  // namespace exastep::test
