// Warnings that follow from a run's rows, whichever tool printed them.
#pragma once

#include "tools/results/runs.hpp"

namespace exastep::logs {

/// Warns if there are no rows, or if some failed validation.
void check_rows(Run& run);

/// Whether most sizes come twice or more in a row, as when several copies of a program print into one log.
bool has_doubled_rows(const Table& rows);

/// `valid` is the last key of an imported row.
void set_valid(Table& rows, std::size_t row, Value valid);

}  // namespace exastep::logs
