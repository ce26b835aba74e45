#pragma once

#include <filesystem>

#include "tools/tune/result.hpp"

namespace exastep::tune {

/// The results in a Kernel Tuner cache or a T4 file, with the figures under exastep's names and in its units.
struct StoredResults {
  std::optional<std::string> device;
  std::optional<std::string> kernel;
  Parameters parameters;  ///< With the values that occur.
  Evaluations evaluations;
  std::vector<std::string> warnings;
};

/// What a figure of such a file is called once it is read: "time_ms" for "TotalDuration".
std::string own_name_of(const std::string& figure);

/// The file may be unclosed or cut off, and is only read. Throws InputError.
StoredResults read_stored(const std::filesystem::path& path);
StoredResults parse_stored(std::string text, const std::string& file);

}  // namespace exastep::tune
