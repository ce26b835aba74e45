#pragma once

#include <memory>

#include "backend/direct/fourier.hpp"

namespace exastep::direct {

/// The axis has a node for each wave.
std::unique_ptr<Fourier> make_cpu_fourier(const Period& period, std::span<const Wave> waves);

}  // namespace exastep::direct
