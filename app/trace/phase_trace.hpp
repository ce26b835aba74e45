#pragma once

#include <filesystem>
#include <functional>

#include "mpi/communicator.hpp"

namespace exastep::profile::trace {

/// Collective. Runs `work`, and writes the phases that each rank went through as one trace. It is also written if the
/// run falls short of its goal, or, on one rank, fails.
void trace_phases(const Communicator& world, const std::filesystem::path& path, const std::function<void()>& work);

}  // namespace exastep::profile::trace
