#pragma once

#include "base/process.hpp"
#include "mpi/launch.hpp"
#include "tools/profile/trace/summary.hpp"

namespace exastep::profile::trace {

struct TracedRun {
  Ending ending;
  Summary summary;
};

/// Runs a program with the injected library, and writes `trace`, or a trace beside it for each rank. The program may
/// be a launcher, or this process one of a launcher's ranks. What a program did before it failed is kept.
TracedRun trace_program(const std::vector<std::string>& words, const std::filesystem::path& trace,
                        const std::optional<std::string>& range);

}  // namespace exastep::profile::trace
