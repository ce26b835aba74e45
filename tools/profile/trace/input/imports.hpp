// Timelines and summaries from files. Every reader throws InputError.
#pragma once

#include <filesystem>

#include "tools/profile/trace/summary.hpp"

namespace exastep::profile::trace {

/// Whether a file is one of exastep's traces or comes from nsys, by its first bytes. A pipe is neither.
bool is_program_profile(const std::filesystem::path& path);

/// Reads files that belong to one run. Gives each process's timeline to `take`, and returns what nsys's summaries
/// hold.
Summary import_profiles(const std::vector<std::filesystem::path>& paths, const TakeProcess& take);

void read_trace_file(const std::filesystem::path& path, const TakeProcess& take);

/// Whether a file's first bytes hold a report of `nsys stats --format csv`.
bool is_nsys_csv(const std::string& head);
Summary read_nsys_csv(const std::vector<std::filesystem::path>& paths, const TakeProcess& take);

/// Gives each process that used a GPU in an export of `nsys export --type sqlite`. One that MPI gave no rank gets
/// `next_rank`, which counts the processes. The file is only read.
void read_nsys_sqlite(const std::filesystem::path& path, int& next_rank, const TakeProcess& take);

}  // namespace exastep::profile::trace
