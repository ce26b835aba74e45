#include "backend/direct/kernels.hpp"

namespace exastep::direct {
namespace {

/// Calls `visit.operator()<Job>(op)`.
template <int First = 0, class Visit>
void visit_job(NodeJob job, const SweepSetup& setup, Visit visit) {
  if constexpr (First + 1 < node_job_count) {
    if (static_cast<int>(job) != First) return visit_job<First + 1>(job, setup, visit);
  }
  std::visit([&](const auto& op) { visit.template operator()<static_cast<NodeJob>(First)>(op); }, setup.op);
}

}  // namespace

void HostKernels::tabulate(const Tabulation& tabulation) {
#pragma omp parallel for schedule(static) if (tabulation.shape.outputs > 100)
  for (Index number = 0; number < tabulation.shape.outputs; ++number) tabulation.run(number);
}

long run_node_by_node(const NodeStep& step, const SweepSetup& setup, const Box& box) {
  long greatest = 0;
  visit_job(step.job, setup, [&]<NodeJob Job>(const auto& op) {
    for_each_node(box, [&](const Point& at) {
      greatest = std::max(greatest, size_bits(run_node<Job>(step, op, setup.signature, at.data())));
    });
  });
  return greatest;
}

}  // namespace exastep::direct
