// The report's JSON, other than the crate's metadata.
#pragma once

#include "tools/report/document.hpp"

namespace exastep::report {

/// The record of kind "report".
std::string findings_record(const Document& document, const Inputs& inputs, const Request& request);

/// What page.js draws.
std::string chart_data(const Document& document);

/// A record's documented keys, and no others, since any other may hold the environment. Adds the rest to `withheld`.
std::string public_record(const Input& input, std::set<std::string>& withheld);

}  // namespace exastep::report
