#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "app/io/npy.hpp"
#include "base/handle.hpp"
#include "base/signals.hpp"
#include "tools/energy/clock_device.hpp"

namespace exastep::clocks {

/// Changes a device's settings, and puts the old ones back when it ends. While it lives, signals wait for
/// StopSignals::check. It first notes the old settings in `folder`, for `restore_all` to find after a kill.
class ClockGuard {
 public:
  /// Throws InputError if another run holds the device, or has left it changed.
  ClockGuard(ClockDevice& device, const std::filesystem::path& folder);
  ClockGuard(const ClockGuard&) = delete;
  ClockGuard& operator=(const ClockGuard&) = delete;
  ~ClockGuard();

  /// What is not given stays as it is.
  void apply(std::optional<int> mhz, std::optional<double> watts);
  /// As the destructor does, but it throws if that fails.
  void restore();

 private:
  /// What must be undone.
  struct Changes {
    bool clock = false;
    std::optional<double> old_watts;
  };

  void note(const Changes& changes);

  StopSignals signals_;
  ClockDevice& device_;
  std::filesystem::path note_;
  Handle<int, close_descriptor> lock_;
  Changes changes_;
  std::optional<int> mhz_;
  std::optional<double> watts_;
};

/// Where guards keep their notes. Throws InputError if there is no cache folder.
std::filesystem::path notes_folder();

/// Undoes what killed runs have left, on the devices that `open` gives for their UUIDs. Returns those.
std::vector<std::string> restore_all(const std::filesystem::path& folder,
                                     const std::function<std::unique_ptr<ClockDevice>(const std::string&)>& open);

}  // namespace exastep::clocks
