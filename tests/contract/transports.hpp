#pragma once

#include "backend/backends.hpp"
#include "base/text.hpp"
#include "field/devices.hpp"
#include "support/property.hpp"
#include "transport/choice.hpp"

namespace exastep::test {

inline bool on_gpu() { return context().backend == "cuda"; }

/// Settings that give each rank this many devices. Where GPUs are few, they repeat.
inline RunSettings settings_with_devices(int each) {
  RunSettings settings;
  settings.backend = context().backend;
  const int count = each * context().world.same_machine().size();
  for (int i = 0; i < count; ++i) settings.devices.push_back(on_gpu() ? i % count_gpus() : 0);
  return settings;
}

/// Calls `check(settings, site)` for each transport that can run, with one device a rank and with two. If
/// EXASTEP_TRANSPORTS is set, only those that it lists run, and they must be able to.
inline void for_each_transport(const std::function<void(const RunSettings&, const Site&)>& check) {
  const std::optional<std::string> listed = environment("EXASTEP_TRANSPORTS");
  for (const int each : {1, 2}) {
    RunSettings settings = settings_with_devices(each);
    const Devices devices = open_devices(context().world, settings);
    const Site site(context().world, devices);
    for (const std::string& name : transport_names()) {
      if (listed && fmt::format(" {} ", *listed).find(fmt::format(" {} ", name)) == std::string::npos) continue;
      SCOPED_TRACE(fmt::format("{} with {} devices a rank", name, each));
      settings.transport = name;
      const std::optional<std::string> obstacle = transport_obstacle(name, site);
      if (!obstacle) check(settings, site);
      if (listed && each == 1 && (name != "peer" || site.group.size() == 1)) {
        EXPECT_EQ(obstacle, std::nullopt);
      }
    }
  }
}

}  // namespace exastep::test
