#include "app/trace/trace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"

namespace exastep::profile::trace {

std::uint32_t Names::number_of(const std::string& text) {
  const auto [entry, is_new] = numbers_.try_emplace(text, texts_.size());
  if (is_new) texts_.push_back(text);
  return entry->second;
}

void ProcessTrace::add(const Event& event, const std::string& file) {
  if (std::ssize(events) > most_events) {
    throw InputError(fmt::format("{}: a process has more than the limit of {} events; trace or export a shorter time",
                                 file, most_events));
  }
  // Within these bounds no difference of times overflows. Sums of them are taken in floating point.
  constexpr std::int64_t latest = 4'000'000'000'000'000'000;
  if (event.start < -latest / 4 || event.end > latest || event.end < event.start) {
    throw InputError(fmt::format("{}: '{}' runs from {} to {} ns, so the file is damaged; write it again", file,
                                 names[event.name], event.start, event.end));
  }
  events.push_back(event);
}

bool ProcessTrace::has_gpu_work() const {
  return std::any_of(events.begin(), events.end(), [](const Event& event) { return event.on_gpu(); });
}

std::string plain_call_name(std::string_view name) {
  return std::string(name.starts_with("cu") ? name.substr(0, name.find('_')) : name);
}

}  // namespace exastep::profile::trace
