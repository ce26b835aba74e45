#pragma once

#include "tools/compare/compare.hpp"
#include "tools/compare/groups.hpp"

namespace exastep::comparing {

/// Pairs the rows of two groups, and judges each figure that both have.
std::vector<Change> compare_rows(const Group& base, const Group& now, double tolerance);

}  // namespace exastep::comparing
