#include "model/load.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/phase.hpp"
#include "model/robin_sampler.hpp"

namespace exastep {
namespace {

class BlockLoader {
 public:
  BlockLoader(Model& model, BlockOperator& op, std::vector<Index>& region_nodes)
      : model_(model), problem_(model.problem), grid_(problem_.grid), op_(op), region_nodes_(region_nodes) {}

  void load() {
    for (const CoefficientRule& rule : coefficient_rules) is_loaded_[rule.which] = load_materials(rule);
    for (const Image& image : grid_.domain.images(op_.block().layout().box)) {
      shift_ = image.shift();
      const std::vector<CoefficientRule> pending = load_on_gpu(image.original);
      const bool has_initial = load_whole_initial(image.original);
      for (const Box& box : patch_boxes(image.original)) {
        if (model_.field.wants_stop()) return;
        for (const CoefficientRule& rule : pending) load_coefficient(rule, box);
        const bool is_loaded = has_initial && !has_fixed_nodes(box);
        if (!is_loaded) load_field(box);
        for (int side = 0; side < max_sides; ++side) {
          const Box nodes = grid_.domain.on_side(box, side);
          load_robin(side, nodes);
          if (is_loaded && model_.equation.boundaries[side] == BoundaryKind::dirichlet && !nodes.empty())
            load_field(nodes);
        }
        if (!problem_.taps.empty()) load_ghosts(box);
      }
    }
  }

 private:
  [[nodiscard]] Point stored(const Point& at) const {
    return {at[0] + shift_[0], at[1] + shift_[1], at[2] + shift_[2]};
  }

  [[nodiscard]] double storable(const Field& field, double value) const {
    return exastep::storable(field, value, model_.field.precision());
  }

  [[nodiscard]] Patch moved(Patch patch) const {
    patch.move_to(shifted(patch.box(), shift_));
    return patch;
  }

  /// Refuses values that the precision cannot hold, and notes the range.
  void accept(const CoefficientRule& rule, const ValueRange& range) {
    const Field& field = problem_.*rule.field;
    const Scaling scaling = rule.scaling(model_.unit);
    for (const double value : {scaling.inverts ? range.least_positive : range.least, range.greatest}) {
      // Both a property and its reciprocal must fit, with room to sum a few.
      constexpr double room = 1024;
      const double scaled = scaling.factor * value;
      if (!scaling.inverts) static_cast<void>(storable(field, scaled));
      if (scaling.inverts && range.greatest > 0)
        static_cast<void>(storable(field, room * std::max(scaled, 1 / scaled)));
    }
    model_.ranges[rule.which].merge(range);
  }

  void load_coefficient(const CoefficientRule& rule, const Box& box) {
    Patch patch = sample_checked(grid_, problem_.*rule.field, op_.nodes_to_write(rule.which, box), rule.sign);
    const Scaling scaling = rule.scaling(model_.unit);
    ValueRange range;
    for (double& value : patch.values) {
      range.merge(range_of(value));
      value = scaling(value);
    }
    accept(rule, range);
    op_.write(rule.which, moved(std::move(patch)));
  }

  /// Takes a scan as bytes. Returns false for any other field, and for a bad value, whose place sampling can name.
  bool load_materials(const CoefficientRule& rule) {
    const Field& field = problem_.*rule.field;
    if (model_.equation.signature.slots[rule.which] != SlotKind::material || !field.classifier()) return false;
    std::vector<std::uint8_t> codes;
    for (const double level : field.levels())
      codes.push_back(model_.equation.slots[rule.which].material_of(rule.scaling(model_.unit)(level)));
    ValueRange range;
    op_.materials(rule.which).overwrite([&](const Box& slab, const ArrayView& to) {
      for (const Image& image : grid_.domain.images(slab)) {
        if (!range.is_sound || model_.field.wants_stop()) return;
        for (const double value :
             field.classifier()(image.original, codes, {to.at(image.shift()), to.format, to.stride})) {
          range.merge(range_of(value));
          range.is_sound = range.is_sound && obeys(value, rule.sign);
        }
      }
    });
    if (!range.is_sound || model_.field.wants_stop()) return false;
    accept(rule, range);
    return true;
  }

  [[nodiscard]] bool is_on_own_gpu(const Field& field) const {
    return field.on_gpu() != nullptr && op_.block().reaches(field.on_gpu()->view);
  }

  /// Returns the coefficients that are left to the host. That includes any with a bad value, whose place it can name.
  std::vector<CoefficientRule> load_on_gpu(const Box& nodes) {
    std::vector<CoefficientRule> pending;
    for (const CoefficientRule& rule : coefficient_rules) {
      const Signature& signature = model_.equation.signature;
      if (!signature.varies(rule.which) || signature.slots[rule.which] == SlotKind::expression ||
          is_loaded_[rule.which])
        continue;
      if (const Field& field = problem_.*rule.field; is_on_own_gpu(field)) {
        const ValueRange range = op_.block().device().array_work()->convert(
            op_.array(rule.which).view(), shift_, *field.on_gpu(), nodes, rule.scaling(model_.unit));
        if (range.is_sound && obeys(range.least, rule.sign)) {
          accept(rule, range);
          continue;
        }
      }
      pending.push_back(rule);
    }
    return pending;
  }

  /// Returns whether that could be done without sampling it.
  bool load_whole_initial(const Box& nodes) {
    const auto fits = [&](double value) { return fits_field(value, model_.field.stored_precision()); };
    if (const std::optional<double>& value = problem_.initial.constant(); value && fits(*value)) {
      // The arrays start as +0.
      if (*value != 0 || std::signbit(*value)) op_.block().fill(shifted(nodes, shift_), *value);
      return true;
    }
    if (!is_on_own_gpu(problem_.initial)) return false;
    const ValueRange range = op_.block().load(*problem_.initial.on_gpu(), nodes, shift_);
    return range.is_sound && fits(range.least) && fits(range.greatest);
  }

  [[nodiscard]] bool has_fixed_nodes(const Box& box) const {
    return std::ranges::any_of(problem_.fixed, [&](const FixedRegion& region) {
      return std::ranges::any_of(region.where.sample(box).values, [](double inside) { return inside != 0; });
    });
  }

  void load_robin(int side, const Box& nodes) {
    if (model_.equation.boundaries[side] != BoundaryKind::robin || nodes.empty()) return;
    RobinSampler(model_, side, nodes, shift_).write(0, op_.robin(side));
  }

  /// A fixed region wins over a side, and two sides give their shared nodes the mean. A field is checked only where
  /// it is used, so that log(r) may be the value of a ring.
  void load_field(const Box& box) {
    Patch field = problem_.initial.sample(box);
    const auto checked = [&](const Field& from, double value, const Point& at) {
      return checked_level(grid_, from, value, model_.field.stored_precision(), at);
    };

    std::vector<std::uint8_t> sides_met(field.values.size());
    for (int side = 0; side < max_sides; ++side) {
      const std::optional<Field>& value = problem_.sides[side].value;
      const Box nodes = grid_.domain.on_side(box, side);
      if (model_.equation.boundaries[side] != BoundaryKind::dirichlet || nodes.empty()) continue;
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
      op_.fix(stored(at));
      ++region_nodes_[region];
    });

    const auto fits = [&](double value) { return fits_field(value, model_.field.stored_precision()); };
    if (!std::all_of(field.values.begin(), field.values.end(), fits)) {
      for_each_node(box, [&](const Point& at) { checked(problem_.initial, field[at], at); });
    }
    op_.block().write(moved(std::move(field)));
  }

  /// What a user's stencil reads beyond the sides that have a value: that of the nearest place on the side, and beyond
  /// several sides their mean.
  void load_ghosts(const Box& inside) {
    const Box stored_nodes = shifted(op_.block().layout().box, {-shift_[0], -shift_[1], -shift_[2]});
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
                                             model_.field.stored_precision(), nearest);
          patch[at] = mean_with(value, patch[at], before++);
        }
      });
      op_.block().write(moved(std::move(patch)));
    }
  }

  Model& model_;
  const Problem& problem_;
  const Grid& grid_;
  BlockOperator& op_;
  std::vector<Index>& region_nodes_;
  ByCoefficient<bool> is_loaded_;  ///< For the whole block at once.
  Point shift_{};                  ///< From the nodes being sampled to their image in the block.
};

}  // namespace

Patch source_terms(const Model& model, const Box& box, double time) {
  const Field& source = model.problem.source;
  Patch patch = sample_checked(model.problem.grid, source, box, Sign::any, time);
  for (double& value : patch.values) value = storable(source, value * model.unit, model.field.precision());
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
  model.field.group().agree([&] {
    uniform_property(model.problem.capacity);
    for (BlockOperator& op : model.operators) BlockLoader(model, op, region_nodes).load();
  });
  model.field.stop_if_wanted();
  for (const CoefficientRule& rule : coefficient_rules) {
    ValueRange& range = model.ranges[rule.which];
    if (!model.equation.signature.varies(rule.which))
      range = range_of(rule.inverse_of ? 1 : *(model.problem.*rule.field).constant());
    std::array bounds{-range.least, -range.least_positive, range.greatest};
    model.field.group().reduce_all(bounds, Reduce::max);
    range = {-bounds[0], -bounds[1], bounds[2]};
  }
  model.field.group().reduce_all(region_nodes, Reduce::sum);
  for (std::size_t region = 0; region < regions.size(); ++region) {
    if (region_nodes[region] > 0) continue;
    regions[region].where.place().refuse(
        fmt::format("no node lies in the region '{}'; widen it or refine the grid", regions[region].name));
  }
}

}  // namespace exastep
