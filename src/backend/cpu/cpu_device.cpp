#include "backend/cpu/cpu_device.hpp"

#include <omp.h>

#include <numeric>
#define KN(n, d) (getenv("K_" n) ? atoi(getenv("K_" n)) : d)

#include "backend/cpu/pipeline.hpp"
#include "backend/host_device.hpp"

namespace exastep {
namespace {

/// The most sweeps whose ring of slices fits an L2 cache.
int fused_sweeps(const Terms& terms) { return terms.dims == 2 ? KN("D", 16) : KN("D", 4); }

/// Below this many updates in a pass, waking another thread costs more than it gives.
constexpr Index updates_per_thread = 20'000;

/// Tiles are narrow enough for a few rows to stay in L1, and numerous enough for every thread to get an equal share.
std::vector<Box> tiles_of(const Pass& pass, int dims, int element_bytes, Index threads) {
  const Index row_bytes = dims == 2 ? KN("W", 4096) : KN("W", 2048);
  const Index plane_rows = KN("Y", 32);
  Point largest = pass.target.shape();
  largest[0] = row_bytes / element_bytes;
  if (dims == 3) largest[1] = std::max(plane_rows, plane_rows * largest[0] / pass.target.extent(0) / 2);
  const std::vector<Box> columns = chunks(pass.target, largest);

  const int outer = dims - 1;
  const auto count = static_cast<Index>(columns.size());
  const Index balanced = count >= 8 * threads ? 1 : threads / std::gcd(count, threads);
  const Index parts = std::min(balanced, pass.target.extent(outer));
  std::vector<Box> tiles;
  for (Index part = 0; part < parts; ++part) {
    for (const Box& column : columns) tiles.push_back(share(column, outer, part, parts));
  }
  return tiles;
}

template <class Real>
class CpuSweeper final : public Sweeper {
 public:
  CpuSweeper(const SweepSetup& setup, const Operator<Real>& op)
      : geometry_(setup.geometry),
        terms_(setup.terms),
        op_(op),
        kernels_(cpu::choose_row_kernels(terms_, Real{})),
        scratch_(omp_get_max_threads()) {}

  [[nodiscard]] int max_sweeps() const override { return fused_sweeps(terms_); }

  void run(const Pass& pass, const std::byte* in, std::byte* out, double* squares) override {
    const cpu::PassContext<Real> context{
        geometry_, terms_, op_, kernels_, pass, reinterpret_cast<const Real*>(in), reinterpret_cast<Real*>(out)};
    const Index threads =
        std::clamp<Index>(pass.target.cells() * pass.sweeps / updates_per_thread, 1, std::ssize(scratch_));
    const std::vector<Box> tiles = tiles_of(pass, terms_.dims, sizeof(Real), threads);

    // Summed by tile, so that the norm does not depend on which thread finishes first.
    std::vector<std::vector<double>> sums(tiles.size());
#pragma omp parallel for schedule(static) num_threads(threads)
    for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
      std::vector<Real>& scratch = scratch_[omp_get_thread_num()];
      sums[tile].resize(pass.sweeps);
      if (terms_.dims == 2) {
        cpu::Pipeline<Real, 2>(context, tiles[tile], scratch).run(sums[tile]);
      } else {
        cpu::Pipeline<Real, 3>(context, tiles[tile], scratch).run(sums[tile]);
      }
    }
    for (int sweep = 0; pass.measure && sweep < pass.sweeps; ++sweep) {
      squares[sweep] = 0;
      for (const std::vector<double>& of_tile : sums) squares[sweep] += of_tile[sweep];
    }
  }

 private:
  BlockGeometry geometry_;
  Terms terms_;
  Operator<Real> op_;
  cpu::RowKernels<Real> kernels_;
  std::vector<std::vector<Real>> scratch_;  ///< One for each thread.
};

class CpuDevice final : public HostDevice {
 public:
  [[nodiscard]] std::string backend() const override { return "cpu"; }

  [[nodiscard]] int preferred_depth(const Terms& terms, Precision /*precision*/,
                                    const Point& /*shape*/) const override {
    return fused_sweeps(terms);
  }

  std::unique_ptr<Sweeper> make_sweeper(const SweepSetup& setup) override {
    return std::visit(
        [&]<class Real>(const Operator<Real>& op) -> std::unique_ptr<Sweeper> {
          return std::make_unique<CpuSweeper<Real>>(setup, op);
        },
        setup.op);
  }
};

}  // namespace

std::unique_ptr<Device> make_cpu_device() { return std::make_unique<CpuDevice>(); }

}  // namespace exastep
