#include "app/io/slices.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include "app/io/formats.hpp"
#include "app/io/slice_order.hpp"
#include "base/output_file.hpp"

namespace exastep {
namespace fs = std::filesystem;
namespace {

struct SlicePattern {
  fs::path folder;
  std::string names = "*";

  explicit SlicePattern(const fs::path& stack) : folder(stack) {
    std::error_code unknown;
    if (fs::is_directory(stack, unknown)) return;
    folder = stack.parent_path();
    names = stack.filename();
  }

  [[nodiscard]] fs::path listed_folder() const { return folder.empty() ? "." : folder; }

  /// Hidden files are left out, such as the ._NAME.tif that macOS adds.
  [[nodiscard]] bool takes(const fs::path& name) const {
    return names_tiff(name) && fnmatch(names.c_str(), name.c_str(), FNM_PERIOD) == 0;
  }
};

}  // namespace

bool names_slices(const fs::path& path) {
  std::error_code unknown;
  if (fs::exists(path, unknown)) return fs::is_directory(path, unknown);
  return path.filename().string().find_first_of("*?") != std::string::npos;
}

Paths slices_of(const fs::path& stack) {
  const SlicePattern pattern(stack);
  std::error_code failure;
  Paths slices;
  for (const fs::directory_entry& entry : fs::directory_iterator(pattern.listed_folder(), failure)) {
    const fs::path name = entry.path().filename();
    if (pattern.takes(name)) slices.push_back(pattern.folder / name);
  }
  if (failure) refuse_file(pattern.folder, fmt::format("cannot read it: {}; check the path", failure.message()));
  if (slices.empty()) refuse_file(stack, "no .tif or .tiff file is there; name a file, or a folder of TIFF slices");
  return in_slice_order(std::move(slices));
}

bool would_be_slice(const fs::path& file, const fs::path& stack) {
  const SlicePattern pattern(stack);
  const fs::path target = resolved(file);
  std::error_code missing;
  return pattern.takes(target.filename()) && fs::equivalent(target.parent_path(), pattern.listed_folder(), missing);
}

}  // namespace exastep
