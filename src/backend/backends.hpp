#pragma once

#include <vector>

#include "backend/device.hpp"
#include "base/module.hpp"

namespace exastep {

constexpr ModuleName cuda_module_name{"cuda", "CUDA",
                                      "put the CUDA toolkit on PATH and configure with -DEXASTEP_CUDA=ON"};

/// The values of `--backend`, but for "auto".
const std::vector<std::string>& backend_names();

/// Why the cuda back end cannot run on this machine; nothing if it can.
std::optional<std::string> cuda_obstacle();

/// Whether this build has the cuda back end and this process was given an NVIDIA GPU, be it working or broken.
bool is_gpu_present();

/// Throws RunError, with the obstacle, if there are none.
int count_gpus();

/// None of them is opened. Empty if the cuda back end cannot run.
std::vector<GpuIdentity> visible_gpus();

/// Whether one of those can read and write another's memory.
bool has_peer_access(int from, int to);

/// When the result ends, this thread's current GPU is again what it is now. It does not start the driver.
[[nodiscard]] std::shared_ptr<void> keep_current_gpu();

/// Only the cuda back end looks at `gpu`, and at `stream`, which then becomes the main queue.
std::unique_ptr<Device> make_device(const std::string& backend, int gpu, std::optional<void*> stream = {});

}  // namespace exastep
