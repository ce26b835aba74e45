#pragma once

#include "backend/direct/kernels.hpp"

namespace exastep::direct {

std::unique_ptr<Kernels> make_reference_kernels();

}  // namespace exastep::direct
