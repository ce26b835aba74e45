// exastep's traces: the JSON of the Trace Event Format, which Perfetto opens. docs/profile.md describes what is in it.
#pragma once

#include <array>
#include <filesystem>

#include "app/trace/trace.hpp"

namespace exastep::profile::trace {

constexpr std::string_view trace_schema = "exastep.trace/1";

/// The `cat` of each kind of event, and the `route` of each copy.
inline constexpr std::array kind_names{"kernel", "copy", "fill", "call", "overhead", "range", "phase"};
inline constexpr std::array route_names{"", "to_device", "to_host", "on_device", "between_devices", "on_host"};

/// A file is its head, a part for each process, and its tail. Times in it count from `origin_ns`.
std::string trace_head(std::int64_t origin_ns);
constexpr std::string_view trace_tail = "\n]}\n";

/// Gives a process's part in pieces. `place` counts the file's processes from 0.
void write_trace_part(const ProcessTrace& process, int place, std::int64_t origin_ns,
                      const std::function<void(std::string_view)>& write);

/// Throws InputError.
void read_trace_file(const std::filesystem::path& path, const TakeProcess& take);

}  // namespace exastep::profile::trace
