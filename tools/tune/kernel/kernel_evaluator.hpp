#pragma once

#include "backend/device.hpp"
#include "tools/tune/kernel/compiler_pool.hpp"
#include "tools/tune/kernel/header_scanner.hpp"
#include "tools/tune/spec.hpp"

namespace exastep::tune {

struct WorkerSettings {
  std::vector<std::string> command;  ///< That starts a worker.
  int gpu = 0;
  std::size_t jobs = 0;  ///< Compilers at once; 0 for one on each core.
  double timeout_seconds = 60;
  bool checks = true;
};

/// Of a result that timed out: how long it was given.
constexpr const char* timeout_s = "timeout_s";

/// Compiles, checks and measures a user's kernel.
class KernelEvaluator final : public Evaluator {
 public:
  /// Opens the GPU. `source` stands in for the spec's kernel file. Throws Error.
  KernelEvaluator(const Spec& spec, WorkerSettings settings, std::optional<std::string> source = {});

  [[nodiscard]] const GpuIdentity& gpu() const { return gpu_; }
  [[nodiscard]] const KernelSpec& kernel() const { return kernel_; }
  /// Why the GPU's energy cannot be metered.
  [[nodiscard]] const std::optional<std::string>& meter_obstacle() const { return meter_obstacle_; }
  /// Of all that results depend on, but the parameters and the headers that they lead to.
  [[nodiscard]] std::string fingerprint() const;
  /// What outputs are checked against, in words; nothing if they are not checked.
  [[nodiscard]] std::optional<std::string> reference_text() const;

  /// The space must outlive it.
  void use(const Space& space, std::optional<double> energy_seconds);

  /// What the compiler reads for these values and for their reference, besides the source. Nothing if it does not tell.
  std::optional<Paths> headers_of(const Facts& values);
  std::optional<std::string> digest_of(const Paths& headers) { return scanner_.digest_of(headers); }

  [[nodiscard]] std::size_t lookahead() const override { return settings_.jobs - 1; }
  Result evaluate(std::span<const Config> next) override;

 private:
  void open_runner();
  [[nodiscard]] bool needs_reference() const;
  void find_reference();
  [[nodiscard]] std::vector<Facts> reference_choices() const;
  Result compile_and_run(const std::vector<Facts>& next, bool is_reference);

  const Spec& spec_;
  KernelSpec kernel_;
  std::string source_;
  WorkerSettings settings_;
  CompilerPool compilers_;
  HeaderScanner scanner_;
  std::optional<Worker> runner_;
  GpuIdentity gpu_;
  std::string compiler_;  ///< Its version, and the headers that exastep gives it.
  std::optional<std::string> meter_obstacle_;
  const Space* space_ = nullptr;
  std::optional<double> energy_seconds_;
  std::optional<Facts> reference_;
  bool runner_has_reference_ = false;
};

}  // namespace exastep::tune
