// exastep's traces: the JSON of the Trace Event Format, which Perfetto opens. docs/profile.md describes what is in it.
#pragma once

#include <array>
#include <filesystem>

#include "app/trace/trace.hpp"
#include "base/output_file.hpp"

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

/// A trace's file, which appears whole or not at all.
class TraceWriter {
 public:
  explicit TraceWriter(const std::filesystem::path& path) : file_(path) {}

  /// Times count from the first process's origin.
  void add(const ProcessTrace& process);
  void commit();

 private:
  OutputFile file_;
  int count_ = 0;
  std::int64_t origin_ns_ = 0;
};

/// "run.json" gives "run.rank3.json".
std::filesystem::path path_for_rank(const std::filesystem::path& path, int rank);

}  // namespace exastep::profile::trace
