#include "model/model.hpp"

#include <fmt/format.h>

#include <cmath>

#include "model/changing_data.hpp"
#include "model/load.hpp"

namespace exastep {
namespace {

double inner_diagonal(const Grid& grid) {
  const std::array<double, 3> weights = axis_weights(grid);
  const double diagonal = 2 * (weights[0] + weights[1] + weights[2]);
  return diagonal > 0 ? diagonal : 1;
}

WallKind kind_of(const Side& side, const Grid& grid) {
  if (side.value && !grid.cells) return WallKind::held;
  return side.is_insulated() ? WallKind::insulated : WallKind::fed;
}

double unit_of(const Problem& problem) {
  return 1 / (inner_diagonal(problem.grid) * uniform_property(problem.conductivity));
}

Engine allocate(const Communicator& group, const Problem& problem, const Equations& equations,
                EngineSettings settings) {
  // New data comes between any two steps, so a deeper halo would be of no use.
  if (problem.changes()) settings.depth = 1;
  try {
    return {group, problem.grid.domain, equations, settings};
  } catch (const TooLarge& error) {
    throw TooLarge(problem.grid_place.text + ": " + error.what());
  }
}

void add_to(Engine& engine, Quantity quantity, double amount) {
  for (Block& block : engine.blocks()) {
    for (const Box& box : patch_boxes(engine.domain().reach(block.owned(), engine.placement().halo))) {
      Patch patch = block.read(quantity, box);
      for (double& value : patch.values) value += amount;
      block.write(quantity, patch);
    }
  }
}

}  // namespace

std::array<double, 3> axis_weights(const Grid& grid) {
  std::array<double, 3> weights{};
  for (int axis = 0; axis < grid.domain.dims; ++axis) {
    if (grid.domain.points[axis] > 1 || grid.domain.periodic[axis])
      weights[axis] = 1 / (grid.spacing(axis) * grid.spacing(axis));
  }
  return weights;
}

Equations equations_of(const Problem& problem, Precision stored) {
  const Precision precision = arithmetic_of(stored);
  const Domain& domain = problem.grid.domain;
  Equations equations;
  Terms& terms = equations.terms;
  terms.dims = domain.dims;
  terms.steady = !problem.time;
  terms.resistance_field = !problem.conductivity.constant();
  terms.source_field = !problem.source.constant();
  terms.capacity_field = problem.time && !problem.capacity.constant();
  terms.held_mask = !problem.fixed.empty();
  equations.taps = problem.taps;
  for (Tap& tap : equations.taps) tap.weight = storable(Field(0, problem.taps_place), tap.weight, precision);
  terms.taps = static_cast<int>(problem.taps.size());
  terms.radius = radius_of(problem.taps);
  terms.star = is_star(problem.taps);
  for (int side = 0; side < max_sides; ++side) {
    equations.walls[side] = kind_of(problem.sides[side], problem.grid);
    if (domain.is_wall(side) && equations.walls[side] != WallKind::held) terms.open_walls = true;
  }

  equations.inner_factor = problem.grid.cells ? 1 : 2;
  equations.weight = axis_weights(problem.grid);
  for (double& weight : equations.weight) weight /= inner_diagonal(problem.grid);
  // Spacings such as 0.6 / 120 and 1 / 200 differ by rounding alone.
  const auto is_quarter = [](double weight) { return std::abs(weight - 0.25) < 4 * epsilon_of(Precision::f64); };
  const bool square = domain.dims == 2 && is_quarter(equations.weight[0]) && is_quarter(equations.weight[1]);
  if (square) equations.weight = {0.25, 0.25, 0};
  // The halos' depth is chosen for the kernel, so this must be known before allocating. Damping may still undo it.
  const bool holds = terms.held_mask || std::any_of(problem.sides.begin(), problem.sides.end(),
                                                    [](const Side& side) { return side.value.has_value(); });
  terms.averaging = square && terms.steady && holds && !terms.resistance_field;

  // Fluxes that balance only to sampling error leave a rest, which goes to the source of the nodes that conduct.
  const auto has_flux = [](const Side& side) { return side.flux.constant() != 0.0; };
  const auto has_transfer = [](const Side& side) { return side.transfer.constant() != 0.0; };
  const bool floats = terms.steady && !holds && std::ranges::none_of(problem.sides, has_transfer);
  if (floats && terms.resistance_field && std::ranges::any_of(problem.sides, has_flux)) terms.source_field = true;
  if (!terms.source_field)
    equations.source = storable(problem.source, uniform_source(problem.source) * unit_of(problem), precision);
  return equations;
}

double default_tolerance(Precision precision) { return precision == Precision::f64 ? 1e-6 : 1e-3; }

double tolerance_of(const Problem& problem, Precision precision) {
  if (problem.tolerance || !problem.time) return problem.tolerance.value_or(default_tolerance(precision));
  // The errors of all stages add up, and a flux feels them more than the field does.
  if (!problem.time->step) return problem.time->tolerance.value_or(TimeSpan::default_tolerance) / 500;
  return precision == Precision::f64 ? 1e-7 : 1e-5;
}

bool takes_multigrid(const Problem& problem, Precision precision, bool resumes_sweeps) {
  const bool is_asked = problem.time ? problem.time->scheme == Scheme::implicit : problem.method == Method::multigrid;
  if (is_asked && is_half(precision)) {
    problem.place.refuse(
        fmt::format("{} is for sweeps; give multigrid and implicit steps f32 or f64", name_of(precision)));
  }
  return is_asked || !(problem.time || problem.method || is_half(precision) || resumes_sweeps);
}

std::vector<std::string> varying_fields(const Terms& terms) {
  std::vector<std::string> names;
  for (const auto& [varies, name] : {std::pair{terms.resistance_field, "conductivity"},
                                     {terms.capacity_field, "capacity"},
                                     {terms.source_field, "source"},
                                     {terms.held_mask, "fixed"}}) {
    if (varies) names.emplace_back(name);
  }
  return names;
}

double half_cell_weight(const Grid& grid, int axis) {
  return 2 / (grid.spacing(axis) * grid.spacing(axis) * inner_diagonal(grid));
}

Model::Model(const Communicator& group, const Problem& problem, const EngineSettings& settings)
    : problem(problem),
      unit(unit_of(problem)),
      equations(equations_of(problem, settings.precision)),
      engine(allocate(group, problem, equations, settings)),
      uses_multigrid(settings.multigrid) {
  load_blocks(*this);
  if (problem.changes()) changing_ = std::make_unique<ChangingData>(*this);
}

Model::~Model() = default;

double Model::nodes_off_held_walls() const {
  Point points = engine.domain().points;
  for (int side = 0; side < max_sides; ++side) points[side / 2] -= equations.walls[side] == WallKind::held ? 1 : 0;
  return static_cast<double>(Box{{}, points}.cells());
}

double Model::tolerance() const { return tolerance_of(problem, engine.precision()); }

double Model::time_tolerance() const { return problem.time->tolerance.value_or(TimeSpan::default_tolerance); }

ConductingParts& Model::parts() {
  if (!parts_) parts_.emplace(engine).join();
  for (ConductingPart& part : parts_->pieces()) part = {part.node, part.sides};
  return *parts_;
}

void Model::shift_source(double by) {
  if (equations.terms.source_field) {
    add_to(engine, Quantity::source, by);
  } else {
    equations.source += by;
  }
}

void Model::shift_field(double by) { add_to(engine, Quantity::field, by); }

void Model::set_time(double now) {
  time = now;
  if (changing_) changing_->set_time(now);
}

bool Model::transfer_changes() const {
  return std::ranges::any_of(problem.sides, [](const Side& side) { return side.transfer.changes(); });
}

void Model::start_jacobi(double damping, double norm_scale) {
  Terms& terms = equations.terms;
  equations.scale = damping;
  equations.norm_scale = norm_scale;
  terms.scaled_norm = norm_scale != 1;
  terms.averaging = terms.averaging && damping == 1;
  // Adding -0 changes no value, not even the sign of a zero, so an average without a source is a plain product.
  if (terms.averaging && equations.source == 0) equations.source = -0.0;
  engine.start(equations);
}

void Model::start_stepping(double time_step) {
  equations.scale =
      storable(problem.capacity, time_step / (unit * uniform_property(problem.capacity)), engine.precision());
  engine.start(equations);
}

}  // namespace exastep
