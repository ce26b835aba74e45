#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "tools/tune/clock_sweep.hpp"

namespace exastep::cli {
namespace {

using Paths = std::vector<std::filesystem::path>;

struct ClocksArguments {
  std::set<std::string> modes;
  Paths sweeps;
  bool allows_changes = false;
  std::size_t points = 12;
  tune::WorkerSettings workers;
  std::optional<std::filesystem::path> record;
  Paths plots;
  Words line;
};

void print_sweep(const tune::ClockSweep& sweep, const std::optional<clocks::Fit>& fit) {
  constexpr std::size_t most_rows = 24;
  fmt::print("{}: {}\n{:>9} {:>9} {:>9} {:>10} {:>10}\n", sweep.device.value_or("sweep"),
             counted(sweep.points.size(), "point"), "MHz", "W", fit ? "model W" : "", "ms", "J");
  const auto cell = [](std::optional<double> value) { return value ? fmt::format("{:.5g}", *value) : ""; };
  for (std::size_t i = 0; i < sweep.points.size(); i += (sweep.points.size() + most_rows - 1) / most_rows) {
    const clocks::SweepPoint& point = sweep.points[i];
    fmt::print("{:9.0f} {:9.1f} {:>9} {:>10} {:>10}\n", point.clock_mhz, point.power_w,
               fit ? fmt::format("{:.1f}", fit->model.watts_at(point.clock_mhz)) : "", cell(point.time_ms),
               cell(point.energy_j()));
  }
  for (const std::string& warning : sweep.warnings) fmt::print("warning: {}\n", warning);
  if (!fit) return;
  for (const std::string& warning : fit->warnings) fmt::print("warning: {}\n", warning);
  fmt::print("ridge {:.0f} MHz; search from {:.0f} to {:.0f} MHz; the model is off by {:.2g} W (RMS)\n",
             fit->model.ridge_mhz, fit->range_mhz[0], fit->range_mhz[1], fit->rms_error_w);
  const clocks::SweepPoint& top = sweep.points.back();
  if (const auto& best = fit->least_energy; best && top.time_ms) {
    fmt::print("least energy at {:.0f} MHz: {:+.1f}% energy and {:+.1f}% time beside {:.0f} MHz\n", best->clock_mhz,
               100 * (*best->energy_j() / *top.energy_j() - 1), 100 * (*best->time_ms / *top.time_ms - 1),
               top.clock_mhz);
  }
}

void publish(const tune::ClockSweep& sweep, const std::optional<clocks::Fit>& fit, const ClocksArguments& arguments,
             const Machine& machine) {
  print_sweep(sweep, fit);
  const std::string record = to_json(sweep, fit, machine, arguments.line);
  if (arguments.record) {
    write_file(*arguments.record, record);
    fmt::print("wrote {}\n", arguments.record->string());
  }
  if (!arguments.plots.empty()) plot_record(record, sweep.device.value_or("sweep"), arguments.plots, machine);
}

/// What was measured is kept even if the sweep ends early or cannot be fitted.
void measure(const ClocksArguments& arguments, bool sweeps, Machine machine) {
  const auto permission =
      sweeps ? std::optional(clocks::Permission(arguments.allows_changes, "--sweep")) : std::nullopt;
  tune::PowerProbe probe(arguments.workers);
  std::tie(machine.gpu, machine.driver) = std::pair(probe.gpu().name, probe.gpu().driver);
  tune::ClockSweep sweep{probe.gpu().name, {}, {}};
  std::optional<clocks::Fit> fit;
  std::exception_ptr failure;
  try {
    if (permission) {
      const auto device = clocks::open_nvml_device(*permission, probe.gpu().bus);
      clocks::ClockGuard guard(*device, clocks::notes_folder());
      tune::sweep_clocks(
          guard, tune::spread_of(device->supported_mhz(), 0, HUGE_VAL, arguments.points),
          [&] { return probe.measure(); }, sweep.points);
      guard.restore();
      fit = fit_model(sweep.points, "the sweep");
    } else {
      sweep.points.push_back(probe.measure());
    }
  } catch (const Error&) {
    failure = std::current_exception();
  }
  std::reverse(sweep.points.begin(), sweep.points.end());
  if (!sweep.points.empty()) publish(sweep, fit, arguments, machine);
  if (failure) std::rethrow_exception(failure);
}

void restore(bool allows_changes) {
  const auto open = [&](const std::string& uuid) {
    return open_nvml_device(clocks::Permission(allows_changes, "--restore"), uuid);
  };
  const Words restored = clocks::restore_all(clocks::notes_folder(), open);
  for (const std::string& uuid : restored) fmt::print("restored {}\n", uuid);
  if (restored.empty()) fmt::print("nothing to restore: no run of this user has left a GPU of this machine changed\n");
}

void run(const Communicator& world, const ClocksArguments& arguments) {
  const std::string& mode = *arguments.modes.begin();
  std::vector<Destination> outputs{{"--json", arguments.record}};
  for (const auto& plot : arguments.plots) outputs.push_back({"--out", plot});
  check_outputs(outputs, arguments.sweeps);
  if (mode == "--restore") {
    restore(arguments.allows_changes);
  } else if (mode == "--fit") {
    const tune::ClockSweep sweep = tune::read_sweep(arguments.sweeps);
    const Words files(arguments.sweeps.begin(), arguments.sweeps.end());
    publish(sweep, fit_model(sweep.points, fmt::format("{}", fmt::join(files, ", "))), arguments,
            describe_machine(world));
  } else {
    measure(arguments, mode == "--sweep", describe_machine(world));
  }
}

}  // namespace

Command parse_clocks(Options& options, const Invocation& invocation) {
  ClocksArguments arguments;
  arguments.line = invocation.line;
  arguments.workers.command = worker_command();
  for (const auto& [mode, help] : {std::pair{"--fit", "Fit the power model to the files, which are merged"},
                                   {"--sweep", "Measure at a range of clocks, and fit; needs root"},
                                   {"--measure", "Measure one point at the clock that the GPU has, and change nothing"},
                                   {"--restore", "Put back the settings that a killed run has left"}}) {
    options.flag(
        mode, [&, mode = mode] { arguments.modes.insert(mode); }, help);
  }
  options.operands(
      "files", 0, 0, [&](const std::string& path) { arguments.sweeps.emplace_back(path); },
      "Records of clocks, Kernel Tuner caches or T4 files");
  options.flag(
      "--allow-clock-changes", [&] { arguments.allows_changes = true; }, "Let it set the GPU's clock");
  options.count("--points", arguments.points, clocks::least_clocks, 1000, "Clocks in a sweep (12)");
  options.count("--devices", arguments.workers.gpu, 0, 1024, "The GPU to measure (0)");
  options.path("--json", arguments.record, "Write the record, which --fit reads");
  options.repeated(
      "--out", "FILE", [&](const std::string& path) { arguments.plots.emplace_back(path); },
      "Plot the fit: .png, .svg, .pdf or .html");
  options.footer("Example: exastep clocks --fit sweep.json --out fit.png");
  if (const auto help = options.parse(invocation.arguments)) return printing(*help);
  if (arguments.modes.size() != 1)
    throw InputError("give one of --fit FILE, --sweep, --measure and --restore; see --help");
  if (arguments.modes.contains("--fit") == arguments.sweeps.empty())
    throw InputError("--fit needs files, and only --fit takes any; see --help");
  for (const auto& plot : arguments.plots) {
    const std::set<std::string> formats{".png", ".svg", ".pdf", ".html"};
    if (formats.contains(lower_case(plot.extension().string()))) continue;
    throw InputError(fmt::format("--out {}: unknown format; end the name in .png, .svg, .pdf or .html", plot.string()));
  }
  return {[arguments](MpiSession& session) { session.world().on_root([&] { run(session.world(), arguments); }); }};
}

}  // namespace exastep::cli
