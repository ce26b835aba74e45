#pragma once

#include "backend/device.hpp"
#include "mpi/communicator.hpp"
#include "tools/doctor/check.hpp"

namespace exastep::doctor {

/// Collective. What was built, and what the machines have. `devices` are those that a solve would take on this rank.
void take_inventory(const Communicator& world, const Devices& devices, const Reporter& report);

}  // namespace exastep::doctor
