#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace exastep {

/// At least one row. No time is below the one before it.
struct Series {
  std::vector<double> times;
  std::vector<double> values;
};

/// Reads two columns of a CSV file. A column with no name given is found from the header. Throws InputError.
Series read_series(const std::filesystem::path& path, const std::optional<std::string>& time_column,
                   const std::optional<std::string>& value_column);

}  // namespace exastep
