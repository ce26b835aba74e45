#include "app/embed/request.hpp"

#include <fmt/format.h>
#include <omp.h>

#include "app/problem/problem_file.hpp"
#include "app/run/solve.hpp"
#include "app/run/tuned.hpp"
#include "backend/backends.hpp"
#include "base/text.hpp"
#include "mpi/session.hpp"
#include "transport/choice.hpp"

namespace exastep::embed {
namespace {

RunSettings checked_settings(const Request& request) {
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
  settings.wants_stop = request.wants_stop;
  return settings;
}

}  // namespace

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

RunSettings settings_of(const Communicator& group, const Request& request, int gpu) {
  RunSettings settings;
  group.agree([&] { settings = checked_settings(request); });
  const bool all_on_gpus = !group.any(gpu < 0);
  if (all_on_gpus && settings.may_use_gpus() && settings.devices.empty()) settings.devices = {gpu};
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

ThreadCount::ThreadCount(int threads) : before_(omp_get_max_threads()) { omp_set_num_threads(threads); }

ThreadCount::~ThreadCount() { omp_set_num_threads(before_); }

int shared_threads(const Communicator& group) {
  const ThreadCount kept(omp_get_max_threads());
  share_cores(group);
  return omp_get_max_threads();
}

}  // namespace exastep::embed
