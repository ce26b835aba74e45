#include "part/part_model.hpp"

#include <fmt/format.h>

#include "base/phase.hpp"
#include "model/input_checks.hpp"

namespace exastep::part {
namespace {

std::size_t scratch_count(const Problem& problem, const Programs& programs) {
  const int matrix = 2 + problem.grid.domain.dims * (programs.has_flow ? 2 : 1);
  return std::max(matrix, programs.has_flow ? 6 : 4);
}

Demands part_demands(const Problem& problem, const Programs& programs, Precision precision) {
  Demands demands{programs.radius(), false, {"part"}, {}, {}, {}, {}};
  demands.preferred_depth = [](const Device& /*device*/, const Point& /*shape*/) { return 1; };
  demands.shape_choices = [](const Device& /*device*/) { return ShapeChoices(); };
  const bool is_explicit = problem.time && problem.time->scheme == Scheme::forward_euler;
  // Beside the model's own: the states and tallies of steps in time, a stage's arrays, and in f32 the levels and a
  // basis.
  const auto arrays = static_cast<double>(problem.names().size() + 2 + scratch_count(problem, programs)) +
                      (problem.time ? 8 : 0) + (is_explicit ? 0 : 4);
  const double node_bytes = arrays * bytes_of(precision) + (is_explicit ? 0 : 24 * sizeof(float));
  demands.block_bytes = [=, radius = demands.radius](const Domain& domain, const Box& owned, int depth) {
    return static_cast<double>(block_layout(domain, owned, depth, radius).size) * node_bytes;
  };
  return demands;
}

std::unique_ptr<Programs> programs_of(const Communicator& group, const Problem& problem, Precision precision,
                                      const Programs* former = nullptr) {
  if (is_half(precision))
    problem.place.refuse(
        fmt::format("{} takes only linear, isotropic problems on even grids; give f32 or f64", name_of(precision)));
  std::unique_ptr<Programs> made;
  group.agree([&] {
    check_regions(problem);
    made = std::make_unique<Programs>(problem, precision,
                                      former == nullptr ? landmarks_of(problem) : former->medium().landmarks);
  });
  return made;
}

RunSettings without_tuning(RunSettings settings) {
  settings.recall_tuned = nullptr;
  settings.tile.reset();
  return settings;
}

ArrayList list_of(const Inputs& inputs) {
  ArrayList all{inputs.state, inputs.anchor, inputs.other, inputs.diagonal, inputs.sink};
  all.insert(all.end(), inputs.tallies.begin(), inputs.tallies.end());
  return all;
}

}  // namespace

PartModel::PartModel(const Communicator& group, const Problem& problem, const RunSettings& settings) try
    : PartModel(group, problem, settings, programs_of(group, problem, settings.precision)) {
} catch (const TooLarge& error) {
  throw TooLarge(problem.grid_place.text + ": " + error.what());
}

PartModel::PartModel(const Communicator& group, const Problem& problem, const RunSettings& settings,
                     std::unique_ptr<Programs> programs)
    : ProgramModel(group, problem, part_demands(problem, *programs, settings.precision), without_tuning(settings)),
      programs_(std::move(programs)),
      scratch(add_arrays(scratch_count(problem, *programs_))) {
  const Phase phase("load");
  graph_ = programs_->graph;
  saved = {0, state};
  compile_ahead();
  audit();
  start(state);
  field.stop_if_wanted();
}

PartModel::~PartModel() { field.close_exchange(); }

ProgramModel::Use PartModel::use_of(const stencil::Program& program) const {
  return {program.is_step(), program.is_step()};
}

void PartModel::run(Job job, const Inputs& inputs, const stencil::Variables& variables, ArrayList outputs,
                    const BoundProgram::Target& target) {
  const stencil::Program& program = (*programs_)[job];
  if (outputs.empty()) outputs = scratch;
  outputs.resize(program.outputs.size());
  bound(program).evaluate(list_of(inputs), outputs, variables, 0, target);
}

void PartModel::write_state(int to, Job job, const Inputs& inputs, const stencil::Variables& variables) {
  run(job, inputs, variables, {to});
  queue_halos({to});
}

void PartModel::step(const Inputs& inputs, int spare, const stencil::Variables& variables) {
  const stencil::Program& program = (*programs_)[Job::step];
  ArrayList outputs{spare};
  outputs.insert(outputs.end(), inputs.tallies.begin(), inputs.tallies.begin() + std::ssize(program.outputs) - 1);
  bound(program).run(list_of(inputs), outputs, {&variables, 1}, 0);
}

void PartModel::start(int to, bool takes_guess, std::optional<double> level) {
  const auto [lowest, highest] = std::ranges::minmax(programs_->medium().landmarks);
  write_state(to, Job::start, {}, {0, 0, 0, takes_guess ? 1.0 : 0.0, level.value_or(std::midpoint(lowest, highest))});
}

void PartModel::publish() { run(Job::publish, {state}, {}, {0, 1}); }

void PartModel::take_published() { write_state(state, Job::enter, {0, programs_->melts ? 1 : 0}, {time}); }

std::optional<std::pair<Check, Point>> PartModel::first_fault() {
  const double number = vectors.tally(scratch[0]).max;
  if (number == 0) return std::nullopt;
  const Layout all = Layout::dense(field.domain().box());
  Index first = all.size - 1;
  for (Block& block : field.blocks()) {
    for (const Box& box : slab_boxes(block.owned())) {
      if (all.index(box.lo) > first) continue;
      const Patch numbers = block.field(scratch[0]).read(box);
      for_each_node(box,
                    [&](const Point& at) { first = numbers[at] == number ? std::min(first, all.index(at)) : first; });
    }
  }
  first = field.group().reduced(first, Reduce::min);
  const std::vector<Check>& faults = programs_->medium().faults;
  return {{faults[faults.size() - static_cast<std::size_t>(number)],
           {first % all.stride[1], first % all.stride[2] / all.stride[1], first / all.stride[2]}}};
}

std::string PartModel::place_within(const Place& place) const {
  const std::string file = problem.place.text + ':';
  if (!place.text.starts_with(file)) return place.text;
  const std::string rest = place.text.substr(file.size());
  return rest.starts_with(' ') ? rest.substr(1) : "line " + rest;
}

std::optional<Fault> PartModel::fault_of(int of_state, double at_time) {
  run(Job::faults, {of_state}, {at_time});
  const auto found = first_fault();
  if (!found) return std::nullopt;
  const auto& [check, at] = *found;
  run(Job::publish, {of_state}, {});
  double value = 0;
  for (Block& block : field.blocks()) {
    if (block.owned().contains(at)) value = block.field(scratch[0]).read(box_at(at)).values[0];
  }
  return Fault{fmt::format("{}: {} at {}, where u = {:g}{}; {}", place_within(check.place), check.cause,
                           position_text(problem.grid, at), field.group().reduced(value, Reduce::sum),
                           problem.time ? fmt::format(" at t = {:g}", at_time) : "", check.remedy),
               check.is_overflow};
}

/// Those that the run will probably need.
void PartModel::compile_ahead() {
  if (!field.placement().devices.front()->gpu()) return;
  using enum Job;
  std::vector jobs{Job::audit, Job::labels, Job::start, Job::publish, weigh, supply, faults};
  const auto add = [&](bool is_needed, std::initializer_list<Job> more) {
    jobs.insert(jobs.end(), more.begin(), is_needed ? more.end() : more.begin());
  };
  const bool is_explicit = problem.time && problem.time->scheme == Scheme::forward_euler;
  add(!is_explicit, {matrix, residual, product, update, balance});
  add(problem.time && !is_explicit, {blend, extend});
  add(problem.time && problem.time->scheme != Scheme::implicit, {Job::step, pace});
  add(problem.time && !problem.time->step, {gap});
  add(!problem.probes.empty() || problem.writes_flux, {face});
  add(programs_->medium().needs.size() > 1, {need});
  std::vector<const stencil::Program*> wanted;
  wanted.reserve(jobs.size());
  for (const Job job : jobs) wanted.push_back(&(*programs_)[job]);
  field.group().agree([&] {
    for (const auto& device : field.placement().devices) device->compile_ahead(wanted);
  });
}

void PartModel::audit() {
  const Medium& medium = programs_->medium();
  run(Job::audit, {}, {});
  if (const auto found = first_fault()) {
    const auto& [check, at] = *found;
    const bool is_anywhere = (check.holds.node().depends & in_space) == 0;
    check.place.refuse(fmt::format("{}{}; {}", check.cause, is_anywhere ? "" : " at " + position_text(problem.grid, at),
                                   check.remedy));
  }
  run(Job::labels, {}, {}, {labels});
  for (int which = 1; which <= std::ssize(problem.materials); ++which) {
    const auto count_of = [&](double key) { return vectors.tally(labels, {{}, labels, key, key}).weight; };
    if (count_of(which) > 0 || count_of(-1 - which) > 0) continue;
    const Material& material = problem.materials[which - 1];
    material.where.place().refuse(fmt::format(
        "no node is of '{}'; widen its region, refine the grid, or put it after the materials that cover it",
        material.name));
  }
  for (int which = 0; which < std::ssize(medium.needs); ++which) {
    const Check& need = medium.needs[which];
    if (need.holds.node().kind == stencil::Kind::constant && !is_nothing(need.holds)) continue;
    run(Job::need, {}, {0, 0, 0, static_cast<double>(which)});
    if (vectors.tally(scratch[0]).max == 0) need.place.refuse(need.cause + "; " + need.remedy);
  }
}

void PartModel::restate() {
  std::unique_ptr<Programs> next = programs_of(field.group(), problem, field.precision(), programs_.get());
  if (next->has_flow != programs_->has_flow || next->melts != programs_->melts)
    problem.place.refuse("with this, a flow or melting would start or end altogether; make another solver");
  forget_programs();
  programs_ = std::move(next);
  graph_ = programs_->graph;
  compile_ahead();
  audit();
}

}  // namespace exastep::part
