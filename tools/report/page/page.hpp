#pragma once

#include "tools/report/document.hpp"

namespace exastep::report {

/// Why this build cannot write pages, and the remedy.
std::optional<std::string> page_obstacle();

/// One HTML file that needs no network. A crate's preview also carries the crate's `metadata`.
std::string page_of(const Document& document, std::string_view metadata = {});

}  // namespace exastep::report
