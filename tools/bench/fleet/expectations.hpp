#pragma once

#include <map>

#include "tools/bench/fleet/survey.hpp"

namespace exastep::bench {

/// A GPU's bandwidths, as the site file and the record name them with `_gb_s` after.
constexpr std::array<const char*, 4> gpu_figures{"memory_bandwidth", "host_to_device", "device_to_host", "gpu_to_gpu"};

/// A site file: what a cluster must deliver. docs/acceptance.md describes it.
struct Expectations {
  std::optional<Index> hosts;
  double tolerance = 0.2;

  bool needs_gpus = false;
  std::optional<Index> gpus_on_a_host;
  std::optional<std::string> gpu_name;
  std::map<std::string, double> least_gb_s;  ///< By one of `gpu_figures`.
  bool allows_throttling = false;
  double load_seconds = 2;

  std::array<std::optional<LinkLimits>, 2> links;  ///< Within a host, and between hosts.
  bool links_on_device = false;
};

/// Throws InputError.
Expectations parse_expectations(const std::string& text, const std::string& file);

}  // namespace exastep::bench
