#include "tools/plan/cycle_cost.hpp"

#include "field/placement.hpp"
#include "linear/multigrid/thresholds.hpp"

namespace exastep::plan {
namespace {

/// The launches of one visit to a level, however small it is.
constexpr double gpu_visit_seconds = 15e-6;
constexpr Index level_halo = 3;

struct LevelShape {
  Tiling tiling;
  double visits = 1;   ///< In a cycle.
  double entries = 1;  ///< From the level above, in a cycle.
};

/// Halves every axis, as on a grid of equal spacings, and merges parts as the solver does.
std::vector<LevelShape> levels_of(Tiling tiling, const Predictor& predictor) {
  const auto least_nodes = static_cast<double>(multigrid::least_block_nodes_on(predictor.rates.on_gpu));
  std::vector<LevelShape> levels;
  std::vector<double> nodes;
  do {
    levels.push_back({tiling});
    nodes.push_back(tiling.domain.nodes());
    for (Index& points : tiling.domain.points) points = divide_up(points, 2);
    while (tiling.devices() > 1 && (tiling.domain.nodes() < static_cast<double>(tiling.devices()) * least_nodes ||
                                    tiling.deepest_halo() <= level_halo)) {
      const auto thickness = [&](int axis) {
        return tiling.split[axis] > 1 ? tiling.block()[axis] : std::numeric_limits<Index>::max();
      };
      tiling.split[std::ranges::min({0, 1, 2}, {}, thickness)] /= 2;
    }
  } while (tiling.domain.nodes() > static_cast<double>(multigrid::Thresholds().most_dense_nodes));
  const Signature& signature = predictor.work.equation.signature;
  const std::vector<int> visits = multigrid::visits_of(nodes, !couplings_vary(signature));
  for (std::size_t number = 1; number < levels.size(); ++number) {
    levels[number].entries = levels[number - 1].visits;
    levels[number].visits = levels[number].entries * visits[number];
  }
  return levels;
}

double node_visits(const std::vector<LevelShape>& levels) {
  double sum = 0;
  for (const LevelShape& level : levels) sum += level.visits * level.tiling.nodes_with(0);
  return sum;
}

double launch_seconds(const std::vector<LevelShape>& levels, bool on_gpu) {
  double visits = 0;
  for (const LevelShape& level : levels) visits += level.visits;
  return on_gpu ? visits * gpu_visit_seconds : 0;
}

/// The whole grid has more levels than a block, and those do not shrink as devices are added. So a device computes for
/// as long as it would on a larger block of its own.
double computing_seconds(const Predictor& predictor, const std::vector<LevelShape>& levels, double cycles) {
  const Tiling& tiling = levels.front().tiling;
  Tiling alone{{tiling.domain.dims, tiling.block(), {}}};
  const double growth = std::max(1.0, node_visits(levels) / node_visits(levels_of(alone, predictor)));
  for (int axis = 0; axis < alone.domain.dims; ++axis) {
    Index& points = alone.domain.points[axis];
    points = std::llround(static_cast<double>(points) * std::pow(growth, 1.0 / alone.domain.dims));
  }
  const Rates& rates = predictor.rates;
  const double launches =
      launch_seconds(levels, rates.on_gpu) - launch_seconds(levels_of(alone, predictor), rates.on_gpu);
  return rates.round_seconds(growth * tiling.nodes_with(0), 1) + cycles * std::max(0.0, launches);
}

}  // namespace

CycleCost cost_of_cycles(const Predictor& predictor, const Tiling& tiling, const std::string& transport) {
  const Cluster& cluster = predictor.cluster;
  const std::vector<LevelShape> levels = levels_of(tiling, predictor);
  const double cycles = predictor.work.kind.method == "implicit" ? cycles_of_a_step : 1;
  CycleCost cost{computing_seconds(predictor, levels, cycles),
                 2 * cluster.reduction_seconds(transport, tiling.devices())};
  cost.waiting +=
      cluster.exchange(transport, tiling.messages(1, cluster.devices_a_node()), bytes_of(predictor.work.precision))
          .seconds;
  Index devices_above = tiling.devices();
  for (const auto& [level, visits, entries] : levels) {
    // The devices that keep a part lie ever further apart.
    const Index distance = tiling.devices() / level.devices();
    const Index neighbours = std::max<Index>(1, cluster.devices_a_node() / distance);
    cost.waiting +=
        2 * visits * cluster.exchange(transport, level.messages(level_halo, neighbours), sizeof(float)).seconds;
    if (std::exchange(devices_above, level.devices()) == level.devices()) continue;
    cost.waiting += 2 * entries * cluster.message_seconds(transport, distance - 1, level.nodes_with(0) * sizeof(float));
  }
  cost.waiting *= cycles;
  return cost;
}

}  // namespace exastep::plan
