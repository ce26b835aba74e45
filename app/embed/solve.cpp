#include "app/embed/solve.hpp"

#include <fmt/format.h>
#include <omp.h>

#include "app/problem/problem_file.hpp"
#include "app/run/solve.hpp"
#include "app/run/tuned.hpp"
#include "backend/backends.hpp"
#include "base/text.hpp"
#include "mpi/session.hpp"
#include "mpi/teardown.hpp"
#include "transport/choice.hpp"

namespace exastep::embed {
namespace {

std::string chosen(const char* argument, const std::string& given, std::vector<std::string> choices, bool has_auto) {
  if (has_auto) choices.insert(choices.begin(), "auto");
  std::string name = lower_case(given);
  if (std::ranges::find(choices, name) != choices.end()) return name;
  throw InputError(fmt::format("{} '{}': unknown; {}", argument, given, suggestion(name, choices)));
}

int gpu_of(const Request& request) {
  const auto found = std::ranges::find_if(request.arrays, [](const LentArray& array) { return array.view.gpu >= 0; });
  return found == request.arrays.end() ? -1 : found->view.gpu;
}

RunSettings settings_of(const Request& request) {
  RunSettings settings;
  settings.backend = chosen("backend", request.backend, backend_names(), true);
  settings.transport = chosen("transport", request.transport, transport_names(), true);
  if (request.precision)
    settings.precision = precision_named(chosen("precision", *request.precision, precision_choices(), false));
  if (request.depth && (*request.depth < 1 || *request.depth > max_depth))
    throw InputError(fmt::format("depth {}: give a whole number from 1 to {}", *request.depth, max_depth));
  if (request.depth) settings.depth = static_cast<int>(*request.depth);
  settings.devices = request.devices;
  if (!settings.may_use_gpus() && !settings.devices.empty())
    throw InputError(
        fmt::format("devices names GPUs, which the back end {} does not use; leave one out", settings.backend));
  if (request.stays_on_gpu && !settings.may_use_gpus())
    throw InputError(
        fmt::format("on_gpu needs a GPU, which the back end {} does not use; leave one out", settings.backend));
  if (request.stays_on_gpu) settings.backend = "cuda";
  settings.recall_tuned = apply_tuned_choice;
  settings.gpu_start_seconds = library_gpu_start_seconds;
  settings.wants_stop = request.wants_stop;
  return settings;
}

Problem problem_of(const Communicator& group, const Request& request) {
  if (request.file) return load_problem(group, *request.file);
  Problem problem;
  group.agree([&] {
    LentArrays arrays;
    for (const LentArray& array : request.arrays) arrays.push_back(borrow(array));
    problem = parse_lent_problem(request.tables, arrays);
    std::ranges::copy(request.array_files, std::back_inserter(problem.inputs.files));
  });
  return problem;
}

Scan scan_of(const Communicator& group, const Request& request) {
  Scan scan;
  group.agree([&] {
    scan = open_scan(
        {request.file, request.file ? nullptr : borrow(request.arrays.at(0)), {}, {}, request.labels, request.spacing});
    std::ranges::copy(request.array_files, std::back_inserter(scan.problem.inputs.files));
  });
  return scan;
}

Answer run(const Communicator& group, const Request& request) {
  const int gpu = gpu_of(request);
  RunSettings settings;
  group.agree([&] { settings = settings_of(request); });
  const std::shared_ptr<void> current = settings.may_use_gpus() || gpu >= 0 ? keep_current_gpu() : nullptr;
  const bool all_on_gpus = !group.any(gpu < 0);
  if (all_on_gpus && settings.may_use_gpus() && settings.devices.empty()) settings.devices = {gpu};

  Outputs outputs;
  for (const std::filesystem::path& path : request.outputs) outputs.add(path);
  outputs.command = request.command;

  Answer answer;
  Listener listener{[&](const std::string& text) { answer.notes.push_back(text); }, {}};
  if (request.keeps_fields) {
    listener.solved = [&](Model& model, const FaceFluxes* fluxes) {
      const int place = gpu < 0 && request.stays_on_gpu ? model.field.placement().devices.front()->gpu()->ordinal : gpu;
      auto& kept = answer.fields.emplace_back(
          1, std::make_shared<KeptField>(model.field, model.problem, place, request.gathers));
      for (int axis = 0; fluxes != nullptr && axis < model.field.domain().dims; ++axis)
        kept.push_back(std::make_shared<KeptField>(*fluxes, axis, place, request.gathers));
    };
  }
  const auto take = [&](const Problem& problem, const auto& result) {
    answer.record = to_json(result.record, request.command);
    if (result.shortfall) answer.shortfall = problem.place.text + ": " + *result.shortfall;
  };
  if (std::optional<EffectiveOptions> options = request.effective) {
    options->sides = chosen("sides", options->sides, sides_choices(), false);
    const Scan scan = scan_of(group, request);
    take(scan.problem, effective_properties(group, scan, *options, settings, outputs, listener));
  } else {
    const Problem problem = problem_of(group, request);
    if (!request.precision) settings.precision = problem.precision;
    take(problem, exastep::solve(group, problem, settings, outputs, listener));
  }
  return answer;
}

/// The ranks divide their cores only for this solve.
class SharedCores {
 public:
  explicit SharedCores(const Communicator& group) { share_cores(group); }
  SharedCores(const SharedCores&) = delete;
  SharedCores& operator=(const SharedCores&) = delete;
  ~SharedCores() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

}  // namespace

Answer solve(const Communicator& group, const Request& request) {
  const SharedCores cores(group);
  try {
    return run(group, request);
  } catch (const Error& error) {
    if (error.status() != Status::failure) finish_teardowns();
    throw;
  }
}

}  // namespace exastep::embed
