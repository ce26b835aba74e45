#pragma once

#include "backend/device.hpp"
#include "field/settings.hpp"
#include "mpi/communicator.hpp"

namespace exastep {

/// Collective. All that the fastest settings depend on, in words. Stored choices are found by it, so it is frozen.
std::string situation_of(const Communicator& group, const Devices& devices, const Domain& domain, const Terms& terms,
                         Precision precision);

/// Collective. Fills what `settings` leave open from the stored choice, and says so. Returns whether it used one.
bool apply_tuned_choice(const Communicator& group, const Devices& devices, const Domain& domain, const Terms& terms,
                        EngineSettings& settings, std::vector<std::string>& notes);

}  // namespace exastep
