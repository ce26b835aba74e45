#include "model/load.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/phase.hpp"
#include "model/robin_sampler.hpp"

namespace exastep {
namespace {

/// An array of the equations, and how it comes from the user's field.
struct Coefficient {
  Quantity quantity;
  const Field& field;
  Sign sign;
  Scaling scaling;
};

std::vector<Coefficient> coefficients_in(const Model& model) {
  const Terms& terms = model.equations.terms;
  const Problem& problem = model.problem;
  std::vector<Coefficient> all;
  if (terms.resistance_field)
    all.push_back({Quantity::resistance, problem.conductivity, Sign::not_negative, {2, true}});
  if (terms.source_field) all.push_back({Quantity::source, problem.source, Sign::any, {model.unit, false}});
  if (terms.capacity_field) all.push_back({Quantity::inverse_capacity, problem.capacity, Sign::positive, {1, true}});
  return all;
}

class BlockLoader {
 public:
  BlockLoader(Model& model, Block& block, std::vector<Index>& region_nodes)
      : model_(model), problem_(model.problem), grid_(problem_.grid), block_(block), region_nodes_(region_nodes) {}

  void load() {
    for (const Image& image : grid_.domain.images(block_.layout().box)) {
      shift_ = image.shift();
      const std::vector<Coefficient> pending = load_on_gpu(image.original);
      const bool has_initial = load_whole_initial(image.original);
      for (const Box& box : patch_boxes(image.original)) {
        if (model_.engine.wants_stop()) return;
        for (const Coefficient& coefficient : pending) load_coefficient(coefficient, box);
        const bool is_loaded = has_initial && !has_fixed_nodes(box);
        if (!is_loaded) load_field(box);
        for (int side = 0; side < max_sides; ++side) {
          const Box nodes = grid_.domain.on_side(box, side);
          load_wall(side, nodes);
          if (is_loaded && model_.equations.walls[side] == WallKind::held && !nodes.empty()) load_field(nodes);
        }
        if (!problem_.taps.empty()) load_beyond_walls(box);
      }
    }
  }

 private:
  [[nodiscard]] Point stored(const Point& at) const {
    return {at[0] + shift_[0], at[1] + shift_[1], at[2] + shift_[2]};
  }

  [[nodiscard]] double storable(const Field& field, double value) const {
    return exastep::storable(field, value, model_.engine.precision());
  }

  void write(Quantity quantity, Patch patch) {
    patch.move_to(shifted(patch.box(), shift_));
    block_.write(quantity, patch);
  }

  /// Refuses values that the precision cannot hold, and notes the properties' ranges.
  void accept(const Coefficient& coefficient, const ValueRange& range) {
    const auto& [quantity, field, sign, scaling] = coefficient;
    for (const double value : {scaling.inverts ? range.least_positive : range.least, range.greatest}) {
      // Both a property and its reciprocal must fit, with room to sum a few.
      constexpr double room = 1024;
      const double scaled = scaling.factor * value;
      if (!scaling.inverts) static_cast<void>(storable(field, scaled));
      if (scaling.inverts && range.greatest > 0)
        static_cast<void>(storable(field, room * std::max(scaled, 1 / scaled)));
    }
    if (quantity == Quantity::inverse_capacity) {
      model_.least_capacity = std::min(model_.least_capacity, range.least);
      model_.greatest_capacity = std::max(model_.greatest_capacity, range.greatest);
    }
    if (quantity != Quantity::resistance) return;
    if (range.least == 0) model_.has_insulators = true;
    if (range.greatest > 0) model_.least_conductivity = std::min(model_.least_conductivity, range.least_positive);
    model_.greatest_conductivity = std::max(model_.greatest_conductivity, range.greatest);
  }

  void load_coefficient(const Coefficient& coefficient, const Box& box) {
    const auto& [quantity, field, sign, scaling] = coefficient;
    Patch patch = sample_checked(grid_, field, box, sign);
    ValueRange range;
    for (double& value : patch.values) {
      range.merge({value, value > 0 ? value : largest_double, value});
      value *= scaling.factor;
      if (scaling.inverts) value = value == 0 ? HUGE_VAL : 1 / value;
    }
    accept(coefficient, range);
    write(quantity, std::move(patch));
  }

  /// Nothing unless the field is an array on the block's GPU, all of whose values are finite.
  std::optional<ValueRange> convert_on_gpu(Quantity quantity, const Field& field, const Box& nodes, Scaling scaling) {
    if (field.on_gpu() == nullptr || !block_.reaches(field.on_gpu()->view)) return std::nullopt;
    const ValueRange range = block_.load(quantity, *field.on_gpu(), nodes, shift_, scaling);
    return range.is_sound ? std::optional(range) : std::nullopt;
  }

  /// Returns the coefficients that are left to the host. That includes any with a bad value, whose place it can name.
  std::vector<Coefficient> load_on_gpu(const Box& nodes) {
    std::vector<Coefficient> pending;
    for (const Coefficient& coefficient : coefficients_in(model_)) {
      const auto range = convert_on_gpu(coefficient.quantity, coefficient.field, nodes, coefficient.scaling);
      if (range && obeys(range->least, coefficient.sign)) {
        accept(coefficient, *range);
      } else {
        pending.push_back(coefficient);
      }
    }
    return pending;
  }

  /// Returns whether that could be done without sampling it.
  bool load_whole_initial(const Box& nodes) {
    const auto fits = [&](double value) { return fits_field(value, model_.engine.stored_precision()); };
    if (const std::optional<double>& value = problem_.initial.constant(); value && fits(*value)) {
      // The arrays start as +0.
      if (*value != 0 || std::signbit(*value)) block_.fill(Quantity::field, shifted(nodes, shift_), *value);
      return true;
    }
    const auto range = convert_on_gpu(Quantity::field, problem_.initial, nodes, {});
    return range && fits(range->least) && fits(range->greatest);
  }

  [[nodiscard]] bool has_fixed_nodes(const Box& box) const {
    return std::ranges::any_of(problem_.fixed, [&](const FixedRegion& region) {
      return std::ranges::any_of(region.where.sample(box).values, [](double inside) { return inside != 0; });
    });
  }

  void load_wall(int side, const Box& nodes) {
    if (model_.equations.walls[side] != WallKind::fed || nodes.empty()) return;
    WallFeed(model_, side, nodes, shift_).write(0, block_.wall(side));
  }

  /// A fixed region wins over a side, and two sides give their shared nodes the mean. A field is checked only where
  /// it is used, so that log(r) may be the value of a ring.
  void load_field(const Box& box) {
    Patch field = problem_.initial.sample(box);
    const auto checked = [&](const Field& from, double value, const Point& at) {
      return checked_level(grid_, from, value, model_.engine.stored_precision(), at);
    };

    std::vector<std::uint8_t> sides_met(field.values.size());
    for (int side = 0; side < max_sides; ++side) {
      const std::optional<Field>& value = problem_.sides[side].value;
      const Box nodes = grid_.domain.on_side(box, side);
      if (model_.equations.walls[side] != WallKind::held || nodes.empty()) continue;
      const Patch values = value->sample(nodes);
      for_each_node(nodes, [&](const Point& at) {
        const int before = sides_met[field.layout.index(at)]++;
        field[at] = mean_with(checked(*value, values[at], at), field[at], before);
      });
    }

    std::optional<std::size_t> sampled;
    Patch values;
    for_each_fixed(problem_, box, [&](std::size_t region, const Point& at) {
      const Field& value = problem_.fixed[region].value;
      if (std::exchange(sampled, region) != region) values = value.sample(box);
      field[at] = checked(value, values[at], at);
      block_.fix(stored(at));
      ++region_nodes_[region];
    });

    const auto fits = [&](double value) { return fits_field(value, model_.engine.stored_precision()); };
    if (!std::all_of(field.values.begin(), field.values.end(), fits)) {
      for_each_node(box, [&](const Point& at) { checked(problem_.initial, field[at], at); });
    }
    write(Quantity::field, std::move(field));
  }

  /// What a user's stencil reads beyond the sides that have a value: that of the nearest place on the side, and beyond
  /// several sides their mean.
  void load_beyond_walls(const Box& inside) {
    const Box stored_nodes = shifted(block_.layout().box, {-shift_[0], -shift_[1], -shift_[2]});
    Box around = inside;
    std::array<Patch, max_sides> values;
    for (int side = 0; side < max_sides; ++side) {
      const Box nodes = grid_.domain.on_side(inside, side);
      if (!problem_.sides[side].value || nodes.empty()) continue;
      values[side] = problem_.sides[side].value->sample(nodes);
      (side % 2 == 0 ? around.lo : around.hi)[side / 2] = (side % 2 == 0 ? stored_nodes.lo : stored_nodes.hi)[side / 2];
    }
    for (const Box& beyond : subtract(around, inside)) {
      Patch patch(beyond);
      for_each_node(beyond, [&](const Point& at) {
        Point nearest{};
        for (int axis = 0; axis < 3; ++axis) nearest[axis] = std::clamp(at[axis], inside.lo[axis], inside.hi[axis] - 1);
        int before = 0;
        for (int axis = 0; axis < 3; ++axis) {
          if (at[axis] == nearest[axis]) continue;
          const int side = 2 * axis + (at[axis] > nearest[axis] ? 1 : 0);
          const double value = checked_level(grid_, *problem_.sides[side].value, values[side][nearest],
                                             model_.engine.stored_precision(), nearest);
          patch[at] = mean_with(value, patch[at], before++);
        }
      });
      write(Quantity::field, std::move(patch));
    }
  }

  Model& model_;
  const Problem& problem_;
  const Grid& grid_;
  Block& block_;
  std::vector<Index>& region_nodes_;
  Point shift_{};  ///< From the nodes being sampled to their image in the block.
};

}  // namespace

Patch source_terms(const Model& model, const Box& box, double time) {
  const Field& source = model.problem.source;
  Patch patch = sample_checked(model.problem.grid, source, box, Sign::any, time);
  for (double& value : patch.values) value = storable(source, value * model.unit, model.engine.precision());
  return patch;
}

void for_each_fixed(const Problem& problem, const Box& box,
                    const std::function<void(std::size_t, const Point&)>& visit) {
  for (std::size_t region = 0; region < problem.fixed.size(); ++region) {
    const Patch inside = sample_checked(problem.grid, problem.fixed[region].where, box, Sign::any);
    for_each_node(box, [&](const Point& at) {
      if (inside[at] != 0) visit(region, at);
    });
  }
}

void load_blocks(Model& model) {
  const Phase phase("load");
  const std::vector<FixedRegion>& regions = model.problem.fixed;
  std::vector<Index> region_nodes(regions.size());
  if (model.equations.terms.capacity_field)
    std::tie(model.least_capacity, model.greatest_capacity) = std::pair(HUGE_VAL, 0);
  model.engine.group().agree([&] {
    uniform_property(model.problem.capacity);
    for (Block& block : model.engine.blocks()) BlockLoader(model, block, region_nodes).load();
  });
  model.engine.stop_if_wanted();
  model.has_insulators = model.engine.group().any(model.has_insulators);
  model.least_conductivity = model.engine.group().reduced(model.least_conductivity, Reduce::min);
  model.greatest_conductivity = model.engine.group().reduced(model.greatest_conductivity, Reduce::max);
  model.least_capacity = model.engine.group().reduced(model.least_capacity, Reduce::min);
  model.greatest_capacity = model.engine.group().reduced(model.greatest_capacity, Reduce::max);
  model.engine.group().reduce_all(region_nodes, Reduce::sum);
  for (std::size_t region = 0; region < regions.size(); ++region) {
    if (region_nodes[region] > 0) continue;
    regions[region].where.place().refuse(
        fmt::format("no node lies in the region '{}'; widen it or refine the grid", regions[region].name));
  }
}

}  // namespace exastep
