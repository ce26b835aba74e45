// The titles and column headers of OSU's tables, and of those that `exastep bench` prints in their style.
#pragma once

#include "tools/import/logs/row_scan.hpp"

namespace exastep::logs {

bool is_osu_title(std::string_view line);

/// Sets the run's test, library and what else the title tells. `program` is that of an echoed command line, or empty.
/// Returns the title without anything glued to it.
std::string_view read_osu_title(std::string_view line, std::string_view program, Run& run);

/// `words` is a line without its comment sign.
bool is_osu_header(std::string_view words);

struct OsuHeader {
  Layout layout;
  std::string_view text;  ///< Up to the last known column.
};

OsuHeader read_osu_header(std::string_view words);

}  // namespace exastep::logs
