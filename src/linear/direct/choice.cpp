#include "linear/direct/choice.hpp"

#include <fmt/format.h>
#include <omp.h>

#include "linear/direct/corrector.hpp"

namespace exastep::direct {
namespace {

/// Nanoseconds on one device. They are from an H200 and a Zen 3 core, and only their ratios count.
struct Costs {
  double cycle_node;  ///< With `cycle`, of an iteration of multigrid.
  double cycle;
  double node;  ///< Of a correction's passes over memory.
  double multiplication;
  double entry;           ///< Of the two matrices of modes.
  double line_step;       ///< From one node of a line to the next, however few lines there are.
  double exchanged_node;  ///< Each way.
};

/// On the host: a mode, a node of an array that is checked for layers, and a message.
constexpr double mode_cost = 1000;
constexpr double checked_node_cost = 3;
constexpr double message_cost = 1e4;

Costs costs_on(const Device& device, double threads) {
  const std::optional<GpuIdentity> gpu = device.gpu();
  if (!gpu) return {12 / threads, 2e4, 10 / threads, 0.06 / threads, 10 / threads, 15, 3};
  // Only the data centre's GPUs are fast in f64.
  const bool is_fast = gpu->architecture % 10 == 0 && gpu->architecture <= 100;
  return {0.06, 4e5, 0.04, is_fast ? 7e-5 : 3e-3, 0.05, 500, 0.2};
}

bool is_sooner(const Model& model, const Separation& separation, const std::vector<Pencils>& way) {
  const Site& site = model.field.transport().site();
  const double threads = omp_get_max_threads();
  const Costs costs = costs_on(*site.devices.front(), threads);
  const auto most_nodes = [&](const Pencils& pencils) {
    Index most = 0;
    for (int slot = 0; slot < site.slots(); ++slot) most = std::max(most, pencils.nodes_on({site.group.rank(), slot}));
    return static_cast<double>(most);
  };
  const double devices = site.group.size() * site.slots();
  const double nodes = most_nodes(way.front());
  double correction =
      costs.node * nodes + costs.line_step * static_cast<double>(separation.nodes().extent(separation.order()[2]));
  double set_up = separation.has_arrays() ? checked_node_cost * nodes : 0;
  for (const Pencils& pencils : std::span(way).subspan(1)) {
    if (!pencils.transformed) {
      correction += 2 * (costs.exchanged_node * most_nodes(pencils) + message_cost * (devices - 1));
      // Each device works out the messages of all its peers.
      set_up += 10 * devices * devices * devices;
      continue;
    }
    const ModalAxis axis = separation.modal_axis(separation.order()[*pencils.transformed]);
    const std::optional<Period> period = fourier_period(model, axis);
    const auto depth = static_cast<double>(axis.shape().depth());
    const double multiplications = period ? period->multiplications(axis.chain.nodes, site.on_gpu) : depth;
    correction += 2 * costs.multiplication * most_nodes(pencils) * multiplications;
    set_up += static_cast<double>(axis.shape().outputs) * (mode_cost / threads + (period ? 0 : costs.entry * depth));
  }
  // In f32 a steady solve needs a second correction to vouch for the first. Steps share the set-up.
  const bool is_f64 = model.field.precision() == Precision::f64;
  const double direct = model.problem.time ? correction + set_up / 16 : (is_f64 ? 1 : 2) * correction + set_up;
  const double cycles = (is_f64 ? 8 : 5) * (model.equation.signature.varies(Coefficient::conductivity) ? 2 : 1);
  return !site.group.any(direct > cycles * (costs.cycle_node * nodes + costs.cycle * std::min(devices, 4.0)));
}

/// Beyond this contrast, the rounding of the best layer's residuals may keep corrections from shrinking.
constexpr double most_contrast = 1e15;

}  // namespace

std::optional<Separation> choose_separation(const Model& model) {
  const Problem& problem = model.problem;
  const bool is_asked = problem.method == Method::direct;
  if (!is_asked && (problem.method || model.conductivity().greatest > most_contrast * model.conductivity().least))
    return std::nullopt;
  Separation separation(model);
  if (!separation.obstacle()) {
    const Separation first = problem.grid.open ? separation.opened() : separation;
    const std::vector<Pencils> way = plan_pencils(model, first);
    if (!is_asked && !is_sooner(model, first, way)) return std::nullopt;
    if (const std::optional<std::string> lack = lack_of_room(model, first, way)) {
      if (!is_asked) return std::nullopt;
      problem.grid_place.refuse(fmt::format("{}; use fewer points or more machines{}", *lack,
                                            problem.grid.open ? "" : ", or method = \"multigrid\""));
    }
    separation.check_arrays();
  }
  const std::optional<Obstacle>& obstacle = separation.obstacle();
  if (obstacle && is_asked) {
    obstacle->place.refuse(fmt::format(
        "{}, so the problem does not separate, as the direct method needs; remove solver.method", obstacle->cause));
  }
  return obstacle ? std::nullopt : std::optional(separation);
}

}  // namespace exastep::direct
