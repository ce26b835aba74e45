#pragma once

#include "tools/report/inputs.hpp"

namespace exastep::report {

/// A record's documented keys, and no others, since any other may hold the environment. Adds the rest to `withheld`.
std::string public_record(const Input& input, std::set<std::string>& withheld);

}  // namespace exastep::report
