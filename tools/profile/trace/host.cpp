#include "tools/profile/trace/host.hpp"
#include "tools/results/profile_text.hpp"

#include <algorithm>

namespace exastep::profile::trace {
namespace {

bool is_range(const Event& event) { return event.kind == Kind::range || event.kind == Kind::phase; }

}  // namespace

Intervals time_of(const Events& events, const EventTest& test) {
  std::vector<Interval> parts;
  for (const Event* event : events) {
    if (test(*event)) parts.push_back({event->start, event->end});
  }
  return Intervals(std::move(parts));
}

Host::Host(const ProcessTrace& process) : process_(process) {
  for (std::uint32_t number = 0; number < process.names.size(); ++number) {
    const std::string& name = process.names[number];
    meanings_.push_back(
        {type_of_call(name), is_communication_kernel(name), is_communication_range(name), is_preparation_range(name)});
  }
  for (const Event& event : process.events) ordered_.push_back(&event);
  std::stable_sort(ordered_.begin(), ordered_.end(),
                   [](const Event* one, const Event* other) { return one->start < other->start; });
  if (!ordered_.empty()) span_ = {ordered_.front()->start, ordered_.front()->end};
  for (const Event* event : ordered_) {
    span_.end = std::max(span_.end, event->end);
    if (event->correlation == 0) continue;
    if (event->kind == Kind::call) calls_.emplace(event->correlation, event);
    if (event->kind == Kind::copy) copies_.emplace(event->correlation, event);
  }
}

Events Host::events(const EventTest& test) const {
  Events chosen;
  std::copy_if(ordered_.begin(), ordered_.end(), std::back_inserter(chosen),
               [&](const Event* event) { return test(*event); });
  return chosen;
}

Intervals Host::ranges_named(const std::string& name) const {
  return time([&](const Event& event) { return is_range(event) && name_of(event) == name; });
}

Intervals Host::preparation() const {
  return time([&](const Event& event) { return is_range(event) && meanings_[event.name].prepares; });
}

const Event* Host::call_of(const Event& work) const {
  const auto found = calls_.find(work.correlation);
  return found == calls_.end() ? nullptr : found->second;
}

std::int64_t Host::queued_at(const Event& work) const {
  const Event* call = call_of(work);
  return call == nullptr ? work.start : call->start;
}

bool Host::is_call(const Event& event, CallType type) const {
  return event.kind == Kind::call && meanings_[event.name].call == type;
}

bool Host::is_wait(const Event& event) const {
  constexpr std::int64_t polls_in_a_wait = 3;
  if (is_call(event, CallType::wait)) return true;
  if (is_call(event, CallType::poll)) return event.amount >= polls_in_a_wait;
  const bool whole = is_call(event, CallType::whole_copy);
  const auto copy = whole || is_call(event, CallType::copy) ? copies_.find(event.correlation) : copies_.end();
  if (copy == copies_.end()) return false;
  // Even an asynchronous copy into pageable memory returns only when it is done.
  return whole ? crosses_bus(*copy->second) : copy->second->route == Route::to_host && copy->second->pageable;
}

bool Host::communicates(const Event& event) const {
  if (event.kind == Kind::kernel) return meanings_[event.name].communicates_as_kernel;
  return is_range(event) ? meanings_[event.name].communicates_as_range : event.route == Route::between_devices;
}

std::string Host::innermost_range(std::int64_t time) const {
  const Events around =
      events([&](const Event& event) { return is_range(event) && event.start <= time && time < event.end; });
  return around.empty() ? "" : shown(name_of(*around.back()), 80);
}

}  // namespace exastep::profile::trace
