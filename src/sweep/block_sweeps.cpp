#include "sweep/block_sweeps.hpp"

#include "base/phase.hpp"
#include "grid/halo_plan.hpp"

namespace exastep {

BlockSweeps::BlockSweeps(const BlockOperator& op, int depth)
    : block_(op.block()),
      domain_(op.setup().geometry.domain),
      depth_(depth),
      radius_(op.setup().signature.radius),
      interior_(interior_of(domain_, block_.owned(), depth * radius_)),
      sweeper_(block_.device().make_sweeper(op.setup())) {}

std::vector<BlockSweeps::Step> BlockSweeps::steps_of(int sweeps, SweepSet measured) const {
  // Where a back end does fewer sweeps in a pass than the halo is deep, its early passes update halo nodes too.
  std::vector<Step> steps;
  for (int first = 0; first < sweeps; first += sweeper_->max_sweeps()) {
    const int now = std::min(sweeps - first, sweeper_->max_sweeps());
    const SweepSet own = measured >> first & ~(~SweepSet() << now);
    steps.push_back(
        {Stage::whole,
         {domain_.reach(block_.owned(), (sweeps - first - now) * radius_), now, own, {}, Lane::main, first}});
  }
  if (!edges_first_ || steps.empty()) return steps;

  Step interior = steps.back();
  interior.stage = Stage::interior;
  interior.pass.target = interior_;
  Step& edges = steps.back();
  edges.stage = Stage::edges;
  edges.pass.hole = interior_;
  edges.pass.lane = Lane::urgent;
  if (!interior_.empty()) steps.push_back(interior);
  return steps;
}

void BlockSweeps::prepare(int sweeps, SweepSet measured) {
  for (const Step& step : steps_of(sweeps, measured)) sweeper_->prepare(step.pass);
}

void BlockSweeps::queue(Stage stage, int sweeps, SweepSet measured, double* squares) const {
  constexpr std::array names{"pass", "edges", "interior"};
  for (const auto& [its_stage, pass] : steps_of(sweeps, measured)) {
    if (its_stage != stage) continue;
    const Phase phase(names[static_cast<int>(stage)]);
    sweeper_->run(pass, field_after(pass.first), field_after(pass.first + pass.sweeps), squares + pass.first);
  }
}

}  // namespace exastep
