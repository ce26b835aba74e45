#pragma once

#include "tools/tune/tuning.hpp"

namespace exastep::cli {

/// One line for the last of `done`.
void print_evaluation(const tune::Space& space, const tune::Evaluations& done, std::int64_t budget);

void print_tuning(const tune::Tuning& tuning);

}  // namespace exastep::cli
