#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "tools/profile/trace/outcome.hpp"
#include "tools/profile/trace/vocabulary.hpp"

namespace exastep::profile::trace {
namespace {

/// A smaller saving is not worth a change, and is within what tracing itself disturbs.
constexpr double least_saving_share = 0.05;
constexpr double least_saving_ns = 100'000;

/// `judge` fills in the rule's name and advice.
Finding found(double saving_ns, Facts evidence, std::string cause) {
  return {"", saving_ns, std::move(evidence), std::move(cause), ""};
}

std::string place_text(const Loss& loss) {
  if (loss.count == 0) return "";
  return fmt::format(" Most is lost between {} and {}{}.", loss.before, loss.after,
                     loss.range.empty() ? "" : fmt::format(", in the range '{}'", loss.range));
}

double mean(double sum, std::int64_t count) { return count > 0 ? sum / static_cast<double>(count) : 0; }

std::string mean_gap_text(const Loss& loss) { return nanoseconds_text(mean(loss.ns, loss.count)); }

Finding idle_finding(const Loss& loss, std::string cause, Facts evidence = {}) {
  evidence.insert(evidence.begin(), {{"idle_ns", std::round(loss.ns)}, {"gaps", loss.count}});
  evidence.insert(evidence.end(), {{"before", null_if_empty(loss.before)},
                                   {"after", null_if_empty(loss.after)},
                                   {"range", null_if_empty(loss.range)}});
  return found(loss.ns, std::move(evidence), std::move(cause));
}

/// Launches lose a little everywhere, so no one place tells much.
Finding launch_bound(const Account& account) {
  const Loss& loss = account[Cause::launches];
  const double kernel_ns = mean(account.compute_ns, account.kernels);
  Finding finding = idle_finding(
      loss,
      fmt::format("The GPU finishes its work sooner than the next is launched: {} of {} on average leave {} of {}.",
                  counted(account.kernels, "kernel"), nanoseconds_text(kernel_ns), counted(loss.count, "gap"),
                  mean_gap_text(loss)),
      {{"kernels", account.kernels},
       {"kernels_in_graphs", account.kernels_in_graphs},
       {"kernel_ns", std::round(kernel_ns)}});
  if (2 * account.kernels_in_graphs > account.kernels) {
    finding.advice = "Most kernels are in graphs already: put more steps into each graph, or work on a larger batch.";
  }
  return finding;
}

Finding gpu_idle(const Account& account) {
  const Loss& loss = account[Cause::host_work];
  return idle_finding(
      loss, fmt::format("The GPU has nothing to do while the host works: {} times, for {} on average.{}", loss.count,
                        mean_gap_text(loss), place_text(loss)));
}

Finding waits(const Account& account) {
  const Loss& loss = account[Cause::waits];
  return idle_finding(
      loss,
      fmt::format("The host waits for the GPU {} times, {} of them with no copy of a result to wait for. "
                  "A wait empties the queue, and the GPU then idles for {}.{}",
                  account.waits, account.waits_for_nothing, mean_gap_text(loss), place_text(loss)),
      {{"waits", account.waits}, {"waits_without_copy", account.waits_for_nothing}});
}

Finding allocations(const Account& account) {
  const Loss& loss = account[Cause::allocations];
  return idle_finding(
      loss, fmt::format("The GPU idles while the host allocates or frees memory: {} times, for {} on average.{}",
                        loss.count, mean_gap_text(loss), place_text(loss)));
}

Finding pageable_copies(const Account& account) {
  const double ns = account[Cause::pageable].ns;
  const double rate = account.pageable_ns > 0 ? account.pageable_bytes / account.pageable_ns : 0;
  return found(ns, {{"exposed_ns", std::round(ns)}, {"bytes", account.pageable_bytes}, {"bandwidth_gb_s", rate}},
               fmt::format("{} go to or from pageable memory, at {:.3g} GB/s. The driver passes them through a "
                           "buffer of its own, which holds up the host, and no kernel runs for {}.",
                           bytes_text(account.pageable_bytes), rate, nanoseconds_text(ns)));
}

const char* overlap_limit_text(const Account& account, double ns) {
  return ns > account.compute_ns ? " That is longer than all the compute, so overlap can hide only a part." : "";
}

Finding exposed_copies(const Account& account) {
  const double ns = account[Cause::copies].ns;
  return found(ns, {{"exposed_ns", std::round(ns)}, {"copy_ns", account.copy_ns}, {"bytes", account.copy_bytes}},
               fmt::format("No kernel runs for {} while {} are copied between host and device.{}", nanoseconds_text(ns),
                           bytes_text(account.copy_bytes - account.pageable_bytes), overlap_limit_text(account, ns)));
}

Finding exposed_communication(const Account& account) {
  const Loss& loss = account[Cause::communication];
  return found(loss.ns,
               {{"exposed_ns", std::round(loss.ns)},
                {"communication_ns", account.communication_ns},
                {"range", null_if_empty(loss.range)}},
               fmt::format("The GPU computes nothing for {} while data moves between GPUs or ranks.{}{}",
                           nanoseconds_text(loss.ns), overlap_limit_text(account, loss.ns), place_text(loss)));
}

// From totals alone, a rule can only bound what a timeline would show.

/// What it costs to queue a copy, and what a GPU idles after a wait, both generously.
constexpr double queueing_ns = 10'000;
constexpr double refill_ns = 10'000;

/// Each name's longest instance is taken for start-up, and counts only as much as its others do.
Tally recurring(const Tallies& tallies, const std::function<bool(const std::string&)>& test) {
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

Tally computing_kernels(const Summary& summary) {
  return recurring(summary.kernels, std::not_fn(is_communication_kernel));
}

Tally bus_copies(const Summary& summary) {
  return recurring(summary.copies, [](const std::string& name) {
    return name == copy_name(Route::to_device) || name == copy_name(Route::to_host);
  });
}

double whole_of_totals(const Summary& summary) {
  double gpu_ns = bus_copies(summary).total_ns;
  for (const auto& [name, tally] : summary.kernels) gpu_ns += tally.total_ns;
  const Tally calls = recurring(summary.calls, [](auto& name) { return type_of_call(name) != CallType::set_up; });
  return std::max(gpu_ns, calls.total_ns);
}

/// Launches that take long may only be waiting for room in a full queue, so the kernels' own times must be known.
Finding launch_bound(const Summary& summary) {
  const Tally kernels = computing_kernels(summary);
  const Tally launches = calls_of(summary, CallType::launch);
  const double each_ns = std::min(launches.mean_ns(), queueing_ns);
  const double hosts_ns = each_ns * static_cast<double>(launches.count);
  return found(
      kernels.count > 0 ? hosts_ns - kernels.total_ns : 0,
      {{"launches", launches.count}, {"launch_ns", std::round(each_ns)}, {"kernel_ns", std::round(kernels.mean_ns())}},
      fmt::format("The host needs {} for {} launches, and their kernels run for only {}.", nanoseconds_text(hosts_ns),
                  launches.count, nanoseconds_text(kernels.total_ns)));
}

Finding pageable_copies(const Summary& summary) {
  const Tally calls = calls_of(summary, CallType::copy);
  const double blocked_ns = calls.total_ns - queueing_ns * static_cast<double>(calls.count);
  // A blocked host also waits for earlier kernels, which pinning does not save.
  return found(summary.copies.empty() ? blocked_ns : std::min(blocked_ns, bus_copies(summary).total_ns),
               {{"calls", calls.count}, {"call_ns", std::round(calls.mean_ns())}},
               fmt::format("{} calls for asynchronous copies hold the host for {} on average, where queueing takes a "
                           "few microseconds. Pageable memory is the usual cause.",
                           calls.count, nanoseconds_text(calls.mean_ns())));
}

Finding waits(const Summary& summary) {
  Tally calls = calls_of(summary, CallType::wait);
  calls.add(calls_of(summary, CallType::whole_copy));
  return found(std::min(calls.total_ns, refill_ns * static_cast<double>(calls.count)),
               {{"waits", calls.count}, {"wait_ns", std::round(calls.mean_ns())}},
               fmt::format("The host waits for the GPU {} times, for {} on average, and each wait empties the queue.",
                           calls.count, nanoseconds_text(calls.mean_ns())));
}

Finding allocations(const Summary& summary) {
  constexpr std::int64_t in_a_loop = 200;  // Fewer are those of start-up.
  const Tally calls = calls_of(summary, CallType::allocation);
  return found(calls.count >= in_a_loop ? calls.total_ns : 0,
               {{"calls", calls.count}, {"call_ns", std::round(calls.mean_ns())}},
               fmt::format("The host allocates or frees memory {} times, which takes it {}.", calls.count,
                           nanoseconds_text(calls.total_ns)));
}

/// Without the kernels' times it is unknown whether there is anything to hide a transfer behind.
Finding transfer_finding(const Summary& summary, double ns, const char* key, const char* what) {
  const double compute_ns = computing_kernels(summary).total_ns;
  return found(std::min(ns, compute_ns), {{key, std::round(ns)}, {"compute_ns", std::round(compute_ns)}},
               fmt::format("{} take {}, beside {} of compute. Only a timeline shows how much is hidden already.", what,
                           nanoseconds_text(ns), nanoseconds_text(compute_ns)));
}

Finding exposed_copies(const Summary& summary) {
  return transfer_finding(summary, bus_copies(summary).total_ns, "copy_ns", "Copies between host and device");
}

Finding exposed_communication(const Summary& summary) {
  const double ns = recurring(summary.kernels, is_communication_kernel).total_ns;
  return transfer_finding(summary, ns, "communication_ns", "Kernels that communicate");
}

struct Rule {
  const char* name;
  Finding (*from_timeline)(const Account&);
  Finding (*from_totals)(const Summary&);  ///< Null if totals cannot tell.
  const char* advice;                      ///< Unless the finding has its own.
};

constexpr std::array rules{
    Rule{"launch-bound", launch_bound, launch_bound,
         "Give each launch more work (a larger batch, fused kernels), or replay the loop as a CUDA graph."},
    Rule{"gpu-idle", gpu_idle, nullptr,
         "Queue the GPU's next work before the host's own, give the host's work to other threads, or move it to the "
         "GPU. NVTX ranges show what it is."},
    Rule{"needless-synchronisation", waits, waits,
         "Let streams and events order the work, keep results on the GPU, and read them less often or a step late."},
    Rule{"allocations", allocations, allocations,
         "Allocate once, outside the loop, or take memory from a pool (cudaMallocAsync)."},
    Rule{"pageable-copies", pageable_copies, pageable_copies,
         "Use pinned memory (cudaMallocHost; pin_memory in PyTorch) with asynchronous copies, and copy less often."},
    Rule{"copies-not-overlapped", exposed_copies, exposed_copies,
         "Copy the next part in a second stream, into a second buffer, while this part is computed; or copy less."},
    Rule{"communication-not-overlapped", exposed_communication, exposed_communication,
         "Compute first what must be sent, and send it in its own stream while the rest is computed; or send less "
         "often."}};

Finding precision_finding(double product_ns, double whole_ns) {
  return {"single-precision",
          product_ns / 2,
          {{"product_ns", std::round(product_ns)}},
          fmt::format("Matrix products and convolutions in FP32 or TF32 take {:.0f}% of the time. Tensor cores are at "
                      "least twice as fast on 16-bit numbers.",
                      100 * product_ns / whole_ns),
          "If the answers allow it, use half precision (FP16 or BF16), with the channels last for convolutions."};
}

void add_precision(const std::map<std::string, double>& product_ns, Verdict& verdict) {
  double sum = 0;
  for (const auto& [name, ns] : product_ns) {
    sum += ns;
    verdict.of_kernels[name].push_back(precision_finding(ns, verdict.whole_ns));
  }
  verdict.findings.push_back(precision_finding(sum, verdict.whole_ns));
}

/// Between ranks, each by its busiest GPU; in a single process, between its GPUs.
void add_imbalance(const Summary& summary, const Account& busiest, Findings& findings) {
  const bool of_ranks = summary.count_ranks() > 1;
  std::map<int, double> work;
  for (const Account& account : summary.accounts) {
    double& most = work[of_ranks ? account.rank : account.device];
    most = std::max(most, account.work_ns);
  }
  double sum = 0;
  std::pair<int, double> least = *work.begin();
  for (const auto& [who, ns] : work) {
    sum += ns;
    if (ns < least.second) least = {who, ns};
  }
  const double average = mean(sum, std::ssize(work));
  const std::int64_t most = of_ranks ? busiest.rank : busiest.device;
  findings.push_back(
      {"imbalance",
       std::min(busiest.work_ns - average, busiest.judged_ns),
       {{"busiest", most}, {"most_ns", busiest.work_ns}, {"mean_ns", std::round(average)}, {"least_ns", least.second}},
       fmt::format("The work is uneven: {0} {1} computes for {2} and {0} {3} for {4}, against a mean of {5}.",
                   of_ranks ? "rank" : "GPU", most, nanoseconds_text(busiest.work_ns), least.first,
                   nanoseconds_text(least.second), nanoseconds_text(average)),
       "Share out the work more evenly. If it is even already, look for a slower or a shared processor."});
}

}  // namespace

Verdict judge(const Summary& summary) {
  Verdict verdict;
  const auto add = [&](const Rule& rule, Finding finding) {
    finding.rule = rule.name;
    if (finding.advice.empty()) finding.advice = rule.advice;
    verdict.findings.push_back(std::move(finding));
  };
  if (const Account* busiest = summary.busiest()) {
    verdict.whole_ns = busiest->judged_ns;
    add_imbalance(summary, *busiest, verdict.findings);
    for (const Rule& rule : rules) {
      if (busiest->device >= 0) add(rule, rule.from_timeline(*busiest));
    }
    // Faster kernels would not help a GPU that mostly waits.
    if (2 * busiest->compute_ns > busiest->judged_ns) add_precision(busiest->product_ns, verdict);
  } else {
    verdict.whole_ns = whole_of_totals(summary);
    for (const Rule& rule : rules) {
      if (rule.from_totals != nullptr) add(rule, rule.from_totals(summary));
    }
    std::map<std::string, double> product_ns;
    for (const auto& [name, tally] : summary.kernels) {
      if (is_single_precision_product(name)) product_ns[name] = tally.total_ns;
    }
    add_precision(product_ns, verdict);
  }
  const auto is_small = [&](const Finding& finding) {
    return finding.saving_ns < std::max(least_saving_ns, least_saving_share * verdict.whole_ns);
  };
  std::erase_if(verdict.findings, is_small);
  for (auto& [name, findings] : verdict.of_kernels) std::erase_if(findings, is_small);
  rank(verdict.findings);
  return verdict;
}

}  // namespace exastep::profile::trace
