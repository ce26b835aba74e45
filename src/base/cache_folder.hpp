#pragma once

#include <filesystem>
#include <optional>

#include "base/text.hpp"

namespace exastep {

/// $EXASTEP_CACHE_DIR, else exastep/ in the user's cache folder; nothing if there is no home either.
inline std::optional<std::filesystem::path> cache_folder() {
  if (const auto folder = environment("EXASTEP_CACHE_DIR")) return *folder;
  if (const auto folder = environment("XDG_CACHE_HOME")) return std::filesystem::path(*folder) / "exastep";
  if (const auto home = environment("HOME")) return std::filesystem::path(*home) / ".cache/exastep";
  return std::nullopt;
}

}  // namespace exastep
