#include "part/terms/programs.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "stencil/expansion.hpp"
#include "stencil/lowering/lowering.hpp"

namespace exastep::part {
namespace {

using enum Operation;
using stencil::Kind;

enum Input : int { anchor_input = 1, other_input, diagonal_input, sink_input, first_tally };

bool flows(const Problem& problem) {
  return std::ranges::any_of(problem.all_properties(), [](const Properties& own) {
    return std::ranges::any_of(own.velocity, [](const Field& component) { return component.constant() != 0.0; });
  });
}

bool follows_u(const Problem& problem) {
  for (Properties own : problem.all_properties()) {
    for (const auto& [key, field] : own.keyed_fields()) {
      if (field->law() != nullptr && (problem.time || field != &own.capacity)) return true;
    }
  }
  return std::ranges::any_of(problem.conditions(), &Side::is_nonlinear);
}

bool is_lasting(Value term) { return (term.node().depends & (stencil::on_state | in_time)) == 0; }

}  // namespace

Programs::Programs(const Problem& problem, Precision precision, std::vector<double> landmarks)
    : graph(std::make_shared<stencil::Graph>(problem.grid)),
      has_flow(flows(problem)),
      melts(problem.names().size() > 1),
      is_linear(!has_flow && !melts && !follows_u(problem)),
      medium_(problem, precision, std::move(landmarks), *graph) {
  enthalpy_.require(rise_);
}

bool Programs::pace_changes() const { return !is_lasting(drain_) || follows_u(medium_.problem); }

std::vector<const Law*> Programs::gain_laws() const {
  std::vector<const Law*> laws;
  laws.reserve(medium_.properties.size());
  for (const Properties& own : medium_.properties) laws.push_back(own.source.law());
  for (const Side* side : medium_.problem.conditions())
    laws.insert(laws.end(), {side->flux.law(), side->transfer.law()});
  std::erase(laws, nullptr);
  return laws;
}

bool Programs::gain_jumps() const {
  return std::ranges::any_of(gain_laws(), [](const Law* law) {
    std::vector<bool> names_u;
    for (const Term& term : law->formula) {
      names_u.push_back(term.operation == field ||
                        std::ranges::any_of(term.operands, [&](int operand) -> bool { return names_u[operand]; }));
      if (names_u.back() && (term.is_condition || term.operation >= floor) && term.operation != field) return true;
    }
    return std::ranges::adjacent_find(law->table.points) != law->table.points.end();
  });
}

Value Programs::selected(const std::vector<Value>& terms) {
  Value found = graph->constant(0);
  for (int which = 0; which < std::ssize(terms); ++which)
    found = if_else(apply(equal, weight(0), which), terms[which], found);
  return found;
}

/// Of several, the greatest number is the first fault's.
Value Programs::number_of_fault(bool of_lasting) {
  const std::vector<Check>& faults = medium_.faults;
  Value number = graph->constant(0);
  for (std::size_t place = faults.size(); place-- > 0;) {
    if (is_lasting(faults[place].holds) == of_lasting)
      number = if_else(faults[place].holds, graph->constant(static_cast<double>(faults.size() - place)), number);
  }
  return number;
}

Value Programs::held_or(Value state, Value time) {
  return if_else(volumes_.is_held, enthalpy_.state_of(volumes_.held_rise(time), graph->constant(0)), state);
}

/// A linear steady problem needs no steps in time, not even false ones.
Value Programs::mass() { return medium_.problem.time || !is_linear ? weight(0) * volumes_.volume : graph->constant(0); }

Value Programs::stored() { return mass() * (state_ - input(anchor_input)); }

Value Programs::residual() {
  const Value further =
      medium_.problem.time ? graph->constant(0) : only_if(volumes_.is_body, weight(1) * volumes_.volume);
  return unless(volumes_.is_held, volumes_.gain + further - stored());
}

Value Programs::over_diagonal(Value term) { return only_if(input(diagonal_input), term / input(diagonal_input)); }

Value Programs::weights_sum() {
  Value sum = graph->constant(0);
  for (const FiniteVolumes::Face& each : volumes_.faces) sum = sum + each.weight;
  return sum;
}

/// Gershgorin's bound. The limited slopes of a flow take some of what is left.
Value Programs::stable_rate() {
  const Value rate = weights_sum() + 0.5 * apply(max, drain_, 0) + 0.6 * volumes_.outflow;
  return unless(volumes_.is_held, rate * volumes_.per_volume * (1 / enthalpy_.capacity(rise_)));
}

Value Programs::holding() {
  if (!medium_.problem.time || (held_rise_.node().depends & in_time) == 0) return -volumes_.gain;
  const Value earlier = graph->leaf(Kind::variable, stencil::end_time);
  const Value slope = (held_rise_ - volumes_.held_rise(earlier)) / (medium_.now - earlier);
  return volumes_.volume * enthalpy_.capacity(rise_) * slope - volumes_.gain;
}

/// At a corner, each side that holds it gives what passes along its own axis, and its share of the rest.
Value Programs::held_by(const FiniteVolumes::Supply& supply) {
  const auto passed = [&](const FiniteVolumes::Supply& each) {
    return each.side ? only_if(each.share, volumes_.faces[*each.side ^ 1].inflow) : graph->constant(0);
  };
  Value rest = holding();
  for (const FiniteVolumes::Supply& each : volumes_.supplies) rest = rest + passed(each);
  return only_if(supply.share, supply.share * rest - passed(supply));
}

/// Conduction is linear in Kirchhoff's potential. This is the change of the rise that changes that as `change` would to
/// first order, if the conductivity is linear in u. It never takes away more than four fifths of the conductivity.
Value Programs::bent(Value change) {
  const Value conductivity = medium_.conductivity(0, rise_);
  const Value slope = stencil::Tangent(rise_, graph->constant(1), medium_.derivatives).of(conductivity);
  if (is_nothing(slope)) return change;
  const Value growth = only_if(is_positive(conductivity), slope / conductivity * change);
  const Value share = 2 / (1 + apply(sqrt, apply(max, 1 + 2 * growth, 0.04)));
  return change * if_else(growth * share < graph->constant(-0.8), -0.8 / growth, share);
}

std::vector<Value> Programs::start() {
  Value rise = medium_.by_material([&](const Properties& own) {
    const Value given = medium_.value_of(own.initial) - medium_.base;
    if (medium_.problem.time) return given;
    return if_else(own.initial.is_given() ? unless(weight(0), volumes_.is_body) : volumes_.is_body,
                   weight(1) - medium_.base, given);
  });
  return {held_or(enthalpy_.state_of(rise, graph->constant(0)), medium_.now)};
}

std::vector<Value> Programs::matrix() {
  // A gain that rises with the temperature counts as if it fell, which keeps the matrix one that multigrid can take.
  Value sink = size_of(drain_) + mass() * enthalpy_.apparent_capacity(state_, rise_);
  const Value diagonal = unless(volumes_.is_held, sink + weights_sum());
  std::vector<Value> low;
  std::vector<Value> back;
  for (int side = 0; side < std::ssize(volumes_.faces); ++side) {
    const Value is_next_held = volumes_.is_held.shifted(side / 2, side % 2 == 0 ? -1 : 1);
    sink = sink + only_if(is_next_held, volumes_.faces[side].weight);
    const Value free = unless(or_else(volumes_.is_held, is_next_held), volumes_.faces[side].weight);
    if (side % 2 == 0) low.push_back(free);
    if (side % 2 == 1 && has_flow) back.push_back(unless(volumes_.is_on(side - 1), free.shifted(side / 2, -1)));
  }
  std::vector<Value> all{diagonal, unless(volumes_.is_held, sink)};
  for (const auto* weights : {&low, &back}) all.insert(all.end(), weights->begin(), weights->end());
  return all;
}

std::vector<Value> Programs::residuals() {
  const Value own = residual();
  // Where nothing conducts yet, a residual has no correction of finite size.
  std::vector<Value> found{if_else(volumes_.is_sound, only_if(own, own / input(diagonal_input)), graph->constant(NAN))};
  if (!matrix_changes()) return found;
  // The levels have a mass of their own, which is the third weight.
  const Value sink = size_of(drain_) + weight(2) * volumes_.volume * enthalpy_.apparent_capacity(state_, rise_);
  const auto drift = [](Value now, Value before) {
    return only_if(now + before, size_of(now - before) / (now + before));
  };
  Value beside_held = graph->constant(0);
  for (int side = 0; side < std::ssize(volumes_.faces); ++side)
    beside_held =
        beside_held + only_if(volumes_.is_held.shifted(side / 2, side % 2 == 0 ? -1 : 1), volumes_.faces[side].weight);
  // A sink that is small beside the diagonal drifts with less harm.
  const Value of_sink =
      drift(sink + beside_held + 1e-4 * input(diagonal_input), input(sink_input) + 1e-4 * input(diagonal_input));
  found.push_back(
      unless(volumes_.is_held, apply(max, drift(sink + weights_sum(), input(diagonal_input)), 0.5 * of_sink)));
  if (melts) found.push_back(only_if(enthalpy_.is_mushy(state_), own / (mass() * enthalpy_.capacity(rise_))));
  return found;
}

std::vector<Value> Programs::balance() {
  const Value further =
      medium_.problem.time ? graph->constant(0) : only_if(volumes_.is_body, weight(1) * volumes_.volume);
  std::vector<Value> found{
      volumes_.exposed + only_if(volumes_.is_held, stored() - volumes_.gain), volumes_.source + further, residual(),
      unless(volumes_.is_held, only_if(volumes_.is_body, volumes_.volume * enthalpy_.capacity(rise_)))};
  if (has_flow) found.insert(found.end(), {volumes_.carried, volumes_.divergence});
  return found;
}

std::vector<Value> Programs::face() {
  std::vector<Value> densities;
  std::vector<Value> steps;
  for (int side = 0; side < std::ssize(volumes_.faces); ++side) {
    const FiniteVolumes::Face& own = volumes_.faces[side];
    const auto supply = std::ranges::find(volumes_.supplies, side, &FiniteVolumes::Supply::side);
    const Value held = supply == volumes_.supplies.end() ? graph->constant(0) : held_by(*supply);
    densities.push_back(only_if(own.area, (own.inflow + held) / own.area));
    steps.push_back(own.step);
  }
  return {selected(densities), selected(steps)};
}

std::vector<Value> Programs::step() {
  const Value length = graph->leaf(Kind::variable, stencil::step_length);
  const Value next =
      held_or(state_ + length * volumes_.per_volume * volumes_.gain, graph->leaf(Kind::variable, stencil::end_time));
  Value watched = next;
  for (const Check& fault : medium_.faults) {
    if (!is_lasting(fault.holds) && !fault.is_overflow) watched = if_else(fault.holds, graph->constant(NAN), watched);
  }
  if (pace_changes())
    watched = if_else(graph->constant(1.0001) < length * stable_rate(), graph->constant(NAN), watched);

  // In this form, a tally is just its input at the nodes that are clear of the sides.
  const auto tally = [&](int which, const std::vector<std::pair<Value, Value>>& parts) {
    Value sum = input(first_tally + which);
    for (const auto& [where, heat] : parts) sum = if_else(where, sum + length * heat, sum);
    return sum;
  };
  const Value held = only_if(volumes_.is_held, volumes_.volume * (next - state_) - length * volumes_.gain);
  std::vector<Value> found{watched, tally(0, volumes_.exposed_parts) + held,
                           input(first_tally + 1) + length * volumes_.source};
  if (has_flow)
    found.insert(found.end(),
                 {tally(2, volumes_.carried_parts), input(first_tally + 3) + length * volumes_.divergence});
  return found;
}

std::vector<Value> Programs::outputs_of(Job job) {
  const Value anchor = input(anchor_input);
  const Value other = graph->bounded(input(other_input), {});
  const Value moved = state_ + weight(0) * (anchor - state_) + weight(1) * (other - state_);
  std::vector<Value> terms;
  switch (job) {
    case Job::labels:
      return {if_else(volumes_.is_body, medium_.material, -1 - medium_.material)};
    case Job::audit:
    case Job::faults:
      return {number_of_fault(job == Job::audit)};
    case Job::need:
      for (const Check& need : medium_.needs) terms.push_back(need.holds);
      return {selected(terms)};
    case Job::start:
      return start();
    case Job::enter:
      return {held_or(enthalpy_.state_of(state_ - medium_.base, anchor), medium_.now)};
    case Job::publish:
      return melts ? std::vector{medium_.base + rise_, enthalpy_.melted(state_)} : std::vector{medium_.base + rise_};
    case Job::weigh:
      return {volumes_.volume, volumes_.volume * state_, volumes_.volume * (state_ - anchor)};
    case Job::gap:
      return {rise_, rise_ - enthalpy_.rise_of(anchor)};
    case Job::extend:
      return {moved};
    case Job::blend:
      return {held_or(moved + only_if(volumes_.is_body, weight(2) * enthalpy_.capacity(rise_)), medium_.now)};
    case Job::matrix:
      return matrix();
    case Job::residual:
      return residuals();
    case Job::product:
      return {over_diagonal(mass() * enthalpy_.apparent_capacity(state_, rise_) * other -
                            stencil::Tangent(rise_, other, medium_.derivatives).of(volumes_.gain))};
    case Job::update:
      if (!medium_.problem.time) return {state_ + bent(weight(0) * other)};
      return {enthalpy_.limited(state_, state_ + weight(0) * enthalpy_.apparent_capacity(state_, rise_) * other)};
    case Job::heating:
      return {over_diagonal(volumes_.volume), unless(volumes_.is_held, -drain_)};
    case Job::balance:
      return balance();
    case Job::supply:
      for (const FiniteVolumes::Supply& supply : volumes_.supplies) terms.push_back(supply.inflow + held_by(supply));
      return {selected(terms)};
    case Job::face:
      return face();
    case Job::pace: {
      const Value per_capacity = unless(volumes_.is_held, volumes_.per_volume * (1 / enthalpy_.capacity(rise_)));
      return {(weights_sum() + size_of(drain_) + 0.6 * volumes_.outflow) * per_capacity, stable_rate(),
              volumes_.gain * per_capacity};
    }
    default:
      return step();
  }
}

const stencil::Program& Programs::operator[](Job job) {
  if (const auto found = programs_.find(job); found != programs_.end()) return found->second;
  stencil::Wanted wanted{
      .outputs = outputs_of(job), .inputs = Inputs::count, .is_set_up = job <= Job::enter, .masks_sides = true};
  for (Value& output : wanted.outputs) {
    if (output.node().kind != Kind::bounded) output = graph->bounded(output, {});
  }
  if (job == Job::step) {
    wanted.feeds = {0};
    wanted.tallies = static_cast<int>(wanted.outputs.size()) - 1;
    for (int tally = 0; tally < wanted.tallies; ++tally) wanted.feeds.push_back(first_tally + tally);
  }
  try {
    stencil::Program program = compile(*graph, wanted, medium_.precision, 0);
    if (program.radius > radius()) throw RunError("a part's program reaches past the halos; please report this");
    return programs_[job] = std::move(program);
  } catch (const stencil::TooComplex& error) {
    medium_.problem.place.refuse(fmt::format("{}; give fewer materials or shorter laws", error.what()));
  }
}

}  // namespace exastep::part
