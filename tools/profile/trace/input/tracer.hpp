#pragma once

#include <filesystem>

#include "app/trace/trace.hpp"
#include "base/process.hpp"
#include "mpi/launch.hpp"
#include "tools/profile/trace/summary.hpp"

namespace exastep::profile::trace {

/// The file that the injected library wrote for one process.
struct SpoolFile {
  std::filesystem::path path;
  int rank = 0;
  int ranks = 1;
  std::int64_t started_ns = 0;
};

/// By rank, and then by when they started.
std::vector<SpoolFile> spools_in(const std::filesystem::path& folder);

struct SpoolContents {
  ProcessTrace process;
  bool started_cuda = false;
  bool closed = false;  ///< Otherwise its end is missing.
};

/// Reads as far as the file is whole. Ranges that were still open end with the trace.
SpoolContents read_spool(const std::filesystem::path& path);

struct TracedRun {
  Ending ending;
  Summary summary;
};

/// Runs a program with the injected library, and writes `trace`, or a trace beside it for each rank. The program may
/// be a launcher, or this process one of a launcher's ranks. What a program did before it failed is kept.
TracedRun trace_program(const std::vector<std::string>& words, const std::filesystem::path& trace,
                        const std::optional<std::string>& range);

}  // namespace exastep::profile::trace
