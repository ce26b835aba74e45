#pragma once

#include <filesystem>

#include "tools/profile/kernels/metrics.hpp"

namespace exastep::profile::ncu {

/// What `ncu --csv` wrote: its details page or its raw page, among whatever else it and the program printed.
struct Export {
  std::vector<KernelLaunch> launches;
  std::vector<std::string> warnings;
  /// The first error that ncu reported, with its remedy. Empty if there was none.
  std::string failure;
};

/// `file` is for messages. Throws InputError for a table that cannot be read, but not for having none.
Export parse_export(std::string text, const std::string& file);

/// Throws InputError, also if the file holds no kernel.
Export read_export(const std::filesystem::path& path);

/// The details page leaves out stalls, sectors and wavefronts, but ncu's own rules quote them. This takes the figures,
/// never the verdict, from one such description. They are written alike in every locale.
void take_figures(std::string_view description, KernelLaunch& launch);

}  // namespace exastep::profile::ncu
