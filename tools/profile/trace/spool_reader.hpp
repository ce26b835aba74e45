#pragma once

#include <filesystem>

#include "app/trace/trace.hpp"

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

struct Spooled {
  ProcessTrace process;
  bool started_cuda = false;
  bool closed = false;  ///< Otherwise its end is missing.
};

/// Reads as far as the file is whole. Ranges that were still open end with the trace.
Spooled read_spool(const std::filesystem::path& path);

}  // namespace exastep::profile::trace
