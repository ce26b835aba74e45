#pragma once

#include "tools/import/source.hpp"

namespace exastep::logs {

/// Reads a record or nccl-tests' JSON into `source`. For other text, which may be a log, it returns false and makes
/// `rest` an empty object. Throws InputError for a damaged record.
bool read_json(std::string_view text, Source& source);

/// Sets `runs` and `publishable` from nccl-tests' JSON, which may have been cut off.
void read_nccl_json(const nlohmann::ordered_json& document, Source& source);

/// Null for a list or an object.
Value value_from(const nlohmann::ordered_json& json);

}  // namespace exastep::logs
