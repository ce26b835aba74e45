#pragma once

#include <toml++/toml.h>

#include <string>

namespace exastep {

/// Takes a JSON object without null, whose depth the caller has bounded.
toml::table toml_from_json(const std::string& json);

}  // namespace exastep
