#include "field/sheets.hpp"

#include "equation/slot_expression.hpp"

namespace exastep {
namespace {

/// Before the first sheet and after the last. Kernels read, but do not use, what lies that far beyond a row's ends.
constexpr Index sheet_slack = Layout::slack * sizeof(double);
constexpr int sheet_word = 16;

}  // namespace

Sheets::Sheets(Block& block, Precision stored, const Equation& equation, ChangingParts parts)
    : device_(block.device()), stored_(stored), expression_(equation.expression.get()), bytes_(sizeof(Support)) {
  const auto take = [&](Index bytes) { return std::exchange(bytes_, bytes_ + bytes); };
  if (expression_ != nullptr) {
    lines_ = std::make_shared<LineTable>(expression_->formula, block.layout().box, 0);
    take(lines_->size() * Index{sizeof(double)});
    device_function_ = expression_->device_function();
  }
  const int real_bytes = bytes_of(arithmetic_of(stored));
  for (int side = 0; side < max_sides; ++side) {
    rhs_[side] = {Layout::dense(parts.sides[side]), take(parts.sides[side].cells() * real_bytes)};
    sinks_[side] = {Layout::dense(parts.sinks[side]), take(parts.sinks[side].cells() * real_bytes)};
  }
  values_offset_ = take(parts.values * real_bytes);
  bytes_ = round_up(bytes_, sheet_word);
  if (!equation.signature.changing_values) return;

  std::ranges::sort(parts.nodes);
  std::vector<ChangingNodes> words(divide_up(block.layout().size, ChangingNodes::size));
  std::vector<Index> entries;
  for (const auto& [index, entry] : parts.nodes) {
    ChangingNodes& word = words[index / ChangingNodes::size];
    if (word.bits == 0) word.before = std::ssize(entries);
    word.bits |= 1UL << (index % ChangingNodes::size);
    entries.push_back(entry);
  }
  nodes_ = device_.upload(std::as_bytes(std::span(words)));
  if (!entries.empty()) entries_ = device_.upload(std::as_bytes(std::span(entries)));
}

void Sheets::allocate(int count) {
  count_ = count;
  staged_ = device_.allocate_staging(2 * bytes_ * count);
  sent_ = device_.allocate(bytes_ * count + 2 * sheet_slack);
  if (!lines_) return;
  lines_->fill(0, on_host<double>(0, sizeof(Support)));
  for (int sheet = 1; sheet < 2 * count; ++sheet)
    std::copy_n(on_host<double>(0, sizeof(Support)), lines_->size(), on_host<double>(sheet, sizeof(Support)));
}

void Sheets::write_expression(int sweep, double time, const Support& support) {
  if (!lines_) return;
  *on_host<Support>(sweep, 0) = support;
  lines_->fill(expression_->argument(time), on_host<double>(sweep, sizeof(Support)), true);
}

void Sheets::write_side(int sweep, const SideArray& array, const Patch& patch) {
  if (array.layout.size == 0) return;
  with_real(stored_, [&]<class Real>(Real) {
    Real* const all = on_host<Real>(sweep, array.offset);
    const double* value = patch.values.data();
    for_each_node(patch.box(), [&](const Point& at) { all[array.layout.index(at)] = static_cast<Real>(*value++); });
  });
}

void Sheets::write_robin(int sweep, int side, const Patch& rhs, const Patch& sink) {
  write_side(sweep, rhs_[side], rhs);
  write_side(sweep, sinks_[side], sink);
}

void Sheets::write_values(int sweep, Index first, std::span<const double> values) {
  with_stored(stored_, [&]<class Stored>(Stored) {
    using Real = RealOf<Stored>;
    std::ranges::transform(values, on_host<Real>(sweep, values_offset_) + first,
                           [](double value) { return as_stored<Stored>(static_cast<Real>(value)); });
  });
}

void Sheets::send(int count) {
  // Between two kernels, a third is quicker than a copy engine.
  const BoxCopy all{0, {1, 0, 0}, 0, {1, 0, 0}, {count * bytes_ / sheet_word, 1, 1}};
  device_.queue(Lane::main).copy(sent_.get() + sheet_slack, on_host<std::byte>(0, 0), {&all, 1}, sheet_word);
  turn_ = 1 - turn_;
}

void Sheets::lend(SweepSetup& setup) const {
  const std::byte* const first = sent_.get() + sheet_slack;
  const auto point = [&]<class Real>(Operator<Real>& op) {
    Sheet<Real>& sheet = op.sheet;
    sheet = {.bytes = bytes_,
             .support = reinterpret_cast<const Support*>(first),
             .values = reinterpret_cast<const Real*>(first + values_offset_),
             .factor = lines_ ? expression_->factor : 1,
             .nodes = as<ChangingNodes>(nodes_),
             .entries = as<Index>(entries_)};
    for (int axis = 0; lines_ && axis < 3; ++axis) {
      sheet.lines[axis] = reinterpret_cast<const double*>(sheet.support + 1) + lines_->origin(axis);
      sheet.pitch[axis] = lines_->pitch(axis);
    }
    for (int side = 0; side < max_sides; ++side) {
      Boundary<Real>& boundary = op.boundaries[side];
      const auto take_over = [&](const SideArray& array, const Real*& values) {
        // The side's other arrays have the same strides.
        if (array.layout.size > 0)
          values = reinterpret_cast<const Real*>(first + array.offset) + (array.layout.origin - boundary.origin);
        return array.layout.size > 0;
      };
      boundary.rhs_changes = take_over(rhs_[side], boundary.rhs);
      boundary.sink_changes = take_over(sinks_[side], boundary.sink);
    }
  };
  std::visit(point, setup.op);
  setup.expression = device_function_;
  setup.lines = lines_.get();
}

}  // namespace exastep
