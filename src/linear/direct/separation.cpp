#include "linear/direct/separation.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "backend/direct/elimination_steps.hpp"

namespace exastep::direct {
namespace {

constexpr const char* not_layered =
    "this varies along more than one axis, or along another than the other coefficients";

bool is_flat(const std::vector<double>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

}  // namespace

Separation::Separation(const Model& model) : model_(&model), nodes_(model.field.domain().box()) {
  const Problem& problem = model.problem;
  if (model.has_insulators()) obstacle_ = {problem.conductivity.place(), "this is 0 at some nodes"};
  if (problem.conductivity.is_on_faces()) obstacle_ = {problem.conductivity.place(), "this is given on faces"};
  if (!problem.fixed.empty()) obstacle_ = {problem.fixed.front().where.place(), "this region is fixed"};
  model.field.group().agree([&] {
    for (const CoefficientRule& rule : coefficient_rules) {
      if (!obstacle_ && rule.which != Coefficient::source) find_layers(rule);
    }
  });
  if (!obstacle_) check_sides();
  if (obstacle_) return;
  for (int side = 0; side < max_sides; ++side) {
    if (model.equation.boundaries[side] != BoundaryKind::dirichlet) continue;
    side % 2 == 0 ? ++nodes_.lo[side / 2] : --nodes_.hi[side / 2];
  }
  choose_order();
}

void Separation::find_layers(const CoefficientRule& rule) {
  const Field& field = model_->problem.*rule.field;
  const ValueRange& range = model_->ranges[rule.which];
  std::vector<double>& profile = profiles_[rule.which];
  // A uniform capacity is part of the mass, and its range is 1.
  profile = {rule.which == Coefficient::capacity ? range.least : field.constant().value_or(range.least)};
  if (range.least == range.greatest) return;
  const Domain& domain = model_->field.domain();
  if (field.is_placed()) {
    obstacle_ = {field.place(), "this is an array that may change"};
    return;
  }
  for (int axis = 0; axis < domain.dims; ++axis) {
    profile = field.sample(box_at({}).with(axis, 0, domain.points[axis])).values;
    if (is_flat(profile)) continue;
    const auto [least, greatest] = std::ranges::minmax(profile);
    if (layered_axis_.value_or(axis) != axis || least != range.least || greatest != range.greatest) break;
    layered_axis_ = axis;
    if (!field.lone_axis()) unchecked_.push_back(rule);
    return;
  }
  obstacle_ = {field.place(), not_layered};
}

void Separation::check_arrays() {
  const Communicator& group = model_->field.group();
  for (const CoefficientRule& rule : std::exchange(unchecked_, {})) {
    const Field& field = model_->problem.*rule.field;
    const auto is_layered = [&](const Box& box) {
      const Patch patch = field.sample(box);
      const std::vector<double>& profile = profiles_[rule.which];
      bool agrees = true;
      for_each_node(box, [&](const Point& at) { agrees &= patch[at] == profile[at[*layered_axis_]]; });
      return agrees;
    };
    bool agrees = true;
    group.agree([&] {
      for (const BlockOperator& op : model_->operators)
        agrees = agrees && std::ranges::all_of(slab_boxes(op.owned()), is_layered);
    });
    if (group.any(!agrees)) obstacle_ = {field.place(), not_layered};
  }
}

void Separation::check_sides() {
  for (int side = 0; side < max_sides && !obstacle_; ++side) {
    const Field& transfer = model_->problem.sides[side].transfer;
    if (transfer.constant() == 0.0) continue;
    if (!transfer.is_uniform()) {
      obstacle_ = {transfer.place(), "this is not one number for the whole side"};
    } else if (profiles_[Coefficient::conductivity].size() > 1 && !varies_along(side / 2)) {
      obstacle_ = {transfer.place(), "this side cuts through the conductivity's layers"};
    }
  }
}

/// With no layers, the lines spare the dearest transform. Along any but the last axis they cost two transposes.
void Separation::choose_order() {
  const int last = model_->field.domain().dims - 1;
  const auto spared = [&](int axis) {
    return static_cast<double>(modal_axis(axis).shape().depth()) * (axis == last ? 1.5 : 1);
  };
  int along = layered_axis_.value_or(last);
  for (int axis = 0; axis < last && !layered_axis_; ++axis) along = spared(axis) > spared(along) ? axis : along;
  order_ = {along == 0 ? 1 : 0, along == 2 ? 1 : 2, along};
}

Separation Separation::opened() const {
  Separation open = *this;
  open.is_open_ = true;
  open.nodes_ = model_->field.domain().box();
  // A short axis has many more modes than nodes, so it had better come late. An element of an array or of a matrix
  // takes about as long as this many multiplications.
  constexpr double element = 200;
  const auto work_of = [&](const std::array<int, 3>& order) {
    double elements = model_->field.domain().nodes();
    double work = 0;
    for (const int axis : {order[0], order[1]}) {
      const MatrixShape shape = open.modal_axis(axis).shape();
      const auto depth = static_cast<double>(shape.depth());
      elements *= static_cast<double>(shape.outputs) / static_cast<double>(shape.inputs);
      work += elements * (depth + element) + element * static_cast<double>(shape.outputs) * depth;
    }
    return work;
  };
  const bool is_plane = model_->field.domain().dims == 2;
  std::array order{0, 1, 2};
  do {
    if ((!is_plane || order[1] == 2) && work_of(order) < work_of(open.order_)) open.order_ = order;
  } while (std::ranges::next_permutation(order).found);
  return open;
}

Ends Separation::ends(int axis) const {
  const Domain& domain = model_->field.domain();
  if (is_open_ && axis < domain.dims) return Ends::open;
  return domain.periodic[axis] ? Ends::periodic : Ends::closed;
}

double Separation::value_at(Coefficient which, Index position) const {
  const std::vector<double>& profile = profiles_[which];
  return profile[profile.size() == 1 ? 0 : position];
}

double Separation::weight_of(int axis) const { return model_->unit / std::pow(model_->problem.grid.spacing(axis), 2); }

double Separation::sink_of(int side) const {
  const Grid& grid = model_->problem.grid;
  const Side& given = model_->problem.sides[side];
  if (is_open_ || !grid.domain.is_boundary(side)) return 0;
  const int axis = side / 2;
  const Index position = grid.domain.boundary_position(side);
  const double conductivity = value_at(Coefficient::conductivity, varies_along(axis) ? position : 0);
  if (model_->equation.boundaries[side] == BoundaryKind::dirichlet) {
    const Index inner = varies_along(axis) ? position + (side % 2 == 0 ? 1 : -1) : 0;
    return 2 / (1 + value_at(Coefficient::conductivity, inner) / conductivity);
  }
  if (given.value) return 2;
  const double transfer = given.transfer.sample(box_at({}), model_->time).values[0] * grid.spacing(axis) / conductivity;
  return grid.cells ? 1 / (1 / transfer + 0.5) : transfer;
}

ModalAxis Separation::modal_axis(int axis) const {
  const Grid& grid = model_->problem.grid;
  ModalAxis found{ends(axis), {nodes_.extent(axis), {sink_of(2 * axis), sink_of(2 * axis + 1)}}};
  if (found.ends == Ends::closed && found.chain.nodes > 0) {
    const double high = found.chain.nodes == 1 ? 1 : grid.share(axis, nodes_.hi[axis] - 1);
    found.chain.shares = {grid.share(axis, nodes_.lo[axis]), high};
  }
  if (found.ends != Ends::open) return found;
  // The waves that are left out are this share of the field. In a plane, each decade of them counts until absorption
  // ends that.
  constexpr double left_out = 1e-13;
  double reach = *std::max_element(grid.size.begin(), grid.size.begin() + grid.domain.dims);
  if (const double absorption = value_at(Coefficient::absorption, 0); grid.domain.dims == 2 && absorption > 0)
    reach = std::max(reach, std::sqrt(value_at(Coefficient::conductivity, 0)) / std::sqrt(absorption));
  found.least_wave = left_out * grid.spacing(axis) / reach;
  return found;
}

std::vector<Mode> Separation::scaled_modes(int axis, std::vector<Mode> modes) const {
  for (Mode& mode : modes) mode.eigenvalue *= weight_of(axis);
  const Grid& grid = model_->problem.grid;
  if (ends(axis) != Ends::open || grid.domain.dims == 3 || value_at(Coefficient::absorption, 0) > 0) return modes;
  // A plane's Green's function has any constant. The longest wave is one, and is weighted for -log(r) / (2 pi) far
  // away.
  const auto response = [&](const Mode& mode) {
    return 1 / (mode.eigenvalue + 2 * endless_sink(mode.eigenvalue, weight_of(order_[2])));
  };
  const double at_source = std::numbers::egamma + std::log(4 / std::hypot(grid.spacing(0), grid.spacing(1)));
  double missing = at_source / (2 * std::numbers::pi) * grid.spacing(0) * grid.spacing(1) / model_->unit;
  for (const Mode& mode : std::span(modes).first(modes.size() / 2)) missing -= mode.weight * response(mode);
  modes.front().weight += missing / response(modes.front());
  return modes;
}

std::vector<Layer> Separation::layers() const {
  const int axis = order_[2];
  const Grid& grid = model_->problem.grid;
  std::vector<Layer> found;
  for (Index at = nodes_.lo[axis]; at < nodes_.hi[axis]; ++at) {
    const double share = is_open_ ? 1 : grid.share(axis, at);
    const double own = value_at(Coefficient::conductivity, at);
    const double next = value_at(Coefficient::conductivity, (at + 1) % grid.domain.points[axis]);
    const double sides =
        (at == nodes_.lo[axis] ? sink_of(2 * axis) : 0) + (at + 1 == nodes_.hi[axis] ? sink_of(2 * axis + 1) : 0);
    found.push_back({weight_of(axis) * 2 / (1 / own + 1 / next), share * own,
                     share * value_at(Coefficient::absorption, at) * model_->unit + sides * weight_of(axis) * own,
                     share * value_at(Coefficient::capacity, at)});
  }
  return found;
}

}  // namespace exastep::direct
