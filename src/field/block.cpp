#include "field/block.hpp"

#include <cstring>

#include "base/phase.hpp"
#include "grid/halo_plan.hpp"

namespace exastep {
namespace {

constexpr std::array coefficient_quantities{Quantity::resistance, Quantity::source, Quantity::inverse_capacity};

std::array<bool, 3> coefficients_of(const Terms& terms) {
  return {terms.resistance_field, terms.source_field, terms.capacity_field};
}

Layout layout_of(const Domain& domain, const Box& owned, Index depth, Index radius) {
  return Layout::padded(domain.reach(owned, depth * radius, radius), owned.lo[0]);
}

template <class Arrays>
void set_indexing(Arrays& arrays, const Layout& layout) {
  arrays.origin = layout.origin;
  std::copy(layout.stride.begin(), layout.stride.end(), std::begin(arrays.stride));
}

/// Everything but the arrays. The constants are rounded to `precision` even where Real is wider.
template <class Real>
Operator<Real> operator_of(const Equations& equations, const Domain& domain, const Layout& layout,
                           Precision precision) {
  const auto constant = [&](double value) { return static_cast<Real>(rounded(value, precision)); };
  Operator<Real> op;
  set_indexing(op, layout);
  std::transform(equations.weight.begin(), equations.weight.end(), std::begin(op.weight), constant);
  op.source = constant(equations.source);
  op.scale = constant(equations.scale);
  op.norm_scale = constant(equations.norm_scale);
  for (int side = 0; side < max_sides; ++side) {
    if (!domain.is_wall(side)) continue;
    op.walls[side].position = domain.wall_position(side);
    op.walls[side].held = equations.walls[side] == WallKind::held;
    op.walls[side].mirrors = equations.terms.taps > 0 && equations.walls[side] == WallKind::insulated;
    op.walls[side].inner_factor = constant(equations.inner_factor);
  }
  return op;
}

template <class From, class To>
void convert(const From* from, To* to, Index count) {
#pragma omp parallel for simd schedule(static) if (parallel : count > (Index{1} << 15))
  for (Index i = 0; i < count; ++i)
    to[i] = static_cast<To>(static_cast<RealOf<To>>(static_cast<RealOf<From>>(from[i])));
}

}  // namespace

double Block::bytes_needed(const Domain& domain, const Box& owned, int depth, Precision precision,
                           const Equations& equations) {
  const Layout layout = layout_of(domain, owned, depth, equations.terms.radius);
  const std::array<bool, 3> coefficients = coefficients_of(equations.terms);
  const int real_bytes = bytes_of(arithmetic_of(precision));
  const auto node_bytes =
      static_cast<double>(Index{2} * bytes_of(precision) + std::ranges::count(coefficients, true) * real_bytes);
  double bytes = static_cast<double>(layout.size) * (node_bytes + (equations.terms.held_mask ? 0.25 : 0));
  for (int side = 0; side < max_sides; ++side) {
    if (equations.walls[side] != WallKind::fed) continue;
    bytes += 3.0 * static_cast<double>(domain.on_side(layout.box, side).cells()) * (real_bytes + 8);
  }
  return bytes;
}

Block::Block(Device& device, const Domain& domain, const Box& owned, int depth, Precision precision,
             const Equations& equations)
    : device_(device),
      geometry_{domain, owned, layout_of(domain, owned, depth, equations.terms.radius)},
      precision_(precision),
      real_(arithmetic_of(precision)),
      depth_(depth),
      radius_(equations.terms.radius) {
  for (Memory& field : fields_) field = device_.allocate(layout().size * bytes_of(precision));
  for (std::size_t i = 0; i < coefficients_.size(); ++i) {
    if (coefficients_of(equations.terms)[i]) coefficients_[i] = device_.allocate(layout().size * bytes_of(real_));
  }
  if (equations.terms.held_mask) {
    fixed_ = BitMask(layout().size);
    geometry_.fixed = &fixed_;
  }
  for (int side = 0; side < max_sides; ++side) {
    const Box nodes = domain.on_side(layout().box, side);
    if (equations.walls[side] == WallKind::fed && !nodes.empty())
      walls_[side] = {Patch(nodes), Patch(nodes), Patch(nodes)};
  }
}

std::byte* Block::array_of(Quantity quantity) const {
  if (quantity == Quantity::field || quantity == Quantity::current) return field();
  return quantity == Quantity::spare ? spare_field() : coefficients_[static_cast<int>(quantity) - 1].get();
}

std::byte* Block::staging(Index bytes) {
  main_queue().wait();  // A copy may still be reading the last contents.
  if (bytes > staging_bytes_) {
    staging_.reset();
    staging_bytes_ = bytes + bytes / 8;
    staging_ = device_.allocate_staging(staging_bytes_);
  }
  return staging_.get();
}

std::byte* Block::staged(std::span<const double> values, Precision precision) {
  std::byte* bytes = staging(std::ssize(values) * bytes_of(precision));
  with_stored(precision, [&]<class Stored>(Stored) {
    convert(values.data(), reinterpret_cast<Stored*>(bytes), std::ssize(values));
  });
  return bytes;
}

void Block::upload(std::byte* to, const Layout& layout, const Patch& patch, Precision precision) {
  const BoxCopy copy = BoxCopy::between(layout, patch.box().lo, patch.layout, patch.box());
  main_queue().copy(to, staged(patch.values, precision), {&copy, 1}, bytes_of(precision));
}

void Block::write(Quantity quantity, const Patch& patch) {
  upload(array_of(quantity), layout(), patch, precision_of(quantity));
  if (quantity == Quantity::field) copy_to_spare(patch.box());
}

void Block::copy_to_spare(const Box& box) {
  // Passes skip held nodes, so both copies need their values.
  const BoxCopy copy = BoxCopy::between(layout(), box.lo, layout(), box);
  main_queue().copy(spare_field(), field(), {&copy, 1}, bytes_of(precision_));
}

bool Block::reaches(const ArrayView& array) const {
  const auto gpu = device_.gpu();
  return gpu && gpu->ordinal == array.gpu;
}

ValueRange Block::load(Quantity quantity, const LabelledView& from, const Box& box, const Point& shift,
                       Scaling scaling) {
  const ArrayView to = ArrayView::of(array_of(quantity), layout(), precision_of(quantity));
  const ValueRange range = device_.array_work()->convert(to, shift, from, box, scaling);
  if (quantity == Quantity::field) copy_to_spare(shifted(box, shift));
  return range;
}

void Block::store(const ArrayView& to) {
  device_.array_work()->convert(to, {}, {ArrayView::of(field(), layout(), precision_), {}}, owned(), {});
}

InnerSums Block::examine(const Box& box, const Equations& equations) {
  return device_.array_work()->examine(inner_setup(equations), field(), box);
}

void Block::write_held(std::span<const Box> boxes, std::span<const double> values) {
  std::vector<BoxCopy> copies;
  copies.reserve(boxes.size());
  Index first = 0;
  for (const Box& box : boxes) {
    copies.push_back(BoxCopy::between(layout(), box.lo, Layout::dense(box), box));
    copies.back().from = std::exchange(first, first + box.cells());
  }
  const std::byte* from = staged(values, precision_);
  for (const Memory& field : fields_) main_queue().copy(field.get(), from, copies, bytes_of(precision_));
}

void Block::fill(Quantity quantity, const Box& box, double value) {
  std::byte* array = array_of(quantity);
  for (const Box& strip : chunks(box, {patch_cells, box.extent(1), box.extent(2)})) {
    const Box row = box_at(strip.lo).with(0, strip.lo[0], strip.hi[0]);
    upload(array, layout(), Patch(row, value), precision_of(quantity));
    // The other rows are copied from that one, so that no more crosses the bus.
    std::vector<BoxCopy> copies;
    for (const Box& rest : subtract(strip, row)) {
      copies.push_back({layout().index(rest.lo), layout().stride, layout().index(row.lo), {1, 0, 0}, rest.shape()});
    }
    main_queue().copy(array, array, copies, bytes_of(precision_of(quantity)));
  }
  if (quantity == Quantity::field) copy_to_spare(box);
}

void Block::shorten_sweep(double share) {
  for (const Box& box : slab_boxes(owned())) {
    const Patch before = download(spare_field(), box, precision_);
    Patch after = download(field(), box, precision_);
    for (std::size_t i = 0; i < after.values.size(); ++i) {
      // A held node keeps its bits, down to the sign of a zero.
      const double change = after.values[i] - before.values[i];
      if (change != 0) after.values[i] = before.values[i] + share * change;
    }
    upload(field(), layout(), after, precision_);
  }
}

void Block::send_wall(int side, bool with_leak) {
  const auto& [inflow, leak] = device_walls_[side];
  if (!inflow) return;
  const Layout guarded = Layout::guarded(walls_[side].inflow.box());
  upload(inflow.get(), guarded, walls_[side].inflow, real_);
  if (with_leak) upload(leak.get(), guarded, walls_[side].leak, real_);
}

void Block::send_ambients() {
  for (int side = 0; side < max_sides; ++side) {
    const Patch& ambient = walls_[side].ambient;
    if (ambient.values.empty()) continue;
    const Layout guarded = Layout::guarded(ambient.box());
    device_ambients_[side] = device_.allocate(guarded.size * bytes_of(real_));
    upload(device_ambients_[side].get(), guarded, ambient, real_);
  }
}

Patch Block::download(const std::byte* from, const Box& box, Precision precision) {
  std::byte* to = staging(box.cells() * bytes_of(precision));
  const BoxCopy copy = BoxCopy::between(Layout::dense(box), box.lo, layout(), box);
  main_queue().copy(to, from, {&copy, 1}, bytes_of(precision));
  Patch patch(box);
  main_queue().wait();
  with_stored(precision, [&]<class Stored>(Stored) {
    convert(reinterpret_cast<const Stored*>(to), patch.values.data(), box.cells());
  });
  return patch;
}

Patch Block::read(Quantity quantity, const Box& box) {
  return download(array_of(quantity), box, precision_of(quantity));
}

LocalSystem Block::fetch(const Box& box, const Equations& equations) {
  const Box around = grown(box, 1, geometry_.domain.dims);
  LocalSystem system{read(Quantity::field, around),
                     {},
                     operator_of<double>(equations, geometry_.domain, Layout::dense(around), real_),
                     geometry_.domain.away_from_walls(box, 1)};
  for (std::size_t i = 0; i < coefficients_.size(); ++i) {
    if (coefficients_[i]) system.coefficients[i] = read(coefficient_quantities[i], around);
  }
  system.op.resistance = system.coefficients[0].values.data();
  system.op.sources = system.coefficients[1].values.data();
  system.op.inverse_capacity = system.coefficients[2].values.data();
  for (int side = 0; side < max_sides; ++side) {
    if (walls_[side].inflow.values.empty()) continue;
    Wall<double>& wall = system.op.walls[side];
    set_indexing(wall, walls_[side].inflow.layout);
    wall.inflow = walls_[side].inflow.values.data();
    wall.leak = walls_[side].leak.values.data();
  }
  return system;
}

void Block::send_fixed() {
  constexpr Index word_bytes = sizeof(BitMask::Word);
  const Layout words = Layout::dense({{}, {std::ssize(fixed_.words()), 1, 1}});
  device_fixed_ = device_.allocate(words.size * word_bytes);
  for (const Box& piece : slab_boxes(words.box)) {
    std::byte* from = staging(piece.cells() * word_bytes);
    std::memcpy(from, &fixed_.words()[piece.lo[0]], piece.cells() * word_bytes);
    const BoxCopy copy = BoxCopy::between(words, piece.lo, Layout::dense(piece), piece);
    main_queue().copy(device_fixed_.get(), from, {&copy, 1}, word_bytes);
  }
}

SweepSetup Block::inner_setup(const Equations& equations) {
  if (equations.terms.held_mask && !device_fixed_) send_fixed();
  return with_real(precision_, [&]<class Real>(Real) {
    Operator<Real> op = operator_of<Real>(equations, geometry_.domain, layout(), real_);
    op.resistance = as<Real>(coefficients_[0]);
    op.sources = as<Real>(coefficients_[1]);
    op.inverse_capacity = as<Real>(coefficients_[2]);
    op.held = as<unsigned>(device_fixed_);
    return SweepSetup{geometry_, equations.terms, op, std::nullopt, precision_, equations.taps};
  });
}

void Block::start(const Equations& equations, const std::optional<KernelShape>& shape) {
  setup_ = inner_setup(equations);
  setup_.shape = shape;
  for (int side = 0; side < max_sides; ++side) {
    if (walls_[side].inflow.values.empty()) continue;
    const Layout guarded = Layout::guarded(walls_[side].inflow.box());
    for (Memory& array : device_walls_[side]) {
      if (!array) array = device_.allocate(guarded.size * bytes_of(real_));
    }
    send_wall(side, true);
    std::visit(
        [&]<class Real>(Operator<Real>& op) {
          set_indexing(op.walls[side], guarded);
          op.walls[side].inflow = as<Real>(device_walls_[side][0]);
          op.walls[side].leak = as<Real>(device_walls_[side][1]);
        },
        setup_.op);
  }
  sweeper_ = device_.make_sweeper(setup_);
}

bool overlap_pays(Index owned, Index interior, Index depth, bool fills_device) {
  return 2 * interior >= owned && (!fills_device || interior * depth >= updates_of_early_edges);
}

bool Block::overlap_pays() const {
  const Index interior = interior_of(geometry_.domain, owned(), depth_ * radius_).cells();
  return exastep::overlap_pays(owned().cells(), interior, depth_, fills_device());
}

int Block::copy_after(int sweeps) const {
  return sweeps == 0 ? current_ : static_cast<int>((current_ + divide_up(sweeps, sweeper_->max_sweeps())) % 2);
}

std::vector<Block::Step> Block::steps_of(int sweeps, SweepSet measured) const {
  // Where a back end does fewer sweeps in a pass than the halo is deep, its early passes update halo nodes too.
  std::vector<Step> steps;
  for (int first = 0; first < sweeps; first += sweeper_->max_sweeps()) {
    const int now = std::min(sweeps - first, sweeper_->max_sweeps());
    const SweepSet own = measured >> first & ~(~SweepSet() << now);
    steps.push_back(
        {Stage::whole, {geometry_.domain.reach(owned(), (sweeps - first - now) * radius_), now, own}, first});
  }
  if (!edges_first_ || steps.empty()) return steps;

  Step interior = steps.back();
  interior.stage = Stage::interior;
  interior.pass.target = interior_of(geometry_.domain, owned(), depth_ * radius_);
  Step& edges = steps.back();
  edges.stage = Stage::edges;
  edges.pass.hole = interior.pass.target;
  edges.pass.lane = Lane::urgent;
  if (!interior.pass.target.empty()) steps.push_back(interior);
  return steps;
}

void Block::prepare(int sweeps, SweepSet measured) {
  for (const Step& step : steps_of(sweeps, measured)) sweeper_->prepare(step.pass);
}

void Block::queue(Stage stage, int sweeps, SweepSet measured, double* squares) const {
  constexpr std::array names{"pass", "edges", "interior"};
  for (const auto& [its_stage, pass, first] : steps_of(sweeps, measured)) {
    if (its_stage != stage) continue;
    const Phase phase(names[static_cast<int>(stage)]);
    sweeper_->run(pass, field_after(first), field_after(first + pass.sweeps), squares + first);
  }
}

}  // namespace exastep
