// The columns of nccl-tests and rccl-tests, which differ between versions and collectives.
#pragma once

#include "tools/import/logs/row_scan.hpp"

namespace exastep::logs {

/// `words` is the header without its comment sign. It is shortened to the known columns.
Layout read_nccl_header(std::string_view& words, bool in_place_only);

/// The header that a row must have had, which excerpts often lack. Nothing for any other line.
std::optional<std::string> nccl_header_for(std::string_view row);

}  // namespace exastep::logs
