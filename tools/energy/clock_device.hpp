#pragma once

#include <memory>
#include <string>
#include <vector>

namespace exastep::clocks {

struct PowerLimits {
  double least_watts;
  double most_watts;
};

/// A GPU whose clock and power limit can be set. All other code changes settings only through a ClockDevice,
/// which its caller hands in. Calls throw RunError.
class ClockDevice {
 public:
  virtual ~ClockDevice() = default;

  [[nodiscard]] virtual std::string uuid() const = 0;
  /// In ascending order.
  [[nodiscard]] virtual std::vector<int> supported_mhz() const = 0;
  /// Whether someone has set the clock already. A lock cannot be read back, so it could not be restored.
  [[nodiscard]] virtual bool clock_is_set() const = 0;
  [[nodiscard]] virtual PowerLimits power_limits() const = 0;
  [[nodiscard]] virtual double power_limit() const = 0;

  virtual void lock_clock(int mhz) = 0;
  virtual void unlock_clock() = 0;
  virtual void set_power_limit(double watts) = 0;
};

/// The user's leave to change settings. No real device can be opened without one.
class Permission {
 public:
  /// Throws InputError unless it was `given` and EXASTEP_FORBID_CLOCK_CHANGES is not set. `what` starts the message.
  Permission(bool given, const std::string& what);
};

/// `identity` is a PCI address, or a UUID as ClockDevice gives it.
std::unique_ptr<ClockDevice> open_nvml_device(const Permission& permission, const std::string& identity);

}  // namespace exastep::clocks
