#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/tools/bench_flags.hpp"

namespace exastep::cli {
namespace {

using bench::NcclSettings;

constexpr Index most_bytes = Index{1} << 42;

void add_sizes(Options& options, NcclSettings& nccl) {
  const auto add = [&](const std::string& names, Index& into, const char* help) {
    options.value(
        names, "SIZE",
        [flag = names.substr(0, 2), &into](const std::string& text) { into = size_in(flag, text, most_bytes); }, help);
  };
  add("-b,--minbytes", nccl.min_bytes, "The first size (32M)");
  add("-e,--maxbytes", nccl.max_bytes, "The last size (32M)");
  add("-i,--stepbytes", nccl.step_bytes, "From one size to the next (1M)");
  options.count("-f,--stepfactor", nccl.step_factor, 1, 1'000'000, "Multiply sizes by this instead");
}

void add_work(Options& options, NcclSettings& nccl) {
  Words types{"all"};
  for (const bench::NumberType& type : bench::number_types) types.emplace_back(type.name);
  options.choice(
      "-d,--datatype", types,
      [&](const std::string& name) {
        nccl.types.assign(bench::number_types.begin(), bench::number_types.end());
        std::erase_if(nccl.types, [&](const bench::NumberType& type) { return name != "all" && type.name != name; });
      },
      "The elements (float)");
  Words operations{"all"};
  operations.insert(operations.end(), bench::operation_names.begin(), bench::operation_names.end());
  options.choice(
      "-o,--op", operations,
      [&](const std::string& name) {
        nccl.operations.clear();
        for (std::size_t i = 0; i < bench::operation_names.size(); ++i) {
          if (name == "all" || name == bench::operation_names.at(i))
            nccl.operations.push_back(static_cast<bench::Operation>(i));
        }
      },
      "The reduction (sum)");
  options.value(
      "-r,--root", "RANK|all",
      [&](const std::string& text) {
        if (lower_case(text) == "all" || text == "-1")
          nccl.root.reset();
        else
          nccl.root = count_in("-r", text, 0, 1'000'000'000);
      },
      "The root (0)");
}

/// For flags that would change what is measured, so that only their default may pass.
void add_unsupported(Options& options, const std::string& names, const char* what) {
  options.value(
      names, "",
      [flag = names.substr(0, 2), what](const std::string& text) {
        if (text != "0") throw InputError(fmt::format("{} {}: {} not supported; leave the flag out", flag, text, what));
      },
      "");
}

}  // namespace

void add_nccl_flags(Options& options, bench::Settings& settings, double& timeout_seconds) {
  NcclSettings& nccl = settings.nccl;
  options.count("-t,--nthreads", nccl.threads, 1, 256, "Threads in each process (1)");
  options.count("-g,--ngpus", nccl.gpus, 1, 256, "GPUs of each thread (1)");
  add_sizes(options, nccl);
  add_work(options, nccl);
  options.count("-n,--iters", nccl.iterations, 1, 1'000'000'000, "Iterations in a timed batch (20)");
  options.count("-m,--agg_iters", nccl.aggregate, 1, 10'000, "Collectives in an iteration, as one group (1)");
  options.count("-w,--warmup_iters", nccl.warmup, 0, 1'000'000'000, "Untimed iterations of each size (1)");
  options.count("-N,--run_cycles", nccl.cycles, 0, 1'000'000'000, "Sweeps over the sizes; 0 is for ever (1)");
  options.count("-c,--check", settings.check, 0, 1'000'000'000, "0 skips the check of the results (1)");
  options.count("-z,--blocking", nccl.blocking, 0, 3,
                "After each iteration: 1 wait and meet, 2 wait, 3 like 1 but time no meeting (0)");
  options.count("-G,--cudagraph", nccl.graph_launches, 0, 100'000,
                "Capture a batch as a graph, and launch it this often (0)");
  options.value(
      "-a,--average", "N",
      [&](const std::string& text) { nccl.over_ranks = static_cast<bench::OverRanks>(count_in("-a", text, 0, 3)); },
      "The time of: 0 rank 0, 1 the mean, 2 the fastest, 3 the slowest (1)");
  options.count("-R,--local_register", nccl.registered, 0, 1, "1 registers the buffers (0)");
  options.count("-u,--unalign", nccl.misalignment, 0, 1'000'000, "Shift the buffers by this many elements (0)");
  options.count("-C,--report_cputime", nccl.prints_cpu_time, 0, 1, "1 prints the time to queue, not to finish (0)");
  options.count("-S,--report_timestamps", nccl.prints_timestamps, 0, 1, "1 prints each row's time of day (0)");
  options.path("-J,--output_file", nccl.json, "Write nccl-tests' JSON, without the environment");
  options.value(
      "-T", "SECONDS",
      [&](const std::string& text) {
        const Index seconds = count_in("-T", text, 0, largest_count);
        timeout_seconds = static_cast<double>(seconds == 0 ? largest_count : seconds);
      },
      "Like --timeout; 0 is none");
  for (const char* names :
       {"-p,--parallel_init", "-y,--stream_null", "-M,--memory", "-V,--device_cta_count", "-K,--per_iter_skip"})
    add_ignored(options, names, true, settings);
  add_unsupported(options, "-D,--device_implementation", "NCCL's device API is");
  add_unsupported(options, "-x,--cta_policy", "CTA policies are");
  add_unsupported(options, "-I,--per_iter_timing", "these columns are");
}

void check_nccl_flags(const bench::Settings& settings) {
  const NcclSettings& nccl = settings.nccl;
  if (nccl.min_bytes > nccl.max_bytes) {
    throw InputError(fmt::format("-b {} is above -e {}; both are 32M unless given", nccl.min_bytes, nccl.max_bytes));
  }
  if (nccl.step_bytes == 0 && nccl.step_factor == 1)
    throw InputError("-i 0 never reaches the last size; give a step, or -f");
  if (nccl.blocking != 0 && nccl.graph_launches > 0)
    throw InputError("-z waits, which a graph (-G) cannot; leave one out");
  if (nccl.cycles == 0 && (settings.record || nccl.json))
    throw InputError("-N 0 never ends, so no file would be written; give a number of cycles");
}

}  // namespace exastep::cli
