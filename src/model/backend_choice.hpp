#pragma once

#include "equation/problem.hpp"
#include "field/settings.hpp"
#include "mpi/communicator.hpp"

namespace exastep {

/// Collective. Whether the settings leave the back end open, and the CPU would end before a GPU that has to start
/// first. It asks no driver. What the CPU has lost on earlier problems of this process counts towards that start.
bool is_sooner_on_cpu(const Communicator& group, const Problem& problem, const RunSettings& settings);

}  // namespace exastep
