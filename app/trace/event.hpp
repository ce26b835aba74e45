// One thing that happened in a traced program. The injected library writes these as they stand, so this header needs
// nothing but the standard library.
#pragma once

#include <cstdint>

namespace exastep::profile::trace {

enum class Kind : std::uint8_t {
  kernel,
  copy,
  fill,
  call,      ///< Of CUDA's runtime or driver.
  overhead,  ///< The driver loads code, or the tracer works.
  range,     ///< Of NVTX.
  phase,     ///< Of exastep's solver, from --trace.
};

enum class Route : std::uint8_t { none, to_device, to_host, on_device, between_devices, on_host };

struct Event {
  std::int64_t start = 0;  ///< In nanoseconds, as is `end`.
  std::int64_t end = 0;
  std::int64_t amount = 0;        ///< A copy's or a fill's bytes; how many polls a call stands for.
  std::uint32_t name = 0;         ///< An index into the process's names.
  std::uint32_t lane = 0;         ///< The stream, or the host's thread.
  std::uint32_t correlation = 0;  ///< Shared by a call and the GPU work that it queued. 0 if unknown.
  std::uint16_t device = 0;
  Kind kind = Kind::kernel;
  Route route = Route::none;
  bool pageable = false;
  bool in_graph = false;

  [[nodiscard]] std::int64_t duration() const { return end - start; }
  [[nodiscard]] bool on_gpu() const { return kind <= Kind::fill; }
};

/// From CUpti_ActivityMemcpyKind, whose numbers nsys keeps. Arrays are on the device, and nsys adds 11 to 13 for the
/// migrations of managed memory.
constexpr Route route_of(std::int64_t copy_kind) {
  if (copy_kind == 1 || copy_kind == 3 || copy_kind == 11) return Route::to_device;
  if (copy_kind == 2 || copy_kind == 4 || copy_kind == 12) return Route::to_host;
  if (copy_kind == 10 || copy_kind == 13) return Route::between_devices;
  return copy_kind == 9 ? Route::on_host : Route::on_device;
}

constexpr const char* copy_name(Route route) {
  constexpr const char* names[] = {"copy",           "copy to device",       "copy to host",
                                   "copy on device", "copy between devices", "copy on host"};
  return names[static_cast<int>(route)];
}

/// Of one process. Its trace takes about 1 GB then, which is near what Perfetto can open.
constexpr std::int64_t most_events = 4'000'000;

}  // namespace exastep::profile::trace
