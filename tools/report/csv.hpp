#pragma once

#include "tools/report/inputs.hpp"

namespace exastep::report {

/// One line for each row of each run, and for each solve or jacobi. Numbers keep every digit.
std::string csv_of(const Inputs& inputs);

}  // namespace exastep::report
