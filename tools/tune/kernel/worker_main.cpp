#include <sys/prctl.h>

#include <csignal>

#include "app/meter/gauge.hpp"
#include "backend/backends.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"
#include "tools/tune/kernel/runner.hpp"
#include "tools/tune/kernel/worker.hpp"
#include "tools/tune/kernel/worker_messages.hpp"
#include "tools/tune/result_json.hpp"

namespace exastep::tune {
namespace {

class Server {
 public:
  Json answer(const Json& request) {
    const std::string task = request["task"];
    if (task == "compile") return binary_json(cuda_tools().compile(compilation_in(request)));
    if (task == "list_headers") return {{"files", or_null(cuda_tools().included_files(compilation_in(request)))}};
    if (task == "open") return open(request);
    const Facts values = facts_in(request["values"]);
    const gpu::Binary binary = binary_in(request["binary"]);
    Json reply =
        result_json(task == "reference" ? runner_->run_reference(values, binary)
                                        : runner_->run(values, binary, unless_null<double>(request["energy_seconds"])));
    reply["is_usable"] = runner_->is_usable();
    return reply;
  }

 private:
  Json open(const Json& request) {
    if (const auto obstacle = cuda_obstacle())
      throw RunError(*obstacle + "; kernels need a GPU, but --count and --replay do not");
    const auto heartbeat = [this] {
      if (seconds_now() - last_heartbeat_ < 0.05) return;
      send_message(child_channel, nullptr);
      last_heartbeat_ = seconds_now();
    };
    spec_ = parse_spec(request["text"], request["path"].get<std::string>());
    const GpuIdentity gpu = runner_.emplace(spec_->kernel(), request["gpu"], request["checks"], heartbeat).gpu();
    const Gauge gauge = gpu_gauge(gpu.bus);
    return {{"name", gpu.name},
            {"driver", gpu.driver},
            {"uuid", gpu.uuid},
            {"bus", gpu.bus},
            {"architecture", gpu.architecture},
            {"compiler", cuda_tools().compiler_version()},
            {"own_headers", cuda_tools().own_headers()},
            {"meter_obstacle", gauge.joules() ? Json() : Json(gauge.if_silent)}};
  }

  std::optional<Spec> spec_;
  std::optional<Runner> runner_;
  double last_heartbeat_ = 0;
};

}  // namespace

void serve_as_worker() {
  // A kernel that hangs must not outlive a tuner that is killed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Server server;
  while (const auto request = receive_message(child_channel)) {
    try {
      send_message(child_channel, server.answer(*request));
    } catch (const std::exception& thrown) {
      const Error error = as_error(thrown);
      send_message(child_channel, {{"fatal", error.what()}, {"status", error.status()}});
    }
  }
}

}  // namespace exastep::tune
