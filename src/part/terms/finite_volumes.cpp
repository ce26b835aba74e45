#include "part/terms/finite_volumes.hpp"

#include <fmt/format.h>

#include "stencil/lowering/operators.hpp"

namespace exastep::part {
namespace {

using enum Operation;

Index outward(int side) { return side % 2 == 0 ? -1 : 1; }

/// Van Albada's mean of two differences, which is 0 at an extreme. It is smooth enough for Newton's method elsewhere.
Value limited_difference(Medium& medium, Value behind, Value ahead) {
  const Value is_steeper = size_of(behind) < size_of(ahead);
  const Value large = if_else(is_steeper, ahead, behind);
  const Value small = if_else(is_steeper, behind, ahead);
  // By their ratio, nothing overflows or vanishes.
  const Value ratio = only_if(large, small / large);
  const Value agrees = is_positive(ratio);
  const Value spread = 1 / (1 + ratio * ratio);
  const Value share = ratio * (1 + ratio) * spread;
  const Value slope = (1 + ratio * (2 - ratio)) * spread * spread;
  const Value mean = only_if(agrees, share * large);
  medium.derivatives[mean.id] = {{only_if(agrees, slope), small}, {only_if(agrees, share - ratio * slope), large}};
  return mean;
}

/// How much of the central value a face can have without making a new extreme: all up to a cell Peclet number of 2.
Value central_share(Value conductance, Value carrying) {
  return if_else(carrying <= conductance, conductance.graph->constant(1), conductance / carrying);
}

}  // namespace

FiniteVolumes::FiniteVolumes(Medium& medium, Value rise) : medium_(medium), rise_(rise) {
  for (int axis = 0; axis < grid_.domain.dims; ++axis) {
    conducts_ = or_else(medium.conducts(axis), conducts_);
    moves_ = or_else(apply(not_equal, medium.velocity(axis), 0), moves_);
  }
  is_body = or_else(conducts_, moves_);
  measure_grid();
  add_holders();
  require_properties();
  source = volume * (medium.property(&Properties::source, rise) -
                     medium.property(&Properties::absorption) * (medium.base + rise));
  gain = source;
  exposed = swept = carried = divergence = outflow = zero_;
  surface_nodes_.assign(problem_.surfaces.size(), zero_);
  contact_nodes_.assign(problem_.contacts.size(), zero_);
  for (int axis = 0; axis < grid_.domain.dims; ++axis) add_axis(axis);
  divergence = divergence * (medium.base + rise);
  for (std::size_t i = 0; i < surface_nodes_.size(); ++i) {
    medium.needs.push_back({surface_nodes_[i], problem_.surfaces[i].place,
                            "this has no face between a node that conducts and one of conductivity 0",
                            "give the space around the part conductivity 0, widen where, or remove this"});
  }
  for (std::size_t i = 0; i < contact_nodes_.size(); ++i)
    medium.needs.push_back({contact_nodes_[i], problem_.contacts[i].resistance.place(),
                            "the two materials share no face", "check their regions, or remove this contact"});
}

Value FiniteVolumes::is_on(int side) const {
  if (!grid_.domain.is_boundary(side)) return zero_;
  return has_links(side / 2) ? stencil::on_side(medium_.graph, side) : medium_.constant(1);
}

void FiniteVolumes::measure_grid() {
  volume = per_volume = medium_.constant(1);
  for (int axis = 0; axis < grid_.domain.dims; ++axis) {
    const Index count = grid_.domain.points[axis];
    const auto along = [&](const std::function<double(Index)>& of) {
      auto values = std::make_shared<std::vector<double>>(count);
      for (Index at = 0; at < count; ++at) (*values)[at] = of(at);
      if (std::ranges::count(*values, values->front()) == count) return medium_.data.number(values->front());
      const auto sample = [values, axis](const Box& box) {
        Patch patch(box);
        for_each_node(box, [&](const Point& at) { patch[at] = (*values)[at[axis]]; });
        return patch;
      };
      return medium_.data.sampled(sample, 1U << axis);
    };
    const double mean = grid_.mean_measure(axis);
    const bool is_plain = grid_.cells && !grid_.graded[axis] && (axis > 0 || grid_.geometry == Geometry::cartesian);
    sizes_[axis] = {is_plain ? medium_.constant(1) : along([&](Index at) { return grid_.measure(axis, at) / mean; }),
                    along([&](Index at) { return grid_.half_width(axis, at); }),
                    {along([&](Index at) { return grid_.area_factor(axis, at) / mean; }),
                     along([&](Index at) { return grid_.area_factor(axis, at + 1) / mean; })}};
    volume = volume * sizes_[axis].measure;
    per_volume = per_volume * (1 / sizes_[axis].measure);
  }
  for (int side = 0; side < 2 * grid_.domain.dims; ++side) {
    Value area = sizes_[side / 2].area[side % 2];
    for (int other = 0; other < grid_.domain.dims; ++other)
      area = other == side / 2 ? area : area * sizes_[other].measure;
    faces.push_back({area, zero_, zero_, zero_});
  }
}

void FiniteVolumes::require_properties() {
  is_sound = medium_.constant(1);
  for (int which = 0; which < std::ssize(medium_.properties); ++which) {
    const Properties& own = medium_.properties[which];
    const Value where = medium_.is_of(which);
    for (int axis = 0; axis < (own.orthotropic.empty() ? 1 : grid_.domain.dims); ++axis) {
      const Field& conductivity = own.conductivity_along(axis);
      medium_.require(conductivity, Sign::not_negative, where, rise_);
      if (const Curve* curve = medium_.pieces_of(conductivity))
        medium_.require_within(*curve, conductivity, where, rise_);
      if (conductivity.law() != nullptr && !conductivity.law()->formula.empty())
        is_sound = unless(and_also(where, medium_.value_of(conductivity, rise_) < zero_), is_sound);
    }
    medium_.require(own.source, Sign::any, where, rise_);
    medium_.require(own.absorption, Sign::not_negative, where, rise_);
    for (const Field& component : own.velocity) medium_.require(component, Sign::any, where, rise_);
    if (problem_.time || own.initial.is_given()) medium_.require(own.initial, Sign::any, where, rise_);
    if (problem_.time) {
      require_kelvin(medium_, medium_.value_of(own.initial), unless(is_held, and_also(where, is_body)),
                     own.initial.place());
      continue;
    }
    if (!own.velocity.empty()) medium_.require(own.capacity, Sign::positive, where, rise_);
    if (own.source.law() != nullptr) continue;
    const Value piles_up =
        and_also(is_zero(medium_.value_of(own.absorption)), apply(not_equal, medium_.value_of(own.source), 0));
    medium_.forbid(unless(or_else(is_body, is_held), and_also(where, piles_up)), own.source.place(),
                   "the conductivity is 0, so this heat has no way out,", "keep the source within the part");
  }
  medium_.needs.push_back({is_body, problem_.conductivity.is_given() ? problem_.conductivity.place() : problem_.place,
                           "nothing conducts", "give a conductivity above 0"});
}

/// A fixed region wins over a side, and a later one over an earlier one. Sides share a corner.
void FiniteVolumes::add_holders() {
  Value sides = zero_;
  is_held = zero_;
  for (int side = 0; side < max_sides; ++side) {
    if (!grid_.domain.is_boundary(side)) continue;
    const std::optional<Field>& value = problem_.sides[side].value;
    const Value holds = value && !grid_.cells ? is_on(side) : zero_;
    supplies.push_back({side_names[side], zero_, holds, side});
    sides = sides + holds;
    is_held = or_else(holds, is_held);
    if (is_nothing(holds)) continue;
    medium_.require(*value, Sign::any, holds, rise_, side);
    require_kelvin(medium_, medium_.value_of(*value, {}, side), holds, value->place());
  }
  for (Supply& supply : supplies) supply.share = only_if(supply.share, 1 / sides);
  for (const Surface& surface : problem_.surfaces) supplies.push_back({surface.name, zero_, zero_, std::nullopt});
  for (const FixedRegion& region : problem_.fixed) {
    const Value inside = medium_.is_inside(region.where);
    for (Supply& supply : supplies) supply.share = unless(inside, supply.share);
    supplies.push_back({region.name, zero_, inside, std::nullopt});
    is_held = or_else(inside, is_held);
    medium_.require(region.value, Sign::any, inside, rise_);
    require_kelvin(medium_, medium_.value_of(region.value), inside, region.value.place());
    medium_.needs.push_back(
        {inside, region.where.place(), "no node lies in this region", "widen it or refine the grid"});
  }
}

Value FiniteVolumes::held_rise(Value time) {
  Value rise = zero_;
  auto region = problem_.fixed.begin();
  for (std::size_t i = 0; i < supplies.size(); ++i) {
    const auto& [name, inflow, share, side] = supplies[i];
    const bool is_region = i + problem_.fixed.size() >= supplies.size();
    const Field* value = is_region ? &region++->value : nullptr;
    if (side && !is_nothing(share)) value = &*problem_.sides[*side].value;
    if (value != nullptr)
      rise = rise + only_if(share, share * (medium_.value_of(*value, {}, side, time) - medium_.base));
  }
  return rise;
}

Value FiniteVolumes::contact_resistance(int axis) {
  Value found = zero_;
  for (std::size_t i = 0; i < problem_.contacts.size(); ++i) {
    const auto& [between, resistance] = problem_.contacts[i];
    const Value one = medium_.is_of(between[0] + 1);
    const Value other = medium_.is_of(between[1] + 1);
    const Value touches = or_else(and_also(one, other.shifted(axis, 1)), and_also(other, one.shifted(axis, 1)));
    const Value value = medium_.value_of(resistance);
    found = if_else(touches, 0.5 * (value + value.shifted(axis, 1)), found);
    contact_nodes_[i] = or_else(touches, contact_nodes_[i]);
    medium_.require(resistance, Sign::not_negative, or_else(touches, touches.shifted(axis, -1)), rise_);
  }
  return found;
}

FiniteVolumes::Link FiniteVolumes::link_along(int axis) {
  const Value half = sizes_[axis].half;
  const Value gap = half + half.shifted(axis, 1);
  const Value area = faces[2 * axis + 1].area;
  const Value share = grid_.graded[axis] ? half / gap : medium_.constant(0.5);

  const Value contact = contact_resistance(axis);
  if (medium_.is_uniform_along(axis) && is_nothing(contact)) {
    const Value conductivity = medium_.conductivity_towards(axis, 1, rise_, zero_);
    return {area * (1 / gap) * conductivity, share, {half / conductivity.shifted(axis, -1), half / conductivity}};
  }
  const auto towards = [&](Index step) {
    const Value rest = (half / medium_.conductivity(axis, rise_)).shifted(axis, step) +
                       contact.shifted(axis, std::min<Index>(step, 0));
    return half / medium_.conductivity_towards(axis, step, rise_, half / rest);
  };
  const Value below = towards(-1);
  const Value above = towards(1);

  const Value resistance = above + contact + below.shifted(axis, 1);
  Value conductance = area * (1 / resistance);
  if ((resistance.node().depends & stencil::on_state) != 0)
    conductance = only_if(resistance < medium_.constant(HUGE_VAL), conductance);
  return {conductance, share, {below, above}};
}

Exposure FiniteVolumes::add_side(int side) {
  const Side& condition = problem_.sides[side];
  if (!grid_.domain.is_boundary(side) || condition.is_insulated() || (condition.value && !grid_.cells))
    return {zero_, zero_};
  const int axis = side / 2;
  const Exposure found =
      exposure_of(medium_, condition, side, axis, grid_.cells ? sizes_[axis].half : zero_, rise_, is_on(side));
  const Value inflow = faces[side].area * found.inflow;
  std::ranges::find(supplies, side, &Supply::side)->inflow = only_if(is_on(side), inflow);
  exposed = if_else(is_on(side), exposed + inflow, exposed);
  exposed_parts.emplace_back(is_on(side), inflow);
  if (!condition.value && medium_.conducts(axis).node().kind != stencil::Kind::constant) {
    const Field& given = condition.has_flux() ? condition.flux : condition.ambient;
    medium_.needs.push_back({and_also(is_on(side), medium_.conducts(axis)), given.place(),
                             "this side touches only nodes of conductivity 0, so no heat would pass",
                             "let the part reach the side, or make this a [[surface]]"});
  }
  return {inflow, found.step};
}

void FiniteVolumes::add_surfaces(int side) {
  const int axis = side / 2;
  const Value is_bare = unless(is_on(side), unless(conducts_.shifted(axis, outward(side)), conducts_));
  Value is_taken = zero_;
  for (std::size_t i = problem_.surfaces.size(); i-- > 0;) {
    const Surface& surface = problem_.surfaces[i];
    const Value inside = medium_.is_inside(surface.where);
    const Value acts = unless(is_taken, and_also(is_bare, or_else(inside, inside.shifted(axis, outward(side)))));
    is_taken = or_else(acts, is_taken);
    surface_nodes_[i] = or_else(acts, surface_nodes_[i]);
    if (surface.side.is_insulated()) continue;
    const Exposure found = exposure_of(medium_, surface.side, std::nullopt, axis, sizes_[axis].half, rise_, acts);
    const Value inflow = only_if(acts, faces[side].area * found.inflow);
    Value& total = std::ranges::find(supplies, surface.name, &Supply::name)->inflow;
    total = total + inflow;
    exposed = exposed + inflow;
    exposed_parts.emplace_back(medium_.constant(1), inflow);
    faces[side].inflow = faces[side].inflow + inflow;
    faces[side].step = if_else(acts, found.step, faces[side].step);
  }
}

void FiniteVolumes::add_axis(int axis) {
  const Link link = has_links(axis) ? link_along(axis) : Link{zero_, medium_.constant(0.5), {zero_, zero_}};
  const Value downward = has_links(axis) ? link.conductance * (rise_.shifted(axis, 1) - rise_) : zero_;
  const std::array ends{add_side(2 * axis), add_side(2 * axis + 1)};
  for (const int side : {2 * axis, 2 * axis + 1}) {
    const bool is_low = side % 2 == 0;
    Face& face = faces[side];
    const Value inner = is_low ? -downward.shifted(axis, -1) : downward;
    face.inflow = if_else(is_on(side), ends[side % 2].inflow, inner);
    face.step =
        if_else(is_on(side), ends[side % 2].step, only_if(inner, inner / face.area * link.resistance[side % 2]));
    face.weight = unless(is_on(side), link.conductance.shifted(axis, is_low ? -1 : 0));
    if (has_links(axis)) add_surfaces(side);
    gain = gain + face.inflow;
  }
  if (!is_nothing(medium_.velocity(axis))) add_flow(axis, link, ends);
}

/// A face has the central value as far as that makes no new extreme, and beyond that an upwind one with a limited
/// slope.
void FiniteVolumes::add_flow(int axis, const Link& link, const std::array<Exposure, 2>& ends) {
  const Value density = medium_.property(&Properties::capacity, rise_) * medium_.velocity(axis);
  const Value is_open = has_links(axis) ? and_also(moves_, moves_.shifted(axis, 1)) : zero_;
  const Value at_face = density + link.share * (density.shifted(axis, 1) - density);
  const Value rate = only_if(is_open, faces[2 * axis + 1].area * at_face);
  const Value half = sizes_[axis].half;
  const Value gap = half + half.shifted(axis, 1);
  const Value ahead = rise_.shifted(axis, 1) - rise_;
  const Value gradient = only_if(is_open, ahead * (1 / gap));
  // A point that a side holds has nothing behind it, and its own equation does not count.
  const auto gradient_on = [&](int side) {
    const Value inner = gradient.shifted(axis, side % 2 == 0 ? -1 : 0);
    const Value beside = problem_.sides[side].value ? gradient.shifted(axis, side % 2 == 0 ? 0 : -1) : zero_;
    return if_else(is_on(side), grid_.cells ? static_cast<double>(outward(side)) / half * ends[side % 2].step : beside,
                   inner);
  };
  const Value goes_up = is_positive(rate);
  const Value behind = gap * if_else(goes_up, gradient_on(2 * axis), gradient_on(2 * axis + 1).shifted(axis, 1));
  const Value share = if_else(goes_up, link.share, 1 - link.share);
  const Value central = central_share(link.conductance, size_of(rate) * share);
  // The limited difference is up to 1.21 times the lesser.
  const Value limited = is_nothing(rate) || is_nothing(behind)
                            ? zero_
                            : apply(min, share, 0.8) * limited_difference(medium_, behind, ahead);
  const Value from_upwind = central * share * ahead + (1 - central) * limited;
  const Value from_below = if_else(goes_up, from_upwind, ahead - from_upwind);
  // A little short of all, so that no edge of the matrix lacks one back.
  const Value against = 0.99 * size_of(rate) * central * share;
  const std::array gains{(rate * (from_below - ahead)).shifted(axis, -1), -(rate * from_below)};
  const std::array rates{rate.shifted(axis, -1), -rate};

  for (const int side : {2 * axis, 2 * axis + 1}) {
    const int end = side % 2;
    const Index toward = end == 0 ? -1 : 0;
    const Value inner = if_else(is_open, at_face, density).shifted(axis, -1 - toward);
    const Value on_side = grid_.cells && has_links(axis) ? density + (density - inner) : density;
    const Value entering = static_cast<double>(-outward(side)) * faces[side].area * on_side;
    const Value conductance = faces[side].area * medium_.conductivity(axis, rise_) / half;
    const Value step = central_share(conductance, -entering) * ends[end].step;
    const Value brought = entering * (medium_.base + rise_ + step);
    const Value net_rate = if_else(is_on(side), entering, rates[end]);
    gain = gain + if_else(is_on(side), entering * step, gains[end]);
    swept = swept + only_if(is_on(side), entering * step);
    carried = carried + only_if(is_on(side), brought);
    carried_parts.emplace_back(is_on(side), brought);
    divergence = divergence - net_rate;
    outflow = outflow + apply(max, -net_rate, 0);
    faces[side].weight =
        unless(is_on(side), faces[side].weight + apply(max, rates[end], 0) - against.shifted(axis, toward));
  }
}

}  // namespace exastep::part
