#include "tools/profile/trace/input/tracer.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "app/trace/trace_file.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "tools/profile/inject/spool_format.hpp"
#include "tools/profile/temporary_folder.hpp"

namespace exastep::profile::trace {
namespace fs = std::filesystem;
namespace {

std::string injected_library() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&injected_library), &self);
  const fs::path path = resolved(self.dli_fname).replace_filename("libexastep_inject.so");
  if (fs::exists(path)) return path.string();
  throw RunError("this build has no tracer; build with a CUDA toolkit that has CUPTI and NVTX, or use --import");
}

/// Files the processes of each rank in a trace of its own.
class Collector {
 public:
  Collector(fs::path trace, std::optional<std::string> range) : trace_(std::move(trace)), range_(std::move(range)) {}

  Summary collect(const std::vector<SpoolFile>& spools) {
    std::int64_t origin = spools.empty() ? 0 : spools[0].started_ns;
    for (const SpoolFile& spool : spools) origin = std::min(origin, spool.started_ns);
    for (const SpoolFile& spool : spools) {
      SpoolContents contents = read_spool(spool.path);
      contents.process.origin_ns = origin;
      take(contents);
    }
    finish_file();
    const int ranks = spools.empty() ? 1 : spools.back().ranks;
    if (launch_.size == 1 && !traced_.empty() && std::ssize(traced_) < ranks) {
      summary_.warn(
          fmt::format("only {} of {} ranks were traced; on several machines use mpirun exastep profile -- PROGRAM",
                      traced_.size(), ranks));
    }
    return std::move(summary_);
  }

 private:
  void take(SpoolContents& contents) {
    ProcessTrace& process = contents.process;
    // A launcher that asks CUDA what GPUs there are makes some calls too, and is no part of the job.
    const auto is_own_work = [](const Event& event) { return event.on_gpu() || event.kind == Kind::range; };
    if (std::none_of(process.events.begin(), process.events.end(), is_own_work)) {
      for (const std::string& text : process.warnings) summary_.warn(text);
      if (contents.started_cuda && !contents.closed) summary_.warn(cut_short(process));
      return;
    }
    if (!contents.closed) process.warnings.push_back(cut_short(process));
    if (launch_.size > 1 && process.ranks == 1)
      std::tie(process.rank, process.ranks) = std::pair(launch_.rank, launch_.size);

    // Under a launcher another rank's exastep might choose the same name, unless each goes by its own rank.
    fs::path path = process.ranks > 1 ? path_for_rank(trace_, process.rank) : trace_;
    if (launch_.size > 1) path = path_for_rank(trace_, launch_.rank);
    if (path != path_) finish_file();
    if (!writer_) writer_.emplace(path_ = path);
    writer_->add(process);
    traced_.insert(process.rank);
    summary_.add(summarise(process, range_));
  }

  static std::string cut_short(const ProcessTrace& process) {
    return fmt::format("the trace of {} lacks its last moments: it was killed, it left by _exit, or the disk is full",
                       process.program);
  }

  void finish_file() {
    if (!writer_) return;
    writer_->commit();
    writer_.reset();
    summary_.traces.push_back(path_.string());
  }

  fs::path trace_;
  std::optional<std::string> range_;
  Launch launch_ = this_launch();
  fs::path path_;
  std::optional<TraceWriter> writer_;
  std::set<int> traced_;
  Summary summary_;
};

}  // namespace

TracedRun trace_program(const std::vector<std::string>& words, const fs::path& trace,
                        const std::optional<std::string>& range) {
  const std::string library = injected_library();
  // Beside the trace, which ranks on other machines are likelier to see than /tmp.
  const TemporaryFolder spools(trace);
  const Ending ending = run_to_end({words,
                                    {{"CUDA_INJECTION64_PATH", library},
                                     {"NVTX_INJECTION64_PATH", library},
                                     {spool_variable, spools.path().string()}}});
  // When a rank fails the launcher asks all to stop, and what this one gathered should still be written.
  const CaughtSignal terminate(SIGTERM);
  std::vector<SpoolFile> files = spools_in(spools.path());
  // Those outside any job share a file, so they must come together.
  std::stable_partition(files.begin(), files.end(), [](const SpoolFile& file) { return file.ranks == 1; });
  return {ending, Collector(trace, range).collect(files)};
}

}  // namespace exastep::profile::trace
