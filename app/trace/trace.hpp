// A program's timeline in memory, whatever it was read from.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "app/trace/event.hpp"

namespace exastep::profile::trace {

/// Keeps each text once.
class Names {
 public:
  std::uint32_t number_of(const std::string& text);
  [[nodiscard]] const std::string& operator[](std::uint32_t number) const { return texts_.at(number); }
  [[nodiscard]] std::size_t size() const { return texts_.size(); }

 private:
  std::vector<std::string> texts_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
};

struct Gpu {
  std::string name;
  std::string uuid;
};

struct ProcessTrace {
  std::string program;
  std::int64_t id = 0;
  int rank = 0;
  int ranks = 1;
  std::int64_t origin_ns = 0;  ///< When its job's tracing began. Perfetto drops what lies before that.
  std::map<int, Gpu> gpus;     ///< By the events' `device`. It may lack some.
  Names names;
  std::vector<Event> events;  ///< In no order. Times count from 1970, or from an nsys session's start.
  std::vector<std::string> warnings;

  /// Throws InputError, which names `file`, past `most_events` or for a time that no clock gives.
  void add(const Event& event, const std::string& file);
  [[nodiscard]] bool has_gpu_work() const;
};

/// Readers hand over one process at a time, so that a job's events are never all in memory.
using TakeProcess = std::function<void(ProcessTrace&&)>;

/// "cudaMemcpyAsync" for "cudaMemcpyAsync_ptsz_v7000".
std::string plain_call_name(std::string_view name);

}  // namespace exastep::profile::trace
