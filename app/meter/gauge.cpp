#include "app/meter/gauge.hpp"

#include <fstream>
#include <set>

#include "app/meter/nvml.hpp"

namespace exastep {
namespace fs = std::filesystem;
namespace {

template <class Content>
std::optional<Content> content_of(const fs::path& file) {
  Content content{};
  return std::ifstream(file) >> content ? std::optional(content) : std::nullopt;
}

/// RAPL's counter starts again at 0 when it passes its range.
class UnwrappedCounter {
 public:
  explicit UnwrappedCounter(fs::path zone) : zone_(std::move(zone)) {}

  std::optional<double> operator()() {
    const auto now = content_of<double>(zone_ / "energy_uj");
    if (!now) return std::nullopt;
    if (*now < last_) {
      const auto range = content_of<double>(zone_ / "max_energy_range_uj");
      if (!range) return std::nullopt;
      wrapped_ += *range;
    }
    last_ = *now;
    return (wrapped_ + last_) / 1e6;
  }

 private:
  fs::path zone_;
  double last_ = 0;
  double wrapped_ = 0;
};

}  // namespace

Gauge gpu_gauge(const std::string& bus) {
  const GpuSensors sensors(bus);
  return {"nvml",
          sensors.name().value_or("GPU"),
          bus,
          0.1,
          0.3,
          [sensors] { return sensors.joules(); },
          [sensors] {
            return Telemetry{sensors.watts(), sensors.clock_mhz(), sensors.clock_limits().value_or(0)};
          },
          "NVML gives no energy for this GPU; that needs libnvidia-ml.so.1, and Volta or later without MIG"};
}

std::vector<Gauge> cpu_gauges(const fs::path& powercap) {
  std::error_code absent;
  const std::set<fs::path> zones{fs::directory_iterator(powercap, absent), fs::directory_iterator()};
  std::vector<Gauge> gauges;
  for (const fs::path& zone : zones) {
    // AMD's packages have this prefix too. Those of intel-rapl-mmio are the same packages again.
    const std::string place = zone.filename();
    const std::string name = content_of<std::string>(zone / "name").value_or("");
    if (!place.starts_with("intel-rapl:") || !name.starts_with("package")) continue;
    gauges.push_back({"rapl", "CPU " + name, place, 0.001, 0.02, UnwrappedCounter(zone), nullptr,
                      "RAPL's energy_uj cannot be read; since Linux 5.10 only root may, unless the site allows it"});
  }
  return gauges;
}

}  // namespace exastep
