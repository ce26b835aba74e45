#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/profile/trace/rules.hpp"
#include "tools/profile/trace/vocabulary.hpp"

namespace exastep::profile::trace {
namespace {

/// What it costs to queue a copy, and what a GPU idles after a wait, both generously.
constexpr double queueing_ns = 10'000;
constexpr double refill_ns = 10'000;

using NameTest = std::function<bool(const std::string&)>;

/// Each name's longest instance is taken for start-up, and counts only as much as its others do.
Tally recurring(const Tallies& tallies, const NameTest& test) {
  Tally sum;
  for (const auto& [name, tally] : tallies) {
    if (tally.count < 3 || !test(name)) continue;
    const auto count = static_cast<double>(tally.count);
    const double others = std::max(0.0, tally.total_ns - tally.longest_ns);
    sum.add({tally.count, tally.longest_ns > 0 ? others * count / (count - 1) : tally.total_ns});
  }
  return sum;
}

Tally calls_of(const Summary& summary, CallType type) {
  return recurring(summary.calls, [&](const std::string& name) { return type_of_call(name) == type; });
}

/// Launches that take long may only be waiting for room in a full queue, so the kernels' own times must be known.
Finding launch_finding(const Summary& summary, const Tally& kernels) {
  const Tally launches = calls_of(summary, CallType::launch);
  const double each_ns = std::min(launches.mean_ns(), queueing_ns);
  const double hosts_ns = each_ns * static_cast<double>(launches.count);
  return finding_of(
      Cause::launches, kernels.count > 0 ? hosts_ns - kernels.total_ns : 0,
      {{"launches", launches.count}, {"launch_ns", std::round(each_ns)}, {"kernel_ns", std::round(kernels.mean_ns())}},
      fmt::format("The host needs {} for {} launches, and their kernels run for only {}.", nanoseconds_text(hosts_ns),
                  launches.count, nanoseconds_text(kernels.total_ns)));
}

Finding blocked_copies_finding(const Summary& summary, const Tally& copies) {
  const Tally calls = calls_of(summary, CallType::copy);
  const double blocked_ns = calls.total_ns - queueing_ns * static_cast<double>(calls.count);
  // A blocked host also waits for earlier kernels, which pinning does not save.
  return finding_of(
      Cause::pageable, summary.copies.empty() ? blocked_ns : std::min(blocked_ns, copies.total_ns),
      {{"calls", calls.count}, {"call_ns", std::round(calls.mean_ns())}},
      fmt::format("{} calls for asynchronous copies hold the host for {} on average, where queueing takes a "
                  "few microseconds. Pageable memory is the usual cause.",
                  calls.count, nanoseconds_text(calls.mean_ns())));
}

}  // namespace

Findings judge_totals(const Summary& summary, double& whole_ns) {
  const Tally kernels = recurring(summary.kernels, [](auto& name) { return !is_communication_kernel(name); });
  const Tally communication = recurring(summary.kernels, is_communication_kernel);
  const Tally copies = recurring(summary.copies, [](const std::string& name) {
    return name == copy_name(Route::to_device) || name == copy_name(Route::to_host);
  });
  const Tally all_calls = recurring(summary.calls, [](auto& name) { return type_of_call(name) != CallType::set_up; });
  double gpu_ns = copies.total_ns;
  for (const auto& [name, tally] : summary.kernels) gpu_ns += tally.total_ns;
  whole_ns = std::max(gpu_ns, all_calls.total_ns);

  Tally waits = calls_of(summary, CallType::wait);
  waits.add(calls_of(summary, CallType::whole_copy));
  const Tally allocations = calls_of(summary, CallType::allocation);
  // Without the kernels' times it is unknown whether there is anything to hide a transfer behind.
  const auto transfer = [&](Cause cause, const Tally& tally, const char* key, const char* what) {
    return finding_of(cause, std::min(tally.total_ns, kernels.total_ns),
                      {{key, std::round(tally.total_ns)}, {"compute_ns", std::round(kernels.total_ns)}},
                      fmt::format("{} take {}, beside {} of compute. Only a timeline shows how much is hidden already.",
                                  what, nanoseconds_text(tally.total_ns), nanoseconds_text(kernels.total_ns)));
  };
  // Few allocations are those of start-up.
  constexpr std::int64_t allocations_in_a_loop = 200;
  return {
      launch_finding(summary, kernels),
      blocked_copies_finding(summary, copies),
      transfer(Cause::copies, copies, "copy_ns", "Copies between host and device"),
      transfer(Cause::communication, communication, "communication_ns", "Kernels that communicate"),
      finding_of(Cause::waits, std::min(waits.total_ns, refill_ns * static_cast<double>(waits.count)),
                 {{"waits", waits.count}, {"wait_ns", std::round(waits.mean_ns())}},
                 fmt::format("The host waits for the GPU {} times, for {} on average, and each wait empties the queue.",
                             waits.count, nanoseconds_text(waits.mean_ns()))),
      finding_of(Cause::allocations, allocations.count >= allocations_in_a_loop ? allocations.total_ns : 0,
                 {{"calls", allocations.count}, {"call_ns", std::round(allocations.mean_ns())}},
                 fmt::format("The host allocates or frees memory {} times, which takes it {}.", allocations.count,
                             nanoseconds_text(allocations.total_ns)))};
}

}  // namespace exastep::profile::trace
