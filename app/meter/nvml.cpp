#include "app/meter/nvml.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "app/meter/nvml_call.hpp"

namespace exastep {
namespace {

using nvml::ask;

std::optional<std::string> ask_text(const char* function, void* device) {
  std::array<char, 96> text{};
  if (nvml::call(function, device, text.data(), unsigned{text.size()}) != 0) return std::nullopt;
  return text.data();
}

/// nvmlFieldValue_t, for a field of type unsigned.
struct FieldValue {
  unsigned field = 0;
  unsigned scope = 0;
  long long timestamp = 0;
  long long latency = 0;
  int type = 0;
  int result = 0;
  alignas(8) unsigned value = 0;
};

/// nvmlPciInfo_t
struct PciInfo {
  std::array<char, 16> legacy_address;
  unsigned domain;
  unsigned bus;
  unsigned device;
  std::array<unsigned, 2> identities;
  std::array<char, 32> address;
};

}  // namespace

void* nvml::function(const char* name) {
  static void* const library = []() -> void* {
    void* file = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    void* start = file == nullptr ? nullptr : dlsym(file, "nvmlInit_v2");
    return start != nullptr && reinterpret_cast<int (*)()>(start)() == 0 ? file : nullptr;
  }();
  return library == nullptr ? nullptr : dlsym(library, name);
}

std::vector<std::string> nvml_buses() {
  std::vector<std::string> buses;
  for (unsigned index = 0; index < ask<unsigned>("nvmlDeviceGetCount_v2").value_or(0); ++index) {
    // A batch system may hide some of those that are counted.
    const auto device = ask<void*>("nvmlDeviceGetHandleByIndex_v2", index);
    const auto pci = device ? ask<PciInfo>("nvmlDeviceGetPciInfo_v3", *device) : std::nullopt;
    if (pci) buses.push_back(fmt::format("{:04x}:{:02x}:{:02x}.0", pci->domain, pci->bus, pci->device));
  }
  return buses;
}

GpuSensors::GpuSensors(const std::string& identity)
    : device_(
          ask<void*>(identity.starts_with("GPU-") ? "nvmlDeviceGetHandleByUUID" : "nvmlDeviceGetHandleByPciBusId_v2",
                     identity.c_str())
              .value_or(nullptr)) {}

std::optional<std::string> GpuSensors::pcie() const {
  const auto generation = ask<unsigned>("nvmlDeviceGetCurrPcieLinkGeneration", device_);
  const auto width = ask<unsigned>("nvmlDeviceGetCurrPcieLinkWidth", device_);
  if (!generation || !width) return std::nullopt;
  return fmt::format("gen {} x{}", *generation, *width);
}

std::optional<int> GpuSensors::active_nvlinks() const {
  constexpr unsigned most_links = 36;
  std::optional<int> active;
  for (unsigned link = 0; link < most_links; ++link) {
    if (const auto state = ask<int>("nvmlDeviceGetNvLinkState", device_, link)) active = active.value_or(0) + *state;
  }
  return active;
}

std::optional<std::string> GpuSensors::link_to(const GpuSensors& other) const {
  constexpr int over_nvlink = 2;
  if (ask<int>("nvmlDeviceGetP2PStatus", device_, other.device_, over_nvlink) == 0) return "NVLink";
  const auto level = ask<int>("nvmlDeviceGetTopologyCommonAncestor", device_, other.device_);
  if (!level) return std::nullopt;
  constexpr std::array ways{"one board",          "one PCIe switch", "several PCIe switches",
                            "a PCIe host bridge", "one NUMA node",   "several NUMA nodes"};
  return ways.at(std::min<std::size_t>(*level / 10, ways.size() - 1));
}

std::optional<unsigned long long> GpuSensors::clock_limits() const {
  // Renamed in driver 535.
  const auto limits = ask<unsigned long long>("nvmlDeviceGetCurrentClocksEventReasons", device_);
  return limits ? limits : ask<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons", device_);
}

std::optional<std::string> GpuSensors::name() const { return ask_text("nvmlDeviceGetName", device_); }

std::optional<std::string> GpuSensors::uuid() const { return ask_text("nvmlDeviceGetUUID", device_); }

std::optional<double> GpuSensors::joules() const {
  const auto millijoules = ask<unsigned long long>("nvmlDeviceGetTotalEnergyConsumption", device_);
  return millijoules ? std::optional(static_cast<double>(*millijoules) / 1e3) : std::nullopt;
}

std::optional<double> GpuSensors::watts() const {
  constexpr unsigned instant_power = 186;
  FieldValue instant{instant_power};
  if (nvml::call("nvmlDeviceGetFieldValues", device_, 1, &instant) == 0 && instant.result == 0)
    return instant.value / 1e3;
  const auto milliwatts = ask<unsigned>("nvmlDeviceGetPowerUsage", device_);
  return milliwatts ? std::optional(*milliwatts / 1e3) : std::nullopt;
}

std::optional<double> GpuSensors::clock_mhz() const {
  constexpr int graphics = 0;
  return ask<unsigned>("nvmlDeviceGetClockInfo", device_, graphics);
}

std::string throttling_text(unsigned long long clock_limits) {
  std::vector<const char*> faults;
  for (const auto& [bit, name] : {std::pair{0x08U, "hardware slowdown"},
                                  {0x20U, "software thermal slowdown"},
                                  {0x40U, "hardware thermal slowdown"},
                                  {0x80U, "power brake"}}) {
    if ((clock_limits & bit) != 0) faults.push_back(name);
  }
  return fmt::format("{}", fmt::join(faults, ", "));
}

}  // namespace exastep
