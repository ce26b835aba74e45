#pragma once

#include <optional>
#include <string>

namespace exastep {

/// What NVML tells of one GPU. It only reads. Each answer is empty if the library, the GPU or the query is missing.
class GpuSensors {
 public:
  /// `bus` is a PCI address.
  explicit GpuSensors(const std::string& bus);

  /// "gen 5 x16". An idle GPU may lower its generation.
  [[nodiscard]] std::optional<std::string> pcie() const;
  [[nodiscard]] std::optional<int> active_nvlinks() const;
  /// "NVLink", or how far the way over PCIe leads.
  [[nodiscard]] std::optional<std::string> link_to(const GpuSensors& other) const;
  /// The bits of nvmlClocksEventReasons.
  [[nodiscard]] std::optional<unsigned long long> clock_limits() const;

 private:
  void* device_ = nullptr;
};

/// The limits among `clock_limits` that mean a fault of cooling or supply, in words; empty if there is none. The power
/// cap is no fault: healthy GPUs reach it under load.
std::string throttling_text(unsigned long long clock_limits);

}  // namespace exastep
