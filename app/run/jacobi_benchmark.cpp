#include "app/run/jacobi_benchmark.hpp"

#include <fmt/format.h>

#include "app/run/jacobi_problem.hpp"
#include "app/run/metering.hpp"
#include "app/run/verification.hpp"
#include "field/devices.hpp"

namespace exastep {
namespace {

constexpr double tolerance = 1e-8;
constexpr Index print_interval = 100;

/// A repeat measures the same sweeps as the first run, so that its time compares, but neither prints nor stops.
class RepeatCheck : public Monitor {
 public:
  explicit RepeatCheck(const JacobiOptions& options) : options_(options) {}

  bool wants(Index sweep) override {
    return sweep % options_.norm_check_interval == 0 || (options_.print_norm && sweep % print_interval == 0);
  }

  void observe(Index /*sweep*/, double /*norm*/) override {}

 protected:
  [[nodiscard]] const JacobiOptions& options() const { return options_; }

 private:
  const JacobiOptions& options_;
};

/// The benchmark's norm is that of a sweep's changes, which for these equations are the residuals.
class NormCheck final : public RepeatCheck {
 public:
  NormCheck(const JacobiOptions& options, const Iterations& iterations)
      : RepeatCheck(options), iterations_(iterations) {}

  void observe(Index sweep, double norm) override {
    if (converged_) return;
    converged_ = norm <= tolerance;
    // Earlier norms are those of the run that did their sweeps.
    if (sweep % print_interval != 0 || sweep < iterations_.resumed_at().value_or(0)) return;
    history_.add(sweep, norm);
    if (options().print_norm) options().print_norm(sweep, norm);
  }

  [[nodiscard]] bool says_stop() const override { return converged_; }
  void keep(SavedState& state) { state.keep("converged", converged_); }
  [[nodiscard]] const History& history() const { return history_; }

 private:
  const Iterations& iterations_;
  bool converged_ = false;
  History history_;
};

class Benchmark {
 public:
  Benchmark(const Communicator& group, const Problem& problem, const JacobiOptions& options, const Outputs& outputs)
      : group_(group),
        problem_(problem),
        options_(options),
        outputs_(outputs),
        checkpoints_(group, outputs.checkpoints) {}

  /// `always_verify` holds even for one device, which then differs from the repeat in its transport.
  TransportRow run(const RunSettings& settings, bool always_verify) {
    const auto started = std::chrono::steady_clock::now();
    Model model(group_, problem_, settings);
    DistributedField& field = model.field;
    ModelMeter meter(model);
    model.start_jacobi(1, 1);
    JacobiRecord& record = result_.record;
    RepeatCheck repeat(options_);
    const bool is_first = !std::exchange(has_run_, true);
    if (is_first) {
      lead(model);
    } else {
      model.sweeps.run(record.run.iterations, repeat);
    }
    if (is_first || model.iterations.seconds() < record.run.seconds) {
      const bool converged = record.run.converged;
      record.run = run_figures(model, jacobi_array(problem_), meter.energy());
      record.run.converged = converged;
    }

    TransportRow row{settings.transport, {}, model.iterations.seconds(), model.sweeps.rounds().wait_seconds(), {}};
    if (row.wait_seconds) row.wait_seconds = group_.reduced(*row.wait_seconds, Reduce::max);
    if (is_first && options_.verify && (always_verify || record.run.devices > 1)) {
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started;
      record.one_rank_seconds = alone_.emplace(model, settings, repeat, taken.count()).seconds();
      if (!record.one_rank_seconds) {
        options_.note("the result was not verified: the whole grid does not fit the memory of one rank");
      }
    }
    if (record.one_rank_seconds) {
      const std::optional<std::string> mismatch = alone_->mismatch_with(field);
      if (mismatch && !result_.mismatch)
        result_.mismatch = fmt::format("{} (with {})", *mismatch, field.placement().transport.name);
      row.verified = !mismatch;
      record.verified = !result_.mismatch;
    }
    return row;
  }

  JacobiResult finish(std::vector<TransportRow> rows) {
    result_.record.transports = std::move(rows);
    outputs_.write_records(group_, result_.record);
    return result_;
  }

 private:
  void lead(Model& model) {
    NormCheck check(options_, model.iterations);
    checkpoints_.attach(model, std::nullopt, options_.iterations, [&](SavedState& state) { check.keep(state); });
    for (const std::string& note : model.field.placement().notes) options_.note(note);
    if (options_.announce) options_.announce();
    model.sweeps.run(options_.iterations, check);
    checkpoints_.finish();
    result_.record.run.converged = check.says_stop();
    result_.record.norm_check_interval = options_.norm_check_interval;
    result_.record.norms = check.history();
    outputs_.write_fields(model.field, problem_, jacobi_array(problem_));
  }

  const Communicator& group_;
  const Problem& problem_;
  const JacobiOptions& options_;
  const Outputs& outputs_;
  Checkpoints checkpoints_;
  bool has_run_ = false;
  std::optional<OneDeviceRun> alone_;
  JacobiResult result_;
};

std::vector<TransportRow> run_each_transport(const Communicator& group, Benchmark& benchmark, RunSettings settings) {
  const Devices devices = open_devices(group, settings);
  settings.time_waits = true;
  std::vector<TransportRow> rows;
  for (const std::string& name : transport_names()) {
    settings.transport = name;
    if (const auto obstacle = transport_obstacle(name, {group, devices})) {
      rows.push_back({name, obstacle, {}, {}, {}});
      continue;
    }
    try {
      rows.push_back(benchmark.run(settings, true));
    } catch (const Unusable& error) {
      rows.push_back({name, error.what(), {}, {}, {}});
    }
  }
  return rows;
}

}  // namespace

JacobiResult run_jacobi(const Communicator& group, const Problem& problem, const JacobiOptions& options,
                        const RunSettings& settings, const Outputs& outputs) {
  outputs.check(group, problem);
  Benchmark benchmark(group, problem, options, outputs);
  if (settings.transport == "all") return benchmark.finish(run_each_transport(group, benchmark, settings));
  benchmark.run(settings, false);
  return benchmark.finish({});
}

}  // namespace exastep
