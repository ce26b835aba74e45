#pragma once

#include "tools/results/runs.hpp"

namespace exastep::logs {

/// Reads one of the comments in which OSU states its settings. `words` is the line without its comment sign.
/// Returns the part that it understood, which is empty for any other line.
std::string_view read_osu_setting(std::string_view words, Facts& settings);

/// The value of `buffers` for OSU's letters, such as "D" and "H".
std::string buffers_of(char first, char second);

}  // namespace exastep::logs
