#include "linear/direct/corrector.hpp"

#include <fmt/format.h>

#include "base/phase.hpp"
#include "base/text.hpp"

namespace exastep::direct {
namespace {

template <class Value>
Memory uploaded(Device& device, const std::vector<Value>& values) {
  return device.upload(std::as_bytes(std::span(values)));
}

}  // namespace

std::optional<Period> fourier_period(const Model& model, const ModalAxis& axis) {
  if (model.field.placement().backend() == "reference") return std::nullopt;
  return axis.fast_period(model.field.transport().site().on_gpu);
}

std::optional<std::string> lack_of_room(const Model& model, const Separation& separation,
                                        const std::vector<Pencils>& way) {
  const Site& site = model.field.transport().site();
  double needed = 0;
  double free = HUGE_VAL;
  for (int slot = 0; slot < site.slots(); ++slot) {
    const Endpoint device{site.group.rank(), slot};
    const std::array<Index, 2> sizes = buffer_sizes(model, way, device);
    Index doubles = sizes[0] + sizes[1];
    for (std::size_t stage = 1; stage < way.size(); ++stage) {
      if (const std::optional<int> axis = way[stage].transformed) {
        const ModalAxis modal = separation.modal_axis(separation.order()[*axis]);
        doubles += fourier_period(model, modal) ? 0 : 2 * modal.shape().entries();
      } else if (site.group.size() * site.slots() > 1) {
        // Each way has a send buffer, and up to two to receive.
        doubles += 3 * (way[stage - 1].nodes_on(device) + way[stage].nodes_on(device));
      }
    }
    needed = std::max(needed, static_cast<double>(doubles) * sizeof(double));
  }
  site.group.agree([&] {
    for (const Device* device : site.devices) free = std::min(free, static_cast<double>(device->free_bytes()));
  });
  if (!site.on_gpu) needed = site.group.same_machine().reduced(needed, Reduce::sum);
  if (!site.group.any(needed > free)) return std::nullopt;
  return fmt::format("the direct method needs {} more on one {}, which has {} free",
                     bytes_text(site.group.reduced(needed, Reduce::max)), site.on_gpu ? "GPU" : "machine",
                     bytes_text(site.group.reduced(free, Reduce::min)));
}

Corrector::Corrector(Model& model, Separation separation)
    : model_(model), separation_(std::move(separation)), way_(plan_pencils(model, separation_)) {
  const Phase phase("allocate");
  const Site& site = model.field.transport().site();
  model.field.placement().allocate(site.group, [&] {
    for (int slot = 0; slot < site.slots(); ++slot) {
      Worker& worker = workers_.emplace_back();
      worker.kernels = site.devices[slot]->make_direct_kernels();
      const std::array<Index, 2> sizes = buffer_sizes(model, way_, {site.group.rank(), slot});
      for (const int i : {0, 1}) worker.buffers[i] = site.devices[slot]->allocate(sizes[i] * Index{sizeof(double)});
    }
    auto op = model.operators.begin();
    for (const auto& [box, owner] : model.field.placement().subdomains) {
      if (owner.rank == site.group.rank()) workers_[owner.slot].kernels->prepare(op++->setup());
    }
  });
  for (const Pencils& pencils : way_) {
    std::vector<Part>& own = parts_.emplace_back();
    std::vector<Index> used(site.slots());
    for (const auto& [box, owner] : pencils.parts) {
      if (owner.rank != site.group.rank()) continue;
      own.push_back({box, owner.slot, as<double>(workers_[owner.slot].buffers[pencils.buffer]) + used[owner.slot]});
      used[owner.slot] += box.cells();
    }
  }
  for (std::size_t stage = 1; stage < way_.size(); ++stage) {
    if (!way_[stage].transformed) connect(stage);
  }
}

void Corrector::connect(std::size_t stage) {
  HaloSpec spec = overlaps_of(way_[stage - 1].parts, way_[stage].parts, sizeof(double));
  std::vector<Layout> layouts;
  for (const std::size_t each : {stage - 1, stage}) {
    for (const Part& part : parts_[each]) layouts.push_back(Layout::dense(part.box));
  }
  for (const bool is_forward : {true, false}) {
    exchanges_.try_emplace({stage, is_forward}, model_.field.transport(), spec, layouts,
                           model_.field.placement().transport.through_self);
    for (Transfer& transfer : *spec.transfers) std::swap(transfer.from_part, transfer.to_part);
  }
}

Corrector::Transform Corrector::make_transform(int slot, const ModalAxis& axis, const AxisModes& modes) {
  Kernels& kernels = *workers_[slot].kernels;
  if (const auto period = fourier_period(model_, axis)) return {kernels.make_fourier(*period, modes.waves), {}, {}};
  Device& device = *model_.field.transport().site().devices[slot];
  const MatrixShape shape = axis.shape();
  Transform made{nullptr, device.allocate(shape.entries() * Index{sizeof(double)}),
                 device.allocate(shape.reversed().entries() * Index{sizeof(double)})};
  const Memory waves = uploaded(device, modes.waves);
  const Memory listed = modes.listed.empty() ? Memory() : uploaded(device, modes.listed);
  kernels.tabulate({shape, as<Wave>(waves), as<double>(listed), as<double>(made.forward), as<double>(made.backward)});
  device.queue(Lane::main).wait();
  return made;
}

void Corrector::build(double mass, double least_mass) {
  mass_ = mass;
  solved_mass_ = std::max(mass, least_mass);
  if (separation_.nodes().empty()) return;
  const Phase phase("modes");
  const Site& site = model_.field.transport().site();
  model_.field.placement().allocate(site.group, [&] {
    std::optional<AxisModes> found;
    for (const int i : {0, 1}) {
      const int axis = separation_.order()[i];
      const ModalAxis wanted = separation_.modal_axis(axis);
      const bool is_new = std::exchange(built_[i], wanted) != wanted;
      const bool is_like_first = found && built_[0] == wanted;
      if (is_new && !is_like_first) found.emplace(wanted);
      if (is_new) unscaled_modes_[i] = found->modes;
      // The equations' unit may have changed, even if the axis has not.
      const std::vector<Mode> modes = separation_.scaled_modes(axis, unscaled_modes_[i]);
      for (int slot = 0; slot < site.slots(); ++slot) {
        Worker& worker = workers_[slot];
        if (is_new && wanted.chain.nodes > 1) {
          worker.transforms[i] =
              is_like_first ? worker.transforms[0] : std::make_shared<Transform>(make_transform(slot, wanted, *found));
        }
        worker.modes[i] = uploaded(*site.devices[slot], modes);
      }
    }
    const std::vector<Layer> layers = separation_.layers();
    for (int slot = 0; slot < site.slots(); ++slot) workers_[slot].layers = uploaded(*site.devices[slot], layers);
  });
}

void Corrector::move_anchor(double beyond) {
  run_on_nodes(NodeJob::move_anchor, beyond);
  model_.field.wait_for_devices();
}

void Corrector::compensate() {
  model_.field.clear_spares();
  is_compensated_ = true;
}

template <class Visit>
void Corrector::for_each_block(Visit visit) {
  auto part = parts_.front().begin();
  auto op = model_.operators.begin();
  for (const auto& [owned, owner] : model_.field.placement().subdomains) {
    if (owner.rank != model_.field.group().rank()) continue;
    NodeStep step{{}, op->block().field().data(),  op->block().spare().data(), nullptr, {}, mass_,
                  0,  !separation_.varies_along(0)};
    if (const Box box = intersect(owned, separation_.nodes()); !box.empty()) {
      const Point strides = Layout::dense(part->box).stride;
      step.work = part++->values;
      for (int i = 0; i < 3; ++i) {
        const int axis = separation_.order()[i];
        step.in_work.stride[axis] = strides[i];
        step.in_work.origin -= box.lo[axis] * strides[i];
      }
    }
    visit(step, *op++, *workers_[owner.slot].kernels);
  }
}

void Corrector::run_on_nodes(NodeJob job, double beyond) {
  const Phase phase(job == NodeJob::measure || job == NodeJob::measure_compensated ? "residual" : "correct");
  for_each_block([&](NodeStep step, const BlockOperator& op, Kernels& kernels) {
    std::tie(step.job, step.beyond) = std::pair(job, beyond);
    if (step.work != nullptr) kernels.run(step, op.setup(), intersect(op.owned(), separation_.nodes()));
  });
}

void Corrector::pass(std::size_t stage, bool is_forward) {
  if (!way_[stage].transformed) {
    const Phase phase("transpose");
    std::vector<std::byte*> arrays;
    for (const std::size_t each : {stage - 1, stage}) {
      for (const Part& part : parts_[each]) arrays.push_back(reinterpret_cast<std::byte*>(part.values));
    }
    complete(exchanges_.at({stage, is_forward}), arrays);
    return;
  }
  const Phase phase("transform");
  const int axis = *way_[stage].transformed;
  const MatrixShape shape = built_[axis]->shape();
  for (std::size_t i = 0; i < parts_[stage].size(); ++i) {
    const Part& from = parts_[is_forward ? stage - 1 : stage][i];
    const Part& to = parts_[is_forward ? stage : stage - 1][i];
    const Worker& worker = workers_[from.slot];
    const auto& [fourier, forward, backward] = *worker.transforms[axis];
    const Product product{
        is_forward ? shape : shape.reversed(), as<double>(is_forward ? forward : backward), from.values, to.values,
        axis == 0 ? 1 : from.box.extent(0),    from.box.cells() / from.box.extent(axis)};
    fourier ? fourier->multiply(product, is_forward) : worker.kernels->multiply(product);
  }
}

void Corrector::solve_lines(bool is_levelled) {
  const Phase phase("lines");
  for (const auto& [box, slot, values] : parts_.back()) {
    const Worker& worker = workers_[slot];
    worker.kernels->solve({values,
                           {as<Mode>(worker.modes[0]) + box.lo[0], as<Mode>(worker.modes[1]) + box.lo[1]},
                           as<Layer>(worker.layers),
                           box.extent(0),
                           box.extent(0) * box.extent(1),
                           box.extent(2),
                           solved_mass_,
                           separation_.ends(separation_.order()[2]),
                           is_levelled},
                          as<double>(worker.buffers[1 - way_.back().buffer]));
  }
}

void Corrector::invert(bool is_levelled) {
  for (std::size_t stage = 1; stage < way_.size(); ++stage) pass(stage, true);
  solve_lines(is_levelled);
  for (std::size_t stage = way_.size() - 1; stage > 0; --stage) pass(stage, false);
}

void Corrector::queue_afresh(const FreshSolve& arrays, bool is_levelled) {
  const auto run = [&](FreshJob job) {
    for_each_block([&](const NodeStep& step, BlockOperator& op, Kernels& kernels) {
      FreshSolve solve = arrays;
      solve.nodes = step;
      solve.unit = model_.unit;
      solve.source = op.array(Coefficient::source).data();
      kernels.run_fresh(job, solve, op.setup());
    });
  };
  run(FreshJob::load);
  invert(is_levelled);
  run(FreshJob::place);
  model_.field.queue_halos();
  run(FreshJob::audit);
}

double Corrector::correct() {
  run_on_nodes(is_compensated_ ? NodeJob::measure_compensated : NodeJob::measure);
  invert();
  run_on_nodes(is_compensated_ ? NodeJob::correct_compensated : NodeJob::correct);
  model_.field.exchange_halos();
  if (is_compensated_) model_.field.exchange_halos(1);
  double greatest = 0;
  for (const Worker& worker : workers_) {
    const double own = worker.kernels->take_greatest_correction();
    greatest = std::isfinite(own) ? std::max(greatest, own) : HUGE_VAL;
  }
  return model_.field.group().reduced(greatest, Reduce::max);
}

}  // namespace exastep::direct
