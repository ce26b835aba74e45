#include "backend/gpu/cuda/kernel_cache.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "base/error.hpp"
#include "base/output_file.hpp"

namespace exastep::gpu {
namespace {

std::string digest(std::string_view bytes) { return fmt::format("{:016x}", std::hash<std::string_view>{}(bytes)); }

}  // namespace

std::string cached(const std::optional<std::filesystem::path>& folder, const std::string& key,
                   const std::function<std::string()>& make) {
  if (!folder) return make();
  const std::filesystem::path path = *folder / "kernels" / digest(key);

  // An entry is the whole key, the value's digest and the value.
  std::ostringstream stored;
  stored << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string entry = stored.str();
  std::string value = entry.substr(std::min(entry.size(), key.size() + digest("").size()));
  if (entry.starts_with(key + digest(value))) return value;

  value = make();
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  try {
    write_file(path, key + digest(value) + value);
  } catch (const Error&) {
    return value;  // The home folder may be read-only or full.
  }
  return value;
}

}  // namespace exastep::gpu
