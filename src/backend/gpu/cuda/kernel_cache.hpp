#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace exastep::gpu {

/// What `make` returned for this key before, or else its result now. Many processes may share the folder. An entry
/// that is damaged is made again, and a folder that cannot be written only costs the time to do so.
std::string cached(const std::optional<std::filesystem::path>& folder, const std::string& key,
                   const std::function<std::string()>& make);

}  // namespace exastep::gpu
