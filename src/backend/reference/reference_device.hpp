#pragma once

#include "backend/device.hpp"

namespace exastep {

/// One sweep at a time, one node at a time, on one thread: the oracle for every other back end.
std::unique_ptr<Device> make_reference_device();

}  // namespace exastep
