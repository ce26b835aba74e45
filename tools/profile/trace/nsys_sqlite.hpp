#pragma once

#include <filesystem>

#include "app/trace/trace.hpp"

namespace exastep::profile::trace {

/// Gives each process that used a GPU in an export of `nsys export --type sqlite`. One that MPI gave no rank gets
/// `next_rank`, which counts the processes. The file is only read. Throws InputError.
void read_nsys_sqlite(const std::filesystem::path& path, int& next_rank, const TakeProcess& take);

}  // namespace exastep::profile::trace
