#include "tools/tune/kernel/kernel_evaluator.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <sstream>

#include "base/error.hpp"
#include "base/file_text.hpp"
#include "tools/tune/kernel/candidate.hpp"
#include "tools/tune/kernel/kernel_inputs.hpp"
#include "tools/tune/kernel/worker_messages.hpp"

namespace exastep::tune {
namespace {

/// Opening a GPU and reading large files is no candidate's time.
constexpr double start_timeout = 300;
constexpr std::int64_t most_reference_tries = 16;

WorkerSettings with_jobs(WorkerSettings settings) {
  if (settings.jobs == 0) settings.jobs = std::min(omp_get_max_threads(), 32);
  return settings;
}

std::string first_error_in(const std::string& log) {
  constexpr std::size_t longest = 500;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("error") != std::string::npos) return line.substr(0, longest);
  }
  return log.substr(0, std::min(log.find('\n'), longest));
}

Json constant_json(const Object& object) {  // NOLINT(misc-no-recursion): as deep as the expression that made it
  if (std::holds_alternative<std::monostate>(object)) return nullptr;
  if (!std::holds_alternative<List>(object))
    return std::holds_alternative<double>(object) ? Json(real_of(object)) : Json(plain_value(object));
  Json items = Json::array();
  for (const Object& item : items_of(object)) items.push_back(constant_json(item));
  return items;
}

}  // namespace

KernelEvaluator::KernelEvaluator(const Spec& spec, WorkerSettings settings, std::optional<std::string> source)
    : spec_(spec),
      kernel_(spec.kernel()),
      source_(source ? *source
                     : with_line_feeds(read_text(kernel_.source, "move its tables into a header"), kernel_.source)),
      settings_(with_jobs(std::move(settings))),
      compilers_(settings_.command, settings_.jobs, settings_.timeout_seconds),
      scanner_(settings_.command, settings_.timeout_seconds) {
  open_runner();
}

void KernelEvaluator::use(const Space& space, std::optional<double> energy_seconds) {
  space_ = &space;
  energy_seconds_ = energy_seconds;
}

std::string KernelEvaluator::fingerprint() const {
  Json all{gpu_.name,
           gpu_.driver,
           compiler_,
           digest_of_inputs(kernel_, source_),
           kernel_.reference_values,
           settings_.checks,
           energy_seconds_.has_value()};
  for (const auto& [name, value] : spec_.scope.constants) all.push_back({name, constant_json(value)});
  return digest_of_bytes(text_of(all));
}

std::optional<Paths> KernelEvaluator::headers_of(const Facts& values) {
  std::vector<Candidate> candidates{{kernel_, values, false}};
  if (needs_reference()) candidates.emplace_back(kernel_, reference_choices().front(), true);
  Paths all;
  for (const Candidate& candidate : candidates) {
    if (candidate.obstacle) continue;
    const auto headers = scanner_.headers_of(compilation_of(kernel_, source_, candidate, gpu_.architecture));
    if (!headers) return std::nullopt;
    all.insert(all.end(), headers->begin(), headers->end());
  }
  return all;
}

void KernelEvaluator::open_runner() {
  runner_has_reference_ = false;
  runner_.emplace(settings_.command)
      .send({{"task", "open"},
             {"path", spec_.path.string()},
             {"text", spec_.text},
             {"gpu", settings_.gpu},
             {"checks", settings_.checks}});
  try {
    const Json reply = runner_->receive(start_timeout);
    gpu_ = {reply["name"], reply["driver"], reply["uuid"], reply["bus"], settings_.gpu, reply["architecture"]};
    compiler_ = text_of(reply["compiler"]);
    reply["meter_obstacle"].get_to(meter_obstacle_);
  } catch (const WorkerLost& lost) {
    throw RunError(fmt::format("the worker {} as it opened the GPU; see whether nvidia-smi works", lost.cause));
  }
}

Result KernelEvaluator::compile_and_run(const std::vector<Facts>& next, bool is_reference) {
  std::vector<gpu::Compilation> compilations;
  for (const Facts& values : next) {
    const Candidate candidate(kernel_, values, is_reference && compilations.empty());
    if (candidate.obstacle && compilations.empty()) return {Verdict::constraints, *candidate.obstacle};
    if (!candidate.obstacle) compilations.push_back(compilation_of(kernel_, source_, candidate, gpu_.architecture));
  }
  const auto timed_out = [&](const std::string& message) {
    return Result{Verdict::timeout, message + "; --timeout gives it longer", {{timeout_s, settings_.timeout_seconds}}};
  };
  const auto [binary, took_too_long] = compilers_.compile(compilations);
  if (took_too_long) return timed_out(binary.failure);
  if (!binary.failure.empty()) return {Verdict::compile, first_error_in(binary.failure)};
  if (binary.cubin.empty())
    throw InputError(spec_.path.string() + ": the options give no machine code; name an sm_ architecture, or none");

  runner_->send({{"task", is_reference ? "reference" : "run"},
                 {"values", next.front()},
                 {"binary", binary},
                 {"energy_seconds", energy_seconds_}});
  try {
    const Json reply = runner_->receive(settings_.timeout_seconds);
    if (reply["is_usable"] == false) runner_.reset();
    return reply.get<Result>();
  } catch (const WorkerLost& lost) {
    runner_.reset();
    return lost.timed_out ? timed_out("it " + lost.cause) : Result{Verdict::runtime, "its worker " + lost.cause};
  }
}

std::vector<Facts> KernelEvaluator::reference_choices() const {
  const auto as_reference = [&](std::int64_t index, bool with_given) {
    Facts values = space_->values_of(space_->at(index));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Value& given = value_of(kernel_.reference_values, values[i].first);
      if (is_precision(space_->parameters()[i])) values[i].second = std::string("f64");
      if (with_given && given != Value()) values[i].second = given;
    }
    return values;
  };
  const bool is_stated = !kernel_.reference_values.empty() || !kernel_.reference_calls.empty();
  if (is_stated && !kernel_.is_t1) return {as_reference(0, true)};
  // T1's defaults are only a suggestion, and the first configuration may ask too much of the GPU.
  std::vector<Facts> choices;
  const auto usual = space_->config_of(as_reference(0, true));
  if (is_stated && usual && space_->index_of(*usual)) choices.push_back(as_reference(0, true));
  const std::int64_t tries = std::min(most_reference_tries, space_->size());
  for (std::int64_t i = 0; i < tries; ++i) choices.push_back(as_reference(space_->size() / tries * i, false));
  return choices;
}

bool KernelEvaluator::needs_reference() const {
  const auto lacks_values = [](const Argument& argument) { return argument.is_output() && !argument.expected; };
  return settings_.checks && std::ranges::any_of(kernel_.arguments, lacks_values);
}

std::optional<std::string> KernelEvaluator::reference_text() const {
  if (!settings_.checks) return std::nullopt;
  if (!reference_) return needs_reference() ? "the reference of an earlier run" : "the expected values";
  return fmt::format("{} with {}", Candidate(kernel_, *reference_, true).calls.back().kernel, facts_text(*reference_));
}

void KernelEvaluator::find_reference() {
  if (!needs_reference()) return;
  std::optional<std::string> first_failure;
  int timeouts = 0;
  for (const Facts& values : reference_ ? std::vector<Facts>{*reference_} : reference_choices()) {
    if (!runner_) open_runner();
    const Result result = compile_and_run({values}, true);
    if (result.verdict == Verdict::correct) {
      reference_ = values;
      runner_has_reference_ = true;
      return;
    }
    if (!first_failure) first_failure = fmt::format("with {}: {}", facts_text(values), result.message);
    if (result.verdict == Verdict::timeout && ++timeouts == 2) break;
  }
  throw InputError(fmt::format("{}: the reference fails {}", spec_.path.string(), *first_failure));
}

Result KernelEvaluator::evaluate(std::span<const Config> next) {
  if (!runner_) open_runner();
  if (!runner_has_reference_) find_reference();
  std::vector<Facts> values;
  for (const Config& config : next) values.push_back(space_->values_of(config));
  return compile_and_run(values, false);
}

}  // namespace exastep::tune
