#pragma once

#include "solve/model.hpp"
#include "store/checkpoint_file.hpp"

namespace exastep {

/// Collective. All that the field after some sweeps depends on, as the user gave it: numbers, and digests of sampled
/// fields. It is the same for any split. The tolerance, the limit, the end time and the probes are not part of it.
Fingerprint fingerprint_of(Model& model, std::optional<double> time_step);

}  // namespace exastep
