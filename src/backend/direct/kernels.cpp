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

/// Returns false for a source that is not finite.
template <FreshJob Job, int Dims, bool Inner, class Real>
[[gnu::flatten, gnu::noinline]] bool run_fresh_nodes(const FreshSolve& shared, const Operator<Real>& whole,
                                                     const Box& box, Audit& total) {
  static constexpr Signature signature = uniform_signature(Dims);
  const FreshSolve solve = shared;  // No store can then seem to change these.
  const Operator<Real> op = whole;
  // NOLINTBEGIN(misc-const-correctness): only some jobs change these
  Audit found;
  bool is_sound = true;
  // NOLINTEND(misc-const-correctness)
  for_each_node(Box(box), [&](const Point& at) {
    const FreshNode<Real> node(solve, op, signature, at.data(), Inner);
    if constexpr (Job == FreshJob::load) is_sound &= node.load();
    if constexpr (Job == FreshJob::place) node.place();
    if constexpr (Job == FreshJob::audit) node.audit(found);
  });
  total.merge(found);
  return is_sound;
}

template <FreshJob Job, int Dims>
bool run_fresh_slab(const FreshSolve& solve, const SweepSetup& setup, const Box& slab, Audit& found) {
  const auto run = [&](const auto& op) {
    const Box inner = fresh_inner_nodes(setup, slab);
    bool is_sound = run_fresh_nodes<Job, Dims, true>(solve, op, inner, found);
    for (const Box& rest : subtract(slab, inner)) is_sound &= run_fresh_nodes<Job, Dims, false>(solve, op, rest, found);
    return is_sound;
  };
  return std::visit(run, setup.op);
}

template <int Dims>
constexpr std::array fresh_jobs{run_fresh_slab<FreshJob::load, Dims>, run_fresh_slab<FreshJob::place, Dims>,
                                run_fresh_slab<FreshJob::audit, Dims>};

}  // namespace

void HostKernels::run_fresh(FreshJob job, FreshSolve solve, const SweepSetup& setup) {
  audit_ = {};
  if (job != FreshJob::load && is_refused_) {
    audit_.integral = std::nan("");
    return;
  }
  const auto run_slab = (setup.signature.dims == 2 ? fresh_jobs<2> : fresh_jobs<3>)[static_cast<int>(job)];
  const std::vector<Box> slabs = slabs_of(setup.geometry.owned, Index{1} << 14);
  std::vector<Audit> found(slabs.size());
  bool is_sound = true;
#pragma omp parallel for schedule(static) reduction(&& : is_sound) if (slabs.size() > 1)
  for (std::size_t i = 0; i < slabs.size(); ++i) is_sound = run_slab(solve, setup, slabs[i], found[i]) && is_sound;
  // In order, so that the threads' timing changes no digit.
  for (const Audit& each : found) audit_.merge(each);
  is_refused_ = !is_sound;
}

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
