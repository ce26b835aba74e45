#pragma once

#include "tools/doctor/check.hpp"
#include "transport/transport.hpp"

namespace exastep::doctor {

/// Collective. Sweeps a small grid on each of this rank's devices, and compares the bits with the reference's.
Check try_kernels(const Site& site);

/// What to change if that transport fails, hangs or crashes.
std::string remedy_for(const std::string& transport, bool on_gpu);

/// Collective, and only for a transport without an obstacle. Exchanges small and large halos and takes a sum. Returns
/// what it measured, or throws on the ranks that notice a fault.
std::string try_transport(const std::string& name, const Site& site);

}  // namespace exastep::doctor
