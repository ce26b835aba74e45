#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <vector>

#include "base/error.hpp"
#include "base/output_file.hpp"

namespace exastep::cli {

/// Throws InputError if `output` cannot be written, or is one of the inputs under any name.
inline void check_output(std::string_view flag, const std::filesystem::path& output,
                         const std::vector<std::filesystem::path>& inputs) {
  for (const std::filesystem::path& input : inputs) {
    std::error_code missing;
    if (!std::filesystem::equivalent(output, input, missing)) continue;
    throw InputError(fmt::format("{} {}: this would replace the input {}; choose another name", flag, output.string(),
                                 input.string()));
  }
  check_writable(output);
}

}  // namespace exastep::cli
