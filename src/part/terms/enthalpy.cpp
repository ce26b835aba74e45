#include "part/terms/enthalpy.hpp"

namespace exastep::part {
namespace {

using enum Operation;

Curve capacity_curve(const Medium& medium, const Field& capacity) {
  const Law& law = *capacity.law();
  if (law.formula.empty()) {
    for (const double value : law.table.values) uniform_value(Field(value, capacity.place()), Sign::positive);
    return law.table;
  }
  if (law.formula.back().variables != 0)
    capacity.place().refuse("a capacity that follows u cannot also name a coordinate; give each law a [[material]]");
  return medium.tabulated_law(capacity, std::max(1e-7, medium.problem.time->wanted_tolerance() / 200));
}

}  // namespace

Enthalpy::Enthalpy(Medium& medium) : medium_(medium) {
  for (const Properties& own : medium.properties) {
    const Law* law = own.capacity.law();
    if (law != nullptr && !is_steady_ && !curves_.contains(law)) curves_[law] = capacity_curve(medium, own.capacity);
  }
}

const Curve* Enthalpy::curve_of(const Properties& own) const {
  return own.capacity.law() == nullptr ? nullptr : &curves_.at(own.capacity.law());
}

Value Enthalpy::heat_of(const Properties& own, Value rise) {
  if (curve_of(own) == nullptr) return medium_.value_of(own.capacity) * rise;
  const Integral table(*curve_of(own), medium_.base_value);
  const std::vector<Value> piece = piece_at(medium_.data, table.points, table.pieces, rise);
  const Value beyond = rise - piece[0];
  return piece[3] + beyond * (piece[1] + 0.5 * piece[2] * beyond);
}

Value Enthalpy::rise_of(const Properties& own, Value heat) {
  if (curve_of(own) == nullptr) return 1 / medium_.value_of(own.capacity) * heat;
  const Integral table(*curve_of(own), medium_.base_value);
  // Each neighbour of a node takes this, so the table holds the quotients.
  Columns columns = table.pieces;
  for (std::size_t i = 0; i < columns[1].size(); ++i)
    std::tie(columns[1][i], columns[2][i]) = std::pair(2 / columns[1][i], columns[2][i] / columns[1][i]);
  const std::vector<Value> piece = piece_at(medium_.data, table.integrals, columns, heat);
  const Value twice_plain = (heat - piece[3]) * piece[1];
  // A GPU takes a slow path to divide 0, which is the heat of all that is still cold.
  return piece[0] + twice_plain * (1 / (1 + apply(sqrt, apply(max, 1 + piece[2] * twice_plain, 0))));
}

Enthalpy::Range Enthalpy::range_of(const Properties& own) {
  const Value solidus = medium_.data.number(own.melting->solidus - medium_.base_value);
  const Value liquidus = medium_.data.number(own.melting->liquidus - medium_.base_value);
  const Value latent_heat = medium_.value_of(own.latent_heat);
  return {heat_of(own, solidus), heat_of(own, liquidus) + latent_heat, solidus, liquidus, latent_heat};
}

Value Enthalpy::where_melting(Value otherwise, const std::function<Value(const Properties&, const Range&)>& of) {
  if (is_steady_) return otherwise;
  return medium_.by_material([&](const Properties& own) { return own.melts() ? of(own, range_of(own)) : otherwise; });
}

Value Enthalpy::rise_of(Value state) {
  if (is_steady_) return state;
  const bool is_plain = std::ranges::none_of(
      medium_.properties, [&](const Properties& own) { return own.melts() || curve_of(own) != nullptr; });
  if (is_plain) return 1 / medium_.property(&Properties::capacity) * state;
  return medium_.by_material([&](const Properties& own) {
    if (!own.melts()) return rise_of(own, state);
    const Range range = range_of(own);
    const Value is_liquid = range.liquid < state;
    const Value outside = rise_of(own, if_else(is_liquid, state - range.latent_heat, state));
    const Value within =
        range.solidus + (range.liquidus - range.solidus) / (range.liquid - range.solid) * (state - range.solid);
    return if_else(unless(is_liquid, range.solid < state),
                   own.melting->solidus < own.melting->liquidus ? within : range.solidus, outside);
  });
}

Value Enthalpy::melted(Value state) {
  return where_melting(medium_.constant(0), [&](const Properties& /*own*/, const Range& range) {
    return only_if(range.solid < state, apply(min, (state - range.solid) / (range.liquid - range.solid), 1));
  });
}

Value Enthalpy::is_mushy(Value state) {
  return where_melting(medium_.constant(0), [&](const Properties& /*own*/, const Range& range) {
    return only_if(range.solid < state, state <= range.liquid);
  });
}

Value Enthalpy::state_of(Value rise, Value melted) {
  if (is_steady_) return rise;
  const Value heat = medium_.by_material([&](const Properties& own) { return heat_of(own, rise); });
  return where_melting(heat, [&](const Properties& own, const Range& range) {
    Value share = (rise - range.solidus) / (range.liquidus - range.solidus);
    Value rounding = medium_.constant(0);
    if (own.melting->solidus == own.melting->liquidus) {
      // A value that was stored as the melting point is still that.
      share = melted;
      rounding = medium_.data.number(2 * epsilon_of(medium_.precision) *
                                     std::max(std::abs(own.melting->solidus), std::abs(medium_.base_value)));
    }
    const Value within = range.solid + share * (range.liquid - range.solid);
    return if_else(range.liquidus + rounding < rise, heat + range.latent_heat,
                   if_else(rise < range.solidus - rounding, heat, within));
  });
}

Value Enthalpy::capacity(Value rise) {
  if (is_steady_) return medium_.constant(1);
  return medium_.by_material([&](const Properties& own) {
    return curve_of(own) == nullptr ? medium_.value_of(own.capacity)
                                    : curve_at(medium_.data, *curve_of(own), medium_.base_value, rise);
  });
}

Value Enthalpy::apparent_capacity(Value state, Value rise) {
  constexpr double most_ratio = 1e9;
  const Value sensible = capacity(rise);
  return where_melting(sensible, [&](const Properties& /*own*/, const Range& range) {
    const Value within = (range.liquid - range.solid) / (range.liquidus - range.solidus);
    return if_else(only_if(range.solid < state, state <= range.liquid), apply(min, within, most_ratio * sensible),
                   sensible);
  });
}

Value Enthalpy::limited(Value state, Value wanted) {
  return where_melting(wanted, [&](const Properties& /*own*/, const Range& range) {
    const Value margin = 4 * epsilon_of(medium_.precision) * (size_of(range.solid) + size_of(range.liquid));
    const Value from_within = apply(min, apply(max, wanted, range.solid - margin), range.liquid + margin);
    return if_else(range.liquid < state, apply(max, wanted, range.solid + margin),
                   if_else(range.solid < state, from_within, apply(min, wanted, range.liquid)));
  });
}

void Enthalpy::require(Value rise) {
  for (int which = 0; which < std::ssize(medium_.properties) && !is_steady_; ++which) {
    const Properties& own = medium_.properties[which];
    if (own.melts()) medium_.require(own.latent_heat, Sign::not_negative, medium_.is_of(which), rise);
    if (curve_of(own) != nullptr) {
      medium_.require_within(*curve_of(own), own.capacity, medium_.is_of(which), rise);
    } else {
      medium_.require(own.capacity, Sign::positive, medium_.is_of(which), rise);
    }
  }
}

}  // namespace exastep::part
