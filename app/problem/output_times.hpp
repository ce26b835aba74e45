#pragma once

#include "app/problem/toml_entry.hpp"

namespace exastep {

/// The times that an [output] table asks for, rising, from 0 to `end` at most. Throws InputError.
std::vector<double> output_times(const Section& table, double end);

}  // namespace exastep
