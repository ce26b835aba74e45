// Some toolkits lack nvml.h, so the few functions in use are typed here. Its enums are ints, and 0 is success.
#include "energy/nvml.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <vector>

namespace exastep {
namespace {

void* library() {
  static void* const loaded = []() -> void* {
    void* file = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    void* start = file == nullptr ? nullptr : dlsym(file, "nvmlInit_v2");
    return start != nullptr && reinterpret_cast<int (*)()>(start)() == 0 ? file : nullptr;
  }();
  return loaded;
}

/// For functions whose last argument takes the answer.
template <class Answer, class... Given>
std::optional<Answer> ask(const char* name, Given... given) {
  void* function = library() == nullptr ? nullptr : dlsym(library(), name);
  Answer answer{};
  if (function == nullptr || reinterpret_cast<int (*)(Given..., Answer*)>(function)(given..., &answer) != 0)
    return std::nullopt;
  return answer;
}

}  // namespace

GpuSensors::GpuSensors(const std::string& bus)
    : device_(ask<void*>("nvmlDeviceGetHandleByPciBusId_v2", bus.c_str()).value_or(nullptr)) {}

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
