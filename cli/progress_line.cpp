#include "cli/progress_line.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/text.hpp"

namespace exastep::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";
constexpr double longest_log_interval = 60;

}  // namespace

std::string progress_text(const Progress& progress, double seconds_per_iteration) {
  std::string text = fmt::format("{} {}", progress.time ? "step" : "iteration", progress.iterations);
  if (progress.time) text += fmt::format("  time {:.6g}", *progress.time);
  if (progress.residual) text += fmt::format("  residual {:.2e}", *progress.residual);
  if (progress.iterations_left)
    text += fmt::format("  about {} left", duration_text(*progress.iterations_left * seconds_per_iteration));
  return text;
}

ProgressLine::~ProgressLine() {
  if (terminal_ && shown_) static_cast<void>(std::fputs(erase_line, stdout));
}

void ProgressLine::show(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  // The count starts anew on each grid of a refinement.
  if (last_time_ && progress.iterations > last_iterations_) {
    const double seconds = std::chrono::duration<double>(now - *last_time_).count();
    if (seconds < interval_) return;
    const std::string text =
        progress_text(progress, seconds / static_cast<double>(progress.iterations - last_iterations_));
    fmt::print("{}{}{}", terminal_ ? erase_line : "", text, terminal_ ? "" : "\n");
    static_cast<void>(std::fflush(stdout));
    shown_ = true;
    if (!terminal_) interval_ = std::min(2 * interval_, longest_log_interval);
  }
  last_time_ = now;
  last_iterations_ = progress.iterations;
}

bool has_terminal(const MpiSession& session) {
  // Open MPI gives its ranks a terminal even when its own output goes to a file.
  return !session.launched() && isatty(STDOUT_FILENO) != 0 && environment("TERM") != "dumb";
}

}  // namespace exastep::cli
