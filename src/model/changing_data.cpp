#include "model/changing_data.hpp"

#include "base/phase.hpp"
#include "base/threads.hpp"
#include "equation/slot_expression.hpp"
#include "model/fixed_regions.hpp"
#include "model/load.hpp"

namespace exastep {
namespace {

/// What gives a node its value: below this, one bit for each Dirichlet side that it lies on; from this on, a fixed
/// region.
constexpr Index first_region = Index{1} << max_sides;

/// One thread samples this many nodes in one go, while they stay in its cache.
constexpr Index sampled_together = 4096;

std::vector<const Field*> fields_of(const Problem& problem, Index origin) {
  if (origin >= first_region) return {&problem.fixed[origin - first_region].value};
  std::vector<const Field*> fields;
  for (int side = 0; side < max_sides; ++side) {
    const std::optional<Field>& value = problem.sides[side].value;
    if ((origin >> side & 1) != 0 && value) fields.push_back(&*value);
  }
  return fields;
}

/// Grows a box from its first node, along one axis after the other, while the nodes are marked alike. Clears them.
Box take_box(std::vector<Index>& marks, const Layout& layout, const Point& first) {
  const Index mark = marks[layout.index(first)];
  Box box = box_at(first);
  for (int axis = 0; axis < 3; ++axis) {
    for (bool alike = true; alike && box.hi[axis] < layout.box.hi[axis];) {
      for_each_node(box.with(axis, box.hi[axis], box.hi[axis] + 1),
                    [&](const Point& at) { alike = alike && marks[layout.index(at)] == mark; });
      if (alike) ++box.hi[axis];
    }
  }
  for_each_node(box, [&](const Point& at) { marks[layout.index(at)] = 0; });
  return box;
}

}  // namespace

ChangingData::ChangingData(Model& model) : model_(model) {
  const DistributedField& field = model.field;
  const auto& expression = model.equation.expression;
  const Interval run(0, model.problem.time.value_or(TimeSpan()).end);
  Index most_steps = field.placement().depth;
  field.placement().allocate(field.group(), [&] {
    for (BlockOperator& op : model.operators) {
      BlockData& data = blocks_.emplace_back();
      data.op = &op;
      ChangingParts parts;
      for (const Image& image : field.domain().images(op.block().layout().box)) {
        find_robin(data, image, parts);
        if (model.equation.signature.changing_values) find_dirichlet(data, image, parts);
        if (expression && !expression->doubtful(image.original, run, field.precision()).empty())
          is_source_sound_ = false;
      }
      const Sheets& sheets = op.sheets.emplace(op.block(), field.stored_precision(), model.equation, std::move(parts));
      // A large region whose nodes each have a value of their own would otherwise take many times the field's memory.
      const Index room = std::max(Index{1} << 24, op.owned().cells());
      most_steps = std::clamp<Index>(room / sheets.bytes_of_one(), 1, most_steps);
    }
  });
  most_steps_ = static_cast<int>(field.group().reduced(most_steps, Reduce::min));
  field.placement().allocate(field.group(), [&] {
    for (BlockOperator& op : model.operators) op.sheets->allocate(most_steps_);
  });
  // Sweeps that nobody feeds, as in tuning, keep the data of time 0.
  feed(std::vector<double>(most_steps_ + 1));
  field.wait_for_devices();
  time_ = 0;
}

void ChangingData::find_robin(BlockData& data, const Image& image, ChangingParts& parts) const {
  const Domain& domain = model_.field.domain();
  for (int side = 0; side < max_sides; ++side) {
    if (model_.equation.boundaries[side] != BoundaryKind::robin || !model_.problem.sides[side].changes()) continue;
    parts.sides[side] = domain.on_side(data.op->block().layout().box, side);
    if (model_.problem.sides[side].transfer.changes()) parts.sinks[side] = parts.sides[side];
    const Box nodes = domain.on_side(image.original, side);
    if (nodes.empty()) continue;
    for (const Box& slab : slabs_of(nodes, sampled_together))
      data.samplers.emplace_back(model_, side, slab, image.shift(), data.op);
  }
}

void ChangingData::find_dirichlet(BlockData& data, const Image& image, ChangingParts& parts) const {
  const Problem& problem = model_.problem;
  Box rest = image.original;
  for (int side = 0; side < max_sides; ++side) {
    const Box nodes = problem.grid.domain.on_side(rest, side);
    if (model_.equation.boundaries[side] != BoundaryKind::dirichlet || nodes.empty()) continue;
    for (const Box& box : patch_boxes(nodes)) add_dirichlet(data, box, image.shift(), parts);
    side % 2 == 0 ? ++rest.lo[side / 2] : --rest.hi[side / 2];
  }
  if (std::ranges::none_of(problem.fixed, &Field::changes, &FixedRegion::value)) return;
  for (const Box& box : patch_boxes(rest)) {
    if (data.op->count_fixed(shifted(box, image.shift())) > 0) add_dirichlet(data, box, image.shift(), parts);
  }
}

void ChangingData::add_dirichlet(BlockData& data, const Box& box, const Point& shift, ChangingParts& parts) const {
  const Problem& problem = model_.problem;
  const Layout layout = Layout::dense(box);
  std::vector<Index> marks(box.cells());
  for (int side = 0; side < max_sides; ++side) {
    if (model_.equation.boundaries[side] != BoundaryKind::dirichlet) continue;
    for_each_node(problem.grid.domain.on_side(box, side),
                  [&](const Point& at) { marks[layout.index(at)] |= 1 << side; });
  }
  for_each_fixed(problem, box, [&](std::size_t region, const Point& at) {
    marks[layout.index(at)] = first_region + static_cast<Index>(region);
  });

  for_each_node(box, [&](const Point& first) {
    const Index mark = marks[layout.index(first)];
    if (mark == 0) return;
    const std::vector<const Field*> fields = fields_of(problem, mark);
    const Box nodes = take_box(marks, layout, first);
    if (std::ranges::none_of(fields, &Field::changes)) return;
    const auto add_values = [&](const Box& sampled) {
      GivenBox& given = data.given.emplace_back();
      for (const Field* field : fields) given.origins.push_back({field, field->sample(sampled)});
      return given.first_value = std::exchange(parts.values, parts.values + sampled.cells());
    };
    const bool is_uniform = std::ranges::all_of(fields, &Field::is_uniform);
    if (is_uniform && !data.shared_values.contains(mark)) data.shared_values[mark] = add_values(box_at(first));
    for (const Box& slab : slabs_of(nodes, sampled_together)) {
      Index value = is_uniform ? data.shared_values[mark] : add_values(slab);
      for_each_node(shifted(slab, shift), [&](const Point& at) {
        parts.nodes.emplace_back(data.op->block().layout().index(at), is_uniform ? value : value++);
      });
    }
  });
}

std::vector<double> ChangingData::values_of(const GivenBox& box, double time) const {
  const Precision precision = model_.field.stored_precision();
  std::vector<double> means;
  int before = 0;
  for (const auto& [field, still] : box.origins) {
    Patch own = field->changes() ? field->sample(still.box(), time) : still;
    // One test of the sum of their sizes clears all values, unless it fails.
    double sum = 0;
    for (const double value : own.values) sum += std::abs(value);
    if (!fits_field(sum, precision)) {
      for_each_node(own.box(), [&, &from = *field](const Point& at) {
        checked_level(model_.problem.grid, from, own[at], precision, at, time);
      });
    }
    for (std::size_t i = 0; i < means.size(); ++i) own.values[i] = mean_with(own.values[i], means[i], before);
    means = std::move(own.values);
    ++before;
  }
  return means;
}

void ChangingData::check_source(const BlockOperator& op, std::span<const double> times) const {
  const auto& expression = model_.equation.expression;
  if (is_source_sound_ || !expression) return;
  const std::vector<Box> boxes =
      expression->doubtful(op.owned(), {times.front(), times.back()}, model_.field.precision());
  for (const double time : times)
    in_parallel(std::ssize(boxes), [&](Index i) { static_cast<void>(source_terms(model_, boxes[i], time)); });
}

void ChangingData::write_source(BlockOperator& op, double time) const {
  if (!model_.problem.source.changes() || model_.equation.expression) return;
  for (const Image& image : model_.field.domain().images(op.block().layout().box)) {
    for (const Box& box : patch_boxes(image.original)) {
      Patch patch = source_terms(model_, box, time);
      patch.move_to(shifted(box, image.shift()));
      op.write(Coefficient::source, std::move(patch));
    }
  }
}

void ChangingData::write_sheets(BlockData& data, std::span<const double> starts, std::span<const double> ends,
                                bool with_sides) const {
  check_source(*data.op, starts);
  Sheets& sheets = *data.op->sheets;
  const auto& expression = model_.equation.expression;
  const Box nodes = data.op->block().layout().box;
  const Support support = expression ? expression->formula.support(nodes, {starts.front(), starts.back()}) : Support();
  const Index samplers = with_sides ? std::ssize(data.samplers) : 0;
  const Index jobs = samplers + std::ssize(data.given) + 1;
  const auto write = [&](Index number) {
    const auto step = static_cast<int>(number / jobs);
    const Index job = number % jobs;
    if (job < samplers) {
      const RobinTerms terms = data.samplers[job].terms_at(starts[step]);
      sheets.write_robin(step, data.samplers[job].side(), terms.rhs, terms.sink);
    } else if (job + 1 < jobs) {
      const GivenBox& given = data.given[job - samplers];
      sheets.write_values(step, given.first_value, values_of(given, ends[step]));
    } else {
      sheets.write_expression(step, starts[step], support);
    }
  };
  // With fewer, waking the threads takes longer than the work.
  constexpr Index least_bytes = 1 << 15;
  if (sheets.bytes_of_one() * std::ssize(starts) >= least_bytes) {
    in_parallel(jobs * std::ssize(starts), write);
  } else {
    for (Index number = 0; number < jobs * std::ssize(starts); ++number) write(number);
  }
  sheets.send(static_cast<int>(starts.size()));
}

void ChangingData::feed(std::span<const double> times) {
  const Phase phase("data");
  time_.reset();
  model_.field.group().agree([&] {
    // One graph, on the first device's queue, drives all devices.
    Queue& first = model_.field.placement().devices.front()->queue(Lane::main);
    for (BlockData& data : blocks_) {
      Queue& own = data.op->block().device().queue(Lane::main);
      if (&own != &first) own.follow(first);
      write_sheets(data, times.first(times.size() - 1), times.subspan(1), true);
      if (&own != &first) first.follow(own);
    }
  });
}

void ChangingData::set_time(double time) {
  if (std::exchange(time_, time) == time) return;
  const Phase phase("data");
  model_.field.group().agree([&] {
    for (BlockData& data : blocks_) {
      BlockOperator& op = *data.op;
      op.time = time;
      write_source(op, time);
      // The samplers of one side write different nodes.
      std::array<RobinTerms*, max_sides> terms{};
      for (const RobinSampler& sampler : data.samplers) terms[sampler.side()] = &op.robin(sampler.side());
      in_parallel(std::ssize(data.samplers),
                  [&](Index i) { data.samplers[i].write(time, *terms[data.samplers[i].side()]); });
      for (int side = 0; side < max_sides; ++side) {
        if (terms[side] == nullptr) continue;
        op.send_robin(side, model_.problem.sides[side].transfer.changes());
        op.sheets->write_robin(0, side, terms[side]->rhs, terms[side]->sink);
      }
      write_sheets(data, {&time, 1}, {&time, 1}, false);
      op.take_sheet();
    }
    model_.field.wait_for_devices();
  });
}

}  // namespace exastep
