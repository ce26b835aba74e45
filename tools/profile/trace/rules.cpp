#include "tools/profile/trace/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "tools/profile/trace/vocabulary.hpp"

namespace exastep::profile::trace {
namespace {

/// A smaller saving is not worth a change, and is within what tracing itself disturbs.
constexpr double least_saving_share = 0.05;
constexpr double least_saving_ns = 100'000;

std::string place_text(const Loss& loss) {
  if (loss.count == 0) return "";
  return fmt::format(" Most is lost between {} and {}{}.", loss.before, loss.after,
                     loss.range.empty() ? "" : fmt::format(", in the range '{}'", loss.range));
}

double mean(double sum, std::int64_t count) { return count > 0 ? sum / static_cast<double>(count) : 0; }

Finding idle_finding(const Account& account, Cause cause, const std::string& text, Facts evidence = {}) {
  const Loss& loss = account[cause];
  evidence.insert(evidence.begin(), {{"idle_ns", std::round(loss.ns)}, {"gaps", loss.count}});
  evidence.insert(evidence.end(), {{"before", null_if_empty(loss.before)},
                                   {"after", null_if_empty(loss.after)},
                                   {"range", null_if_empty(loss.range)}});
  // Launches lose a little everywhere, so no one place tells much.
  return finding_of(cause, loss.ns, evidence, cause == Cause::launches ? text : text + place_text(loss));
}

Findings idle_findings(const Account& account) {
  const auto each = [&](Cause cause) { return nanoseconds_text(mean(account[cause].ns, account[cause].count)); };
  const double kernel_ns = mean(account.compute_ns, account.kernels);
  Finding launches = idle_finding(
      account, Cause::launches,
      fmt::format("The GPU finishes its work sooner than the next is launched: {} of {} on average leave {} of {}.",
                  counted(account.kernels, "kernel"), nanoseconds_text(kernel_ns),
                  counted(account[Cause::launches].count, "gap"), each(Cause::launches)),
      {{"kernels", account.kernels},
       {"kernels_in_graphs", account.kernels_in_graphs},
       {"kernel_ns", std::round(kernel_ns)}});
  if (2 * account.kernels_in_graphs > account.kernels) {
    launches.advice = "Most kernels are in graphs already: put more steps into each graph, or work on a larger batch.";
  }
  return {
      launches,
      idle_finding(account, Cause::host_work,
                   fmt::format("The GPU has nothing to do while the host works: {} times, for {} on average.",
                               account[Cause::host_work].count, each(Cause::host_work))),
      idle_finding(account, Cause::waits,
                   fmt::format("The host waits for the GPU {} times, {} of them with no copy of a result to wait for. "
                               "A wait empties the queue, and the GPU then idles for {}.",
                               account.waits, account.waits_for_nothing, each(Cause::waits)),
                   {{"waits", account.waits}, {"waits_without_copy", account.waits_for_nothing}}),
      idle_finding(account, Cause::allocations,
                   fmt::format("The GPU idles while the host allocates or frees memory: {} times, for {} on average.",
                               account[Cause::allocations].count, each(Cause::allocations)))};
}

Findings transfer_findings(const Account& account) {
  const double pageable = account[Cause::pageable].ns;
  const double rate = account.pageable_ns > 0 ? account.pageable_bytes / account.pageable_ns : 0;
  const double copies = account[Cause::copies].ns;
  const Loss& communication = account[Cause::communication];

  const auto limit_text = [&](double ns) {
    return ns > account.compute_ns ? " That is longer than all the compute, so overlap can hide only a part." : "";
  };
  return {
      finding_of(Cause::pageable, pageable,
                 {{"exposed_ns", std::round(pageable)}, {"bytes", account.pageable_bytes}, {"bandwidth_gb_s", rate}},
                 fmt::format("{} go to or from pageable memory, at {:.3g} GB/s. The driver passes them through a "
                             "buffer of its own, which holds up the host, and no kernel runs for {}.",
                             bytes_text(account.pageable_bytes), rate, nanoseconds_text(pageable))),
      finding_of(
          Cause::copies, copies,
          {{"exposed_ns", std::round(copies)}, {"copy_ns", account.copy_ns}, {"bytes", account.copy_bytes}},
          fmt::format("No kernel runs for {} while {} are copied between host and device.{}", nanoseconds_text(copies),
                      bytes_text(account.copy_bytes - account.pageable_bytes), limit_text(copies))),
      finding_of(
          Cause::communication, communication.ns,
          {{"exposed_ns", std::round(communication.ns)},
           {"communication_ns", account.communication_ns},
           {"range", null_if_empty(communication.range)}},
          fmt::format("The GPU computes nothing for {} while data moves between GPUs or ranks.{}{}",
                      nanoseconds_text(communication.ns), limit_text(communication.ns), place_text(communication)))};
}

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

Finding finding_of(Cause cause, double saving_ns, Facts evidence, std::string text) {
  constexpr std::array<std::pair<const char*, const char*>, cause_count - 1> rules{{
      {"gpu-idle",
       "Queue the GPU's next work before the host's own, give the host's work to other threads, or move it to the GPU. "
       "NVTX ranges show what it is."},
      {"launch-bound",
       "Give each launch more work (a larger batch, fused kernels), or replay the loop as a CUDA graph."},
      {"pageable-copies",
       "Use pinned memory (cudaMallocHost; pin_memory in PyTorch) with asynchronous copies, and copy less often."},
      {"needless-synchronisation",
       "Let streams and events order the work, keep results on the GPU, and read them less often or a step late."},
      {"allocations", "Allocate once, outside the loop, or take memory from a pool (cudaMallocAsync)."},
      {"copies-not-overlapped",
       "Copy the next part in a second stream, into a second buffer, while this part is computed; or copy less."},
      {"communication-not-overlapped",
       "Compute first what must be sent, and send it in its own stream while the rest is computed; or send less "
       "often."},
  }};
  const auto& [rule, advice] = rules.at(static_cast<std::size_t>(cause));
  return {rule, saving_ns, std::move(evidence), std::move(text), advice};
}

Verdict judge(const Summary& summary) {
  Verdict verdict;
  if (const Account* busiest = summary.busiest()) {
    verdict.whole_ns = busiest->judged_ns;
    add_imbalance(summary, *busiest, verdict.findings);
    if (busiest->device >= 0) {
      for (const Findings& more : {idle_findings(*busiest), transfer_findings(*busiest)}) {
        verdict.findings.insert(verdict.findings.end(), more.begin(), more.end());
      }
    }
    // Faster kernels would not help a GPU that mostly waits.
    if (2 * busiest->compute_ns > busiest->judged_ns) add_precision(busiest->product_ns, verdict);
  } else {
    verdict.findings = judge_totals(summary, verdict.whole_ns);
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
