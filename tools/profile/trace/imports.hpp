#pragma once

#include <filesystem>

#include "app/trace/trace.hpp"

namespace exastep::profile::trace {

struct Summary;

/// Whether a file is one of exastep's traces or comes from nsys, by its first bytes. A pipe is neither.
bool is_program_profile(const std::filesystem::path& path);

/// Reads files that belong to one run. Gives each process's timeline to `take`, and returns what nsys's summaries
/// hold. Throws InputError.
Summary import_profiles(const std::vector<std::filesystem::path>& paths, const TakeProcess& take);

}  // namespace exastep::profile::trace
