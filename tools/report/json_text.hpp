// What the report itself says, as JSON.
#pragma once

#include "tools/report/document.hpp"

namespace exastep::report {

/// The record of kind "report".
std::string findings_record(const Document& document, const Inputs& inputs, const Request& request);

/// What page.js draws.
std::string chart_data(const Document& document);

}  // namespace exastep::report
