#pragma once

#include "base/process.hpp"

namespace exastep::profile::check {

struct CheckedRun {
  Ending ending;
  std::string log;
};

/// Throws, with the remedy, if the sanitizer or the program is missing.
void require_sanitizer(const std::string& program);

/// Runs a program, and the processes that it starts, under one of compute-sanitizer's tools.
CheckedRun run_sanitizer(const std::string& tool, const std::vector<std::string>& words);

}  // namespace exastep::profile::check
