#pragma once

#include <optional>

#include "tools/plan/curve.hpp"
#include "tools/plan/work.hpp"

namespace exastep::plan {

/// One round of sweeps, one multigrid iteration or one implicit step, timed on one device.
struct RateSample {
  std::string file;
  std::string device;  ///< The GPU's name, or the CPU's with the threads.
  bool on_gpu = false;
  int threads = 1;
  WorkKind kind;
  bool knows_fields = true;
  bool includes_exchanges = false;  ///< It comes from a run on several devices.
  int depth = 1;
  double nodes = 0;  ///< That a sweep updates, on average.
  double seconds = 0;
  std::optional<double> watts;
  std::optional<double> memory_bytes;
  double sharers = 1;  ///< The CPU ranks that divided one node's power and memory among them.
};

/// How fast one device does a problem's work.
class Rates {
 public:
  /// Takes the samples of one device and of the nearest kind of work, and says so. Throws InputError if there are none.
  Rates(const std::vector<RateSample>& samples, const Work& work, std::vector<std::string>& assumptions,
        std::vector<std::string>& warnings);

  [[nodiscard]] double round_seconds(double nodes, int depth) const;

  /// The depths that are worth comparing.
  [[nodiscard]] std::vector<int> depths() const;

  /// Of the smallest block that was measured.
  [[nodiscard]] double least_nodes() const;

  /// Of one device, with so many on its node. A GPU has its own; CPU ranks share the node's.
  [[nodiscard]] std::optional<double> memory_bytes(Index devices_on_node) const;
  [[nodiscard]] std::optional<double> watts(Index devices_on_node) const;

  std::string device;
  bool on_gpu = false;
  int threads = 1;

 private:
  std::optional<RateSample> sized_;    ///< The sample that gives the memory.
  std::optional<RateSample> metered_;  ///< The sample that gives the power.
  std::map<int, Curve> curves_;        ///< By depth.
};

/// What a pass on a GPU takes however small it is, unless measurements say otherwise. It is that of an H100.
constexpr double gpu_pass_seconds = 10e-6;

}  // namespace exastep::plan
