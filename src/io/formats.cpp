#include "io/formats.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <cstring>

#include "base/module.hpp"
#include "base/text.hpp"

namespace exastep {
namespace fs = std::filesystem;

const TiffModule& tiff_module() {
  return *static_cast<const TiffModule*>(
      load_module({"tiff", "libtiff", "install it with its headers (Debian: libtiff-dev) and build again"}));
}

const Hdf5Module& hdf5_module() {
  return *static_cast<const Hdf5Module*>(
      load_module({"hdf5", "HDF5", "install it with its headers (Debian: libhdf5-dev) and build again"}));
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

bool names_tiff(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".tif" || extension == ".tiff" || extension == ".btf";
}

bool names_hdf5(const fs::path& path) { return extension_of(path) == ".h5" || extension_of(path) == ".hdf5"; }

bool names_vti(const fs::path& path) { return extension_of(path) == ".vti"; }

bool names_slices(const fs::path& path) {
  std::error_code unknown;
  if (fs::exists(path, unknown)) return fs::is_directory(path, unknown);
  return path.filename().string().find_first_of("*?") != std::string::npos;
}

Paths slices_of(const fs::path& path) {
  std::error_code failure;
  const bool whole_folder = fs::is_directory(path, failure);
  const fs::path folder = whole_folder ? path : path.parent_path();
  const std::string pattern = whole_folder ? "*" : path.filename().string();
  Paths slices;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, failure)) {
    const fs::path name = entry.path().filename();
    // Hidden files are left out, such as the ._NAME.tif that macOS adds.
    if (names_tiff(name) && fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0) slices.push_back(folder / name);
  }
  if (failure) refuse_file(folder, fmt::format("cannot read it: {}; check the path", failure.message()));
  if (slices.empty()) refuse_file(path, "no .tif or .tiff file is there; name a file, or a folder of TIFF slices");
  std::sort(slices.begin(), slices.end(), [](const fs::path& one, const fs::path& other) {
    return strverscmp(lower_case(one.string()).c_str(), lower_case(other.string()).c_str()) < 0;
  });
  return slices;
}

}  // namespace exastep
