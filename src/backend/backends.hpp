#pragma once

#include <vector>

#include "backend/device.hpp"

namespace exastep {

/// The values of `--backend`, but for "auto".
const std::vector<std::string>& backend_names();

/// Why the cuda back end cannot run on this machine; nothing if it can.
std::optional<std::string> cuda_obstacle();

/// Ranks on one machine take its visible GPUs in turn, by `local_rank`.
std::unique_ptr<Device> make_device(const std::string& backend, int local_rank);

}  // namespace exastep
