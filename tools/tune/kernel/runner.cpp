#include "tools/tune/kernel/runner.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "app/meter/meter.hpp"
#include "app/meter/nvml.hpp"
#include "backend/backends.hpp"
#include "base/error.hpp"

namespace exastep::tune {
namespace {

/// Launches are queued for about this long at a time, so that the GPU does not wait for the host between them.
constexpr double batch_ms = 10;

Index launches_in_a_batch(double time, Index most) {
  return static_cast<Index>(std::clamp(batch_ms / std::max(time, 1e-4), 1.0, static_cast<double>(most)));
}

double median_in(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
}

std::vector<std::byte> scalar_bytes(const Argument& argument, const ElementType& type, const Objects& values) {
  std::vector<std::byte> bytes(argument.size * type.bytes);
  for (Index i = 0; i < argument.size; ++i) {
    std::byte* element = &bytes[i * type.bytes];
    if (type.is_real()) {
      type.write(argument.value->real(values), element);
      continue;
    }
    const std::int64_t whole = argument.value->whole(values);
    std::memcpy(element, &whole, type.bytes);  // Little-endian, as every host of a GPU is.
    if (type.read(element) != static_cast<double>(whole))
      argument.place.refuse(fmt::format("{} does not fit {}; give a wider type", whole, type.name));
  }
  return bytes;
}

}  // namespace

const CudaTools& cuda_tools() { return *static_cast<const CudaTools*>(load_module(cuda_module_name, "tuning")); }

/// A candidate that is loaded and has its arguments.
class Runner::Trial {
 public:
  Trial(Runner& runner, const Candidate& candidate, const gpu::Binary& binary)
      : runner_(runner),
        candidate_(candidate),
        queue_(runner.device_->queue(Lane::main)),
        code_(cuda_tools().load(*runner.device_, binary)) {
    const Objects values = objects_of(candidate.values);
    for (std::size_t i = 0; i < arguments().size(); ++i) bind(i, values);
    for (std::size_t call = 0; call < candidate.calls.size(); ++call) {
      std::vector<std::size_t> sizes;
      std::vector<void*>& addresses = addresses_.emplace_back();
      for (const std::size_t argument : candidate.calls[call].arguments) {
        addresses.push_back(passed_[argument].data());
        sizes.push_back(passed_[argument].size());
      }
      const auto wanted = code_->signature(call);
      if (!wanted || *wanted == sizes) continue;
      throw RunError(fmt::format("{} takes arguments of {} bytes, but the spec gives it {}; mend their order or types",
                                 candidate.calls[call].kernel, fmt::join(*wanted, ", "), fmt::join(sizes, ", ")));
    }
  }

  [[nodiscard]] const std::map<std::size_t, const DeviceArrays::Entry*>& arrays() const { return arrays_; }

  void launch() {
    for (std::size_t call = 0; call < addresses_.size(); ++call)
      code_->launch(call, candidate_.calls[call].geometry, addresses_[call].data());
  }

  /// Unless `all`, only those whose values the work depends on. Returns their bytes.
  Index restore(bool all) {
    Index bytes = 0;
    for (const auto& [argument, entry] : arrays_) {
      if (!all && arguments()[argument].role != Argument::Role::inout) continue;
      runner_.arrays_.restore(*entry);
      bytes += entry->bytes;
    }
    return bytes;
  }

  void wait() {
    queue_.wait();
    runner_.heartbeat_();
  }

  std::vector<double> time(Index repeats) {
    std::vector<std::unique_ptr<Marker>> markers(2 * repeats);
    for (auto& marker : markers) marker = queue_.make_marker(true);
    for (Index i = 0; i < repeats; ++i) {
      restore(i == repeats - 1);
      markers[2 * i]->record();
      launch();
      markers[2 * i + 1]->record();
    }
    wait();
    std::vector<double> times(repeats);
    for (Index i = 0; i < repeats; ++i) times[i] = 1e3 * markers[2 * i + 1]->seconds_since(*markers[2 * i]);
    return times;
  }

  /// Seven repeats or more, but three of work that takes seconds.
  std::vector<double> time_enough(double likely_ms) {
    std::vector<double> times;
    while (times.size() < (likely_ms > 1e3 ? 3U : 7U)) {
      const std::vector<double> more = time(launches_in_a_batch(likely_ms, 32));
      times.insert(times.end(), more.begin(), more.end());
    }
    return times;
  }

 private:
  [[nodiscard]] const std::vector<Argument>& arguments() const { return runner_.kernel_.arguments; }

  void bind(std::size_t index, const Objects& values) {
    const Argument& argument = arguments()[index];
    const ElementType& type = *candidate_.types[index];
    if (argument.value) {
      passed_.push_back(scalar_bytes(argument, type, values));
      return;
    }
    const DeviceArrays::Entry& entry = runner_.arrays_.get(index, type);
    runner_.heartbeat_();
    arrays_[index] = &entry;
    const std::byte* address = entry.data();
    const auto bytes = std::as_bytes(std::span(&address, 1));
    passed_.emplace_back(bytes.begin(), bytes.end());
    if (!argument.is_symbol) return;
    // A variable that is sized by a parameter takes the first elements.
    const std::span<std::byte> variable = code_->variable(argument.name);
    if (variable.empty() && !argument.is_passed)
      throw RunError(fmt::format("the code has no global __constant__ named {}", argument.name));
    queue_.copy_bytes(variable.data(), address, std::min(entry.bytes, std::ssize(variable)));
  }

  Runner& runner_;
  const Candidate& candidate_;
  Queue& queue_;
  std::unique_ptr<LoadedCode> code_;
  std::map<std::size_t, const DeviceArrays::Entry*> arrays_;
  std::vector<std::vector<std::byte>> passed_;
  std::vector<std::vector<void*>> addresses_;
};

Runner::Runner(KernelSpec kernel, int gpu, bool checks, std::function<void()> heartbeat)
    : kernel_(std::move(kernel)),
      device_(make_device("cuda", gpu)),
      arrays_(*device_, kernel_.arguments),
      checks_(checks),
      heartbeat_(std::move(heartbeat)) {
  for (std::size_t i = 0; i < kernel_.arguments.size() && checks; ++i) {
    const Argument& argument = kernel_.arguments[i];
    if (!argument.expected) continue;
    const ElementType* declared = element_type(argument.type);
    const ElementType& type = declared != nullptr && !declared->is_real() ? *declared : *element_type("f64");
    expected_.emplace(i, host_array(argument, argument.expected->values, type));
  }
}

bool Runner::is_usable() {
  try {
    device_->queue(Lane::main).wait();
    return true;
  } catch (const RunError&) {
    return false;
  }
}

Result Runner::run_reference(const Facts& values, const gpu::Binary& binary) {
  const Candidate candidate(kernel_, values, true);
  try {
    Trial trial(*this, candidate, binary);
    trial.time(1);
    bool wrote = false;
    for (const auto& [index, entry] : trial.arrays()) {
      const Argument& argument = kernel_.arguments[index];
      if (!arrays_.guards_hold(*entry)) throw RunError("it wrote outside " + argument.name);
      if (!argument.is_output() || argument.expected) continue;
      const ElementType& type = *candidate.types[index];
      const Array& output = expected_.insert_or_assign(index, arrays_.download(*entry, type)).first->second;
      wrote = wrote || output.bytes != host_array(argument, argument.fill, type).bytes;
      heartbeat_();
    }
    if (!wrote)
      throw RunError(
          "it changed no output, so any kernel that does nothing would pass; fill the inputs, or check the roles");
    return {};
  } catch (const RunError& failure) {
    arrays_.clear();
    return {Verdict::runtime, failure.what()};
  }
}

Result Runner::check(Trial& trial, const Candidate& candidate) {
  Result result;
  for (const auto& [index, entry] : trial.arrays()) {
    const Argument& argument = kernel_.arguments[index];
    if (!arrays_.guards_hold(*entry)) return {Verdict::correctness, "it wrote outside " + argument.name};
    if (!checks_ || !argument.is_output()) continue;
    const Array got = arrays_.download(*entry, *candidate.types[index]);
    const Array& wanted = expected_.at(index);
    const Difference difference = difference_of(got, wanted);
    heartbeat_();
    const Expectation rule = argument.expected.value_or(Expectation());
    const double tolerance =
        rule.tolerance.value_or(kernel_.tolerance.value_or(got.type->is_real() ? candidate.tolerance() : 0));
    if (difference.by(rule.measure) > tolerance) {
      const Index at = difference.worst_at;
      return {Verdict::correctness,
              fmt::format("{}[{}] is {:.9g}, not {:.9g}: the error is {:.3g}, and the tolerance {:g}", argument.name,
                          at, got.at(at), wanted.at(at), difference.by(rule.measure), tolerance)};
    }
    result.figures[error] = std::max(result.figures[error], difference.scaled_max);
  }
  return result;
}

void Runner::meter(Trial& trial, double time, double seconds, Result& result) {
  const Index repeats = launches_in_a_batch(time, 2000);
  Index restored = 0;
  const auto repeating = [&](bool launches) {
    return [&, launches] {
      for (Index i = 0; i < repeats; ++i) {
        restored = trial.restore(false);
        if (launches) trial.launch();
      }
      trial.wait();
      return repeats;
    };
  };
  const Gauge gauge = gpu_gauge(gpu().bus);
  const Metered metered = meter_repeats(gauge, repeating(true), seconds);
  // At once, while the clock is still that of sustained work: a power limit shows in no short burst.
  result.times_ms = trial.time_enough(time);
  if (metered.clock_mhz) result.figures[clock_mhz] = *metered.clock_mhz;
  if (metered.mean_watts()) result.figures[power_w] = *metered.mean_watts();
  Energy energy = metered.energy;
  if (restored > 0 && energy.joules) {
    const auto [known, is_new] =
        restoring_energies_.try_emplace({restored, std::round(metered.clock_mhz.value_or(0) / 100)});
    if (is_new) known->second = meter_repeats(gauge, repeating(false), seconds).energy;
    const Energy& copies = known->second;
    energy =
        copies.joules ? Energy{*energy.joules - *copies.joules, *energy.uncertainty + *copies.uncertainty} : copies;
  }
  if (energy.joules > energy.uncertainty) {
    result.figures.insert({{energy_j, *energy.joules}, {energy_uncertainty_j, *energy.uncertainty}});
  } else {
    result.message = energy.joules ? "its energy is lost in that of restoring the inout arrays" : energy.reason;
  }
}

Result Runner::attempt(const Candidate& candidate, const gpu::Binary& binary, std::optional<double> energy_seconds) {
  Trial trial(*this, candidate, binary);
  std::vector<double> times = trial.time_enough(trial.time(1).front());
  const auto clock = GpuSensors(gpu().bus).clock_mhz();
  // The last repeat is the one that is checked, so a kernel that spoils its inputs fails.
  Result result = check(trial, candidate);
  if (result.verdict != Verdict::correct) return result;
  result.times_ms = std::move(times);
  if (clock) result.figures[clock_mhz] = *clock;
  if (energy_seconds) meter(trial, median_in(result.times_ms), *energy_seconds, result);
  result.figures[time_ms] = median_in(result.times_ms);
  return result;
}

Result Runner::run(const Facts& values, const gpu::Binary& binary, std::optional<double> energy_seconds) {
  const Candidate candidate(kernel_, values, false);
  try {
    for (bool is_fresh = false;; is_fresh = true) {
      Result result = attempt(candidate, binary, energy_seconds);
      if (result.verdict == Verdict::correct) return result;
      // An earlier candidate may have spoilt the arrays, and this one may have.
      arrays_.clear();
      if (is_fresh) return result;
    }
  } catch (const RunError& failure) {
    return {Verdict::runtime, failure.what()};
  }
}

}  // namespace exastep::tune
