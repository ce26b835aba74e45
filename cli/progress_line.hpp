#pragma once

#include <chrono>

#include "app/run/solve.hpp"
#include "cli/commands.hpp"

namespace exastep::cli {

/// "sweep 1200  residual 3.1e-04  about 2 min 5 s left"
std::string progress_text(const Progress& progress, double seconds_per_iteration);

/// On a terminal, one line that is rewritten and at last erased. In a log, plain lines ever further apart.
class ProgressLine {
 public:
  explicit ProgressLine(bool terminal) : terminal_(terminal), interval_(terminal ? 0.2 : 1) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  bool terminal_;
  double interval_;  ///< In seconds.
  std::optional<Clock::time_point> last_time_;
  Index last_iterations_ = 0;
  bool shown_ = false;
};

bool has_terminal(const MpiSession& session);

/// Calls `work(listener)`, whose notes and progress rank 0 prints.
template <class Work>
auto with_progress(MpiSession& session, Work work) {
  ProgressLine line(has_terminal(session));
  const auto show = [&](const Progress& progress) {
    if (session.world().is_root()) line.show(progress);
  };
  return work(Listener{notes_of(session.world()), show});
}

}  // namespace exastep::cli
