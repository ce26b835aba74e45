#pragma once

#include "app/meter/energy.hpp"
#include "tools/tune/kernel/candidate.hpp"
#include "tools/tune/kernel/device_arrays.hpp"

namespace exastep::tune {

/// Runs, checks and measures candidates on a GPU. A fault spoils the process for CUDA, so this lives in a worker.
class Runner {
 public:
  /// `heartbeat` is called between steps that each hold no more than one long launch.
  Runner(KernelSpec kernel, int gpu, bool checks, std::function<void()> heartbeat);

  [[nodiscard]] GpuIdentity gpu() const { return *device_->gpu(); }

  /// Its outputs become those that are expected, where the spec gives none.
  Result run_reference(const Facts& values, const gpu::Binary& binary);
  /// Meters the energy too, if it has seconds for that.
  Result run(const Facts& values, const gpu::Binary& binary, std::optional<double> energy_seconds);

  /// Whether the GPU still takes work.
  [[nodiscard]] bool is_usable();

 private:
  class Trial;

  Result attempt(const Candidate& candidate, const gpu::Binary& binary, std::optional<double> energy_seconds);
  Result check(Trial& trial, const Candidate& candidate);
  void meter(Trial& trial, double time, double seconds, Result& result);

  KernelSpec kernel_;
  std::unique_ptr<Device> device_;
  DeviceArrays arrays_;
  bool checks_;
  std::function<void()> heartbeat_;
  std::map<std::size_t, Array> expected_;                          ///< By argument.
  std::map<std::pair<Index, double>, Energy> restoring_energies_;  ///< By the bytes, and the clock in steps of 100 MHz.
};

}  // namespace exastep::tune
