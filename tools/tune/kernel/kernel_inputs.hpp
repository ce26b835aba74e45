#pragma once

#include "tools/tune/spec.hpp"

namespace exastep::tune {

std::string digest_of_bytes(std::string_view bytes);
std::string digest_of_file(const std::filesystem::path& path);

/// Of what all of a kernel's results depend on: its source, options, launches, arguments and their files.
std::string digest_of_inputs(const KernelSpec& kernel, const std::string& source);

}  // namespace exastep::tune
