// The processes that compile and run candidates, so that one that crashes or hangs costs only itself.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "app/io/npy.hpp"
#include "base/handle.hpp"
#include "base/process.hpp"

namespace exastep::tune {

/// What `exastep tune` is called with to make it a worker.
constexpr const char* worker_flag = "--worker";

/// Answers requests on `child_channel` until it closes.
void serve_as_worker();

/// A worker that ended, or gave no heartbeat in time.
struct WorkerLost {
  bool timed_out;
  std::string cause;
};

class Worker {
 public:
  explicit Worker(const std::vector<std::string>& command);

  void send(const nlohmann::ordered_json& request);
  [[nodiscard]] bool has_answered() const;
  /// Waits for the answer, and gives up after `timeout` seconds without a heartbeat. Throws WorkerLost,
  /// Interrupted, or the Error that the worker met.
  nlohmann::ordered_json receive(double timeout);

 private:
  Handle<int, close_descriptor> socket_;
  std::optional<Process> process_;
  double last_heartbeat_ = 0;
};

}  // namespace exastep::tune
