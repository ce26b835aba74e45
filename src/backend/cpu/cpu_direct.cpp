// The direct method's steps in threads and vectors. Highway compiles this file once for each instruction set.
#include "backend/cpu/cpu_direct.hpp"

#include <omp.h>

#include "backend/cpu/cpu_fourier.hpp"
#include "backend/cpu/line_runs.hpp"
#include "backend/cpu/targets.hpp"
#include "backend/direct/elimination_steps.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/cpu_direct.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace exastep::direct::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Index least_nodes_for_threads = Index{1} << 13;

/// The nodes of a row that go through a step together.
constexpr Index run_nodes = 512;

/// For nodes on no boundary, which share their equation but for the source.
template <bool Steady, class Real>
[[gnu::flatten]] void measure_uniform(const NodeStep& step, const Operator<Real>& op, const Signature& whole, Point at,
                                      Index count) {
  Signature signature = whole;
  NodeEquation<double> equation = interior_equation_at<double>(op, signature, at.data());
  const Index index = index_in(op, at.data());
  double* work = &step.work_at(at.data());
  std::array<double, run_nodes> residuals;  // NOLINT(cppcoreguidelines-pro-type-member-init): written before it is read
  for (Index i = 0; i < count; ++i, ++at[0])
    residuals[i] = slot_at(op, signature, Coefficient::source, at.data(), index + i);
  // Known at compile time, these leave the loop without a branch. In a plane, a node is its own neighbour along z.
  const std::array strides{op.stride[0], op.stride[1], signature.dims == 3 ? op.stride[2] : 0};
  signature.dims = 3;
  signature.steady = Steady;
  equation.on_boundary = true;
  const Real* field = static_cast<const Real*>(step.field) + index;
  const Real* anchor = static_cast<const Real*>(step.spare) + index;
  for (Index i = 0; i < count; ++i) {
    equation.rhs = residuals[i];
    residuals[i] = stage_residual(signature, equation, step.mass, {field + i, strides.data()}, anchor + i);
  }
  for (Index i = 0; i < count; ++i) work[i * step.in_work.stride[0]] = residuals[i];
}

template <NodeJob Job, class Real>
long run_plain(const NodeStep& shared, const Operator<Real>& op, const Box& row) {
  const NodeStep step = shared;  // No store can then seem to change it.
  const auto [first, y, z] = row.lo;
  long greatest = 0;
  for (Index x = first, end = row.hi[0]; x < end; ++x)
    greatest = std::max(greatest, size_bits(run_node<Job>(step, op, {}, Point{x, y, z}.data())));
  return greatest;
}

/// Returns the `size_bits` of the greatest correction.
template <class Real>
long run_row(const NodeStep& step, const SweepSetup& setup, const Box& row) {
  const auto& op = std::get<Operator<Real>>(setup.op);
  if (step.job == NodeJob::correct) return run_plain<NodeJob::correct>(step, op, row);
  if (step.job == NodeJob::move_anchor) return run_plain<NodeJob::move_anchor>(step, op, row);
  const Box inner = setup.geometry.domain.away_from_boundaries(row, 1);
  if (step.job != NodeJob::measure || !step.rows_are_uniform || inner.empty())
    return run_node_by_node(step, setup, row);
  if (row.lo[0] < inner.lo[0]) run_node_by_node(step, setup, row.with(0, row.lo[0], inner.lo[0]));
  const auto measure = setup.signature.steady ? measure_uniform<true, Real> : measure_uniform<false, Real>;
  measure(step, op, setup.signature, inner.lo, inner.extent(0));
  return inner.hi[0] < row.hi[0] ? run_node_by_node(step, setup, row.with(0, inner.hi[0], row.hi[0])) : 0;
}

/// Multiplies some lines at a time, each in a lane. Their inputs stay in L1 while the matrix streams past.
class TileProduct {
 public:
  using Tag = hn::CappedTag<double, 8>;
  static constexpr Index lanes = hn::MaxLanes(Tag());
  /// With a group of rows, twelve sums: they and their operands fill AVX2's registers.
  static constexpr Index vectors = 3;
  static constexpr Index width = vectors * lanes;

  explicit TileProduct(const Product& product)
      : product_(product),
        depth_(product.depth()),
        rows_(round_up(product.rows(), Product::row_group)),
        inputs_(hwy::AllocateAligned<double>(2 * depth_ * width)),
        sums_(hwy::AllocateAligned<double>(2 * rows_ * width)) {}

  void multiply(Index first) {
    gather(first);
    const NextLines<width> next(product_, first);
    const Index fetched_at_once = divide_up(product_.inputs * Product::row_group, 2 * rows_);
    Index fetched = 0;
    for (const int half : {0, 1}) {
      for (Index row = 0; row < rows_; row += Product::row_group) {
        for (const Index end = std::min(fetched + fetched_at_once, product_.inputs); fetched < end; ++fetched)
          next.fetch(fetched);
        multiply_group(product_.matrix + product_.entry(half, row, 0), &inputs_[half * depth_ * width],
                       &sums_[(half * rows_ + row) * width]);
      }
    }
    scatter(first);
  }

 private:
  void multiply_group(const double* matrix, const double* inputs, double* to) const {
    constexpr Tag tag;
    std::array<std::array<hn::Vec<Tag>, vectors>, Product::row_group> sums;  // NOLINT(*-member-init): filled next
    for (auto& row : sums) row = {hn::Zero(tag), hn::Zero(tag), hn::Zero(tag)};
    for (Index column = 0; column < depth_; ++column, matrix += Product::row_group, inputs += width) {
      const std::array own{hn::Load(tag, inputs), hn::Load(tag, inputs + lanes), hn::Load(tag, inputs + 2 * lanes)};
      for (Index row = 0; row < Product::row_group; ++row) {
        const auto factor = hn::Set(tag, matrix[row]);
        for (Index i = 0; i < vectors; ++i) sums[row][i] = hn::MulAdd(factor, own[i], sums[row][i]);
      }
    }
    for (Index row = 0; row < Product::row_group; ++row) {
      for (Index i = 0; i < vectors; ++i) hn::Store(sums[row][i], tag, to + row * width + i * lanes);
    }
  }

  template <Index Count>
  static void move_pairs(const Product& product, Fold mixed, const double* __restrict__ first,
                         const double* __restrict__ second, double* first_to, double* second_to) {
    std::array<double, Count> one;    // NOLINT(*-member-init): filled next
    std::array<double, Count> other;  // NOLINT(*-member-init): filled next
    std::copy_n(first, Count, one.begin());
    std::copy_n(second, Count, other.begin());
    for (Index i = 0; i < Count; ++i) product.mix_if(mixed, one[i], other[i]);
    std::copy_n(other.begin(), Count, second_to);
    std::copy_n(one.begin(), Count, first_to);
  }

  [[gnu::flatten]] void gather(Index first) {
    for_each_run<width>(product_, first, product_.inputs, [&]<Index Count>(Index lane, Index start) {
      const Product own = product_;
      const double* from = own.from + start;
      double* to = &inputs_[lane];
      for (Index column = 0, depth = depth_; column < depth; ++column, to += width) {
        move_pairs<Count>(own, Fold::inputs, from + column * own.stride, from + own.second_input(column) * own.stride,
                          to, to + depth * width);
      }
    });
  }

  [[gnu::flatten]] void scatter(Index first) {
    for_each_run<width>(product_, first, product_.outputs, [&]<Index Count>(Index lane, Index start) {
      const Product own = product_;
      const double* from = &sums_[lane];
      double* to = own.to + start;
      for (Index row = 0, rows = rows_; row < own.rows(); ++row, from += width) {
        // Where there is no second output, the first overwrites it.
        const Index second = own.second_output(row) < own.outputs ? own.second_output(row) : row;
        move_pairs<Count>(own, Fold::outputs, from, from + rows * width, to + row * own.stride,
                          to + second * own.stride);
      }
    });
  }

  const Product& product_;
  Index depth_;
  Index rows_;
  hwy::AlignedFreeUniquePtr<double[]> inputs_;  ///< With `sums_`: by half, then by column or row, then by lane.
  hwy::AlignedFreeUniquePtr<double[]> sums_;
};

/// A kilobyte of each plane, which the hardware's prefetcher can follow.
constexpr int lines_at_once = 128;

[[gnu::flatten]] void solve_lines(const LineSystems& systems, Index first, int count, double* ratios) {
  LineSolver<lines_at_once>(systems, first, count).solve(ratios);
}

class CpuKernels final : public HostKernels {
 public:
  void run(const NodeStep& step, const SweepSetup& setup, const Box& box) override {
    const auto run_own = setup.precision == Precision::f64 ? run_row<double> : run_row<float>;
    long greatest = greatest_bits;
    const Index runs = divide_up(box.extent(0), run_nodes);
#pragma omp parallel for collapse(3) reduction(max : greatest) if (box.cells() > least_nodes_for_threads)
    for (Index z = box.lo[2]; z < box.hi[2]; ++z) {
      for (Index part = 0; part < runs; ++part) {
        for (Index y = box.lo[1]; y < box.hi[1]; ++y) {
          const Index x = box.lo[0] + part * run_nodes;
          const Box row{{x, y, z}, {std::min(x + run_nodes, box.hi[0]), y + 1, z + 1}};
          greatest = std::max(greatest, run_own(step, setup, row));
        }
      }
    }
    greatest_bits = greatest;
  }

  std::unique_ptr<Fourier> make_fourier(const Period& period, std::span<const Wave> waves) override {
    return make_cpu_fourier(period, waves);
  }

  void multiply(const Product& product) override {
#pragma omp parallel if (product.lines * product.inputs > least_nodes_for_threads)
    {
      TileProduct tile(product);
#pragma omp for schedule(static)
      for (Index first = 0; first < product.lines; first += TileProduct::width) tile.multiply(first);
    }
  }

  void solve(const LineSystems& systems, double* /*scratch*/) override {
    const Index threads = systems.lines * systems.length > least_nodes_for_threads ? omp_get_max_threads() : 1;
    const Index count = std::min<Index>(lines_at_once, divide_up(systems.lines, threads));
    ratios_.resize(std::max<std::size_t>(ratios_.size(), threads * count * systems.length));
#pragma omp parallel for schedule(static) if (threads > 1)
    for (Index first = 0; first < systems.lines; first += count) {
      solve_lines(systems, first, static_cast<int>(std::min(count, systems.lines - first)),
                  &ratios_[omp_get_thread_num() * count * systems.length]);
    }
  }

 private:
  std::vector<double> ratios_;
};

void make_kernels(std::unique_ptr<Kernels>* kernels) { *kernels = std::make_unique<CpuKernels>(); }

}  // namespace
}  // namespace exastep::direct::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace exastep::direct {

HWY_EXPORT(make_kernels);

std::unique_ptr<Kernels> make_cpu_kernels() {
  std::unique_ptr<Kernels> kernels;
  HWY_DYNAMIC_DISPATCH(make_kernels)(&kernels);
  return kernels;
}

}  // namespace exastep::direct
#endif
