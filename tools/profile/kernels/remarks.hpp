#pragma once

#include "tools/profile/kernels/metrics.hpp"

namespace exastep::profile::ncu {

/// The details page leaves out stalls, sectors and wavefronts, but ncu's own rules quote them. This takes the figures,
/// never the verdict, from one such description. They are written alike in every locale.
void take_figures(std::string_view description, KernelLaunch& launch);

}  // namespace exastep::profile::ncu
