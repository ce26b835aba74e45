#pragma once

#include <chrono>

#include "app/store/checkpoint_file.hpp"
#include "base/signals.hpp"
#include "model/model.hpp"

namespace exastep {

struct CheckpointOptions {
  std::optional<std::filesystem::path> save_to;
  std::optional<std::filesystem::path> restart_from;
  double interval_seconds = 600;
};

/// Where a transient run was saved.
struct Resumption {
  Index steps = 0;
  double time = 0;
  Scheme scheme = Scheme::forward_euler;
};

/// A monitor that a checkpoint carries over.
class ResumableMonitor : public Monitor {
 public:
  virtual void keep(SavedState& /*state*/) {}
};

/// Saves a run at intervals, at its end and on signals, and takes it up again. Without paths it only runs the engine.
/// Every call is collective.
class Checkpoints final : private Interruption {
 public:
  /// Refuses an unusable path, one that holds another run's work, or a file that is no checkpoint, before the slow
  /// set-up. From here on, if there is a path to save to, SIGUSR1 asks for a checkpoint, and SIGTERM for one and then a
  /// stop.
  Checkpoints(const Communicator& group, CheckpointOptions options);

  /// Whether there is a restart, from a run of sweeps.
  [[nodiscard]] bool resumes_sweeps() const { return restart_ && !restart_->problem.contains("method"); }

  /// Empty unless there is a restart, from a transient run.
  [[nodiscard]] std::optional<Resumption> resumption() const;
  /// Comes after the engine has started. Restores the field, the position and the monitor, if there is a restart.
  /// Throws InputError for a checkpoint that is damaged, of another problem, or past the limit.
  void attach(Model& model, std::optional<double> time_step, std::optional<Index> limit, ResumableMonitor& monitor);

  /// Engine::run. After a stop, it throws an Error of status `not_achieved`.
  void run(std::optional<Index> limit);
  void run(const std::function<bool()>& unfinished, const std::function<void()>& iterate);

  /// Whether a `run` saves as it ends, which it does at first. If not, it saves only when that is due.
  void set_saves_at_end(bool saves) { saves_at_end_ = saves; }

  /// Nothing more will be saved, so SIGTERM ends the process again.
  void finish() { terminate_.reset(); }

 private:
  bool due() override;
  bool take() override;
  void throw_if_stopped() const;
  void restore(std::optional<Index> limit);
  void keep(SavedState state, Position& position) const;

  CheckpointOptions options_;
  std::optional<CheckpointDescription> restart_;
  std::optional<CaughtSignal> terminate_;
  std::optional<CaughtSignal> user_;
  Engine* engine_ = nullptr;
  ResumableMonitor* monitor_ = nullptr;
  Fingerprint problem_;
  std::chrono::steady_clock::time_point last_saved_;
  bool saves_at_end_ = true;
  bool is_due_ = false;
  bool stopping_ = false;
};

}  // namespace exastep
