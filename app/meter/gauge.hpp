#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace exastep {

/// What a GPU tells besides its energy.
struct Telemetry {
  std::optional<double> watts;
  std::optional<double> clock_mhz;
  unsigned long long clock_limits = 0;
};

/// An energy counter.
struct Gauge {
  std::string source;  ///< "nvml" or "rapl"
  std::string name;
  std::string place;                              ///< Tells it from the others of its machine.
  double step_seconds;                            ///< How often it moves.
  double least_seconds;                           ///< The shortest work that it can meter.
  std::function<std::optional<double>()> joules;  ///< Since some time. It must be read every few minutes.
  std::function<Telemetry()> telemetry;           ///< Empty for a CPU.
  std::string if_silent;                          ///< The likely cause when it gives no reading.
};

/// `bus` is a PCI address.
Gauge gpu_gauge(const std::string& bus);

/// One for each CPU package. Zones within a package, and the platform's, would count the same energy again.
std::vector<Gauge> cpu_gauges(const std::filesystem::path& powercap = "/sys/class/powercap");

}  // namespace exastep
