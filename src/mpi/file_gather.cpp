#include "mpi/file_gather.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <fstream>
#include <set>
#include <sstream>
#include <thread>

#include "base/clock.hpp"
#include "base/output_file.hpp"
#include "base/signals.hpp"

namespace exastep {
namespace fs = std::filesystem;
namespace {

constexpr double patience_seconds = 5;
constexpr std::chrono::milliseconds pause(20);

std::size_t job_number(const std::vector<std::string>& command) {
  return std::hash<std::string>()(fmt::format("{}{}", fmt::join(command, " "), job_identity()));
}

/// Listing a folder makes NFS look again, where asking for one file may get a cached "no".
std::set<fs::path> files_in(const fs::path& folder) {
  std::error_code gone;
  return {fs::directory_iterator(folder, gone), fs::directory_iterator()};
}

}  // namespace

FileGather::FileGather(const std::vector<std::string>& command)
    : launch_(this_launch()), folder_(fs::absolute(fmt::format(".exastep-job-{:x}", job_number(command)))) {
  if (launch_.size == 1) return;
  std::error_code reported_by_write;
  fs::create_directory(folder_, reported_by_write);
  fs::remove(file_of(launch_.rank, "ended"), reported_by_write);
  write_file(file_of(launch_.rank, "started"), "");
}

fs::path FileGather::file_of(int rank, const char* kind) const { return folder_ / fmt::format("{}.{}", rank, kind); }

std::vector<std::optional<std::string>> FileGather::gather(const std::string& text, bool failed) const {
  const double limit = seconds_now() + patience_seconds;
  std::error_code gone;
  if (launch_.rank != 0) {
    if (fs::exists(folder_, gone)) write_file(file_of(launch_.rank, "ended"), text);
    // The launcher ends every rank once this one leaves with a failure, so rank 0 gets time to report first.
    while (failed && fs::exists(folder_, gone) && seconds_now() < limit) std::this_thread::sleep_for(pause);
    if (failed) std::this_thread::sleep_for(std::chrono::seconds(1));
    return {};
  }

  std::vector<std::optional<std::string>> texts(launch_.size);
  texts[0] = text;
  const CaughtSignal interrupt(SIGINT);
  const CaughtSignal terminate(SIGTERM);
  for (bool waits = launch_.size > 1; waits && !interrupt.take() && !terminate.take();) {
    const std::set<fs::path> files = files_in(folder_);
    waits = false;
    for (int rank = 1; rank < launch_.size; ++rank) {
      if (texts[rank]) continue;
      if (files.contains(file_of(rank, "ended"))) {
        texts[rank] = (std::ostringstream() << std::ifstream(file_of(rank, "ended"), std::ios::binary).rdbuf()).str();
      } else {
        waits = waits || seconds_now() < limit || (!failed && files.contains(file_of(rank, "started")));
      }
    }
    if (waits) std::this_thread::sleep_for(pause);
  }
  if (launch_.size > 1) fs::remove_all(folder_, gone);
  return texts;
}

}  // namespace exastep
