#pragma once

#include "backend/device.hpp"

namespace exastep {

/// Vector code on OpenMP threads, with many sweeps in each pass over memory.
std::unique_ptr<Device> make_cpu_device();

}  // namespace exastep
