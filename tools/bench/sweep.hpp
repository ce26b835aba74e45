#pragma once

#include "tools/bench/catalogue.hpp"

namespace exastep::bench {

/// A test that doubles its size and prints OSU's table.
struct Sweep {
  /// Measures one step, appends its figures to the row, and returns the measurement of the main one.
  using Step = std::function<Measurement(const Case&, const Plan&, Facts& row)>;

  Sweep(Step each, Facts run_settings, std::string lines = "")
      : step(std::move(each)), settings(std::move(run_settings)), preamble(std::move(lines)) {}

  Step step;
  Facts settings;
  std::string preamble;  ///< Lines between the title and the table.
  bool has_sizes = true;
  bool one_element = false;
  std::optional<Index> most_bytes;  ///< What memory allows.
};

/// The usual step: one trial, whose latency or bandwidth is the figure.
Sweep::Step step_of(Job& job, std::function<std::unique_ptr<Trial>(const Case&)> make_trial);

/// Collective. Buffers at the first size whose payload is wrong.
void run_sweep(Job& job, const Sweep& sweep);

/// Collective. This rank's GPU if its buffers belong there, and otherwise null. Throws InputError if any rank's do and
/// MPI cannot take them.
Device* gpu_for_mpi(Job& job, bool is_sender);

/// For calls that compute on their buffers, and that Open MPI lists as not CUDA-aware.
void warn_of_host_arithmetic(Job& job);

/// As OSU prints it.
constexpr const char* place_name(bool on_device) { return on_device ? "DEVICE (D)" : "HOST (H)"; }

/// The value of the setting `buffers`.
std::string buffers_text(const OsuSettings& settings);

}  // namespace exastep::bench
