#pragma once

#include "backend/device.hpp"
#include "field/settings.hpp"
#include "mpi/communicator.hpp"

namespace exastep {

/// The GPUs of the rank numbered `rank` among the `ranks` of one machine. They share out those that are `listed`, in
/// order, or else take the `visible` ones in turn. So a rank that a batch system shows one GPU takes that one.
std::vector<int> gpus_of_rank(const std::vector<int>& listed, int visible, int rank, int ranks);

/// Collective. This rank's devices, with the back end resolved. Every rank gets equally many, and at least one.
/// "auto" is the CPU if no rank has a GPU, and an error if a GPU is broken or only some ranks have one.
Devices open_devices(const Communicator& group, const RunSettings& settings);

}  // namespace exastep
