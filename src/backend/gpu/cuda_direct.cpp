#include "backend/gpu/cuda_direct.hpp"

#include <fmt/format.h>

#include "backend/gpu/cuda_device.hpp"
#include "backend/gpu/cuda_fourier.hpp"
#include "backend/gpu/kernels/arguments.hpp"
#include "backend/gpu/work_plan.hpp"

namespace exastep::cuda {
namespace {

class CudaDirectKernels final : public direct::Kernels {
 public:
  explicit CudaDirectKernels(CudaDevice& device)
      : device_(device),
        stream_(device.queue(Lane::main).stream()),
        multiply_(device.kernel(direct_line_program(device.context().architecture()))),
        tabulate_(device.context().sibling(multiply_, "tabulate_modes")),
        solve_(device.context().sibling(multiply_, "solve_lines")),
        greatest_bits_(device.allocate(sizeof(double))) {}

  void prepare(const SweepSetup& setup) override {
    if (!jobs_.empty()) return;
    const gpu::Context& context = device_.context();
    const gpu::Kernel& all =
        device_.kernel(direct_node_program(setup.signature, setup.precision, context.architecture()));
    for (int job = 0; job < direct::node_job_count; ++job)
      jobs_.push_back(context.sibling(all, fmt::format("node_job_{}", job).c_str()));
  }

  void run(const direct::NodeStep& step, const SweepSetup& setup, const Box& box) override {
    constexpr Index most_blocks_y = 65535;
    const Index slices = std::max<Index>(8, divide_up(box.extent(2), most_blocks_y));
    const gpu::Launch launch{blocks(box.extent(0) * box.extent(1), task_threads), blocks(box.extent(2), slices),
                             task_threads};
    const auto launch_with = [&](const auto& op) {
      stream_.launch(jobs_[static_cast<int>(step.job)], launch, step, op, range_of(box), slices, greatest_bits_.get());
    };
    std::visit(launch_with, setup.op);
  }

  double take_greatest_correction() override {
    double size = 0;
    stream_.copy(reinterpret_cast<std::byte*>(&size), greatest_bits_.get(), sizeof(size));
    stream_.clear(greatest_bits_.get(), sizeof(size));
    stream_.wait();
    return size;
  }

  void run_fresh(direct::FreshJob job, direct::FreshSolve solve, const SweepSetup& setup) override {
    if (fresh_jobs_.empty()) prepare_fresh(setup);
    if (job == direct::FreshJob::load) ++serial_;
    solve.refused = as<long>(refused_);
    solve.serial = serial_;
    auto* results = as<direct::Audit>(audits_);
    for (const FreshBoxes& boxes : job == direct::FreshJob::audit ? audited_ : moved_) {
      const unsigned count = std::ranges::max(boxes.first_blocks);
      const auto launch_with = [&](const auto& op) {
        stream_.launch(fresh_jobs_[static_cast<int>(job)], {count, 1, array_threads}, solve, op, boxes, results);
      };
      std::visit(launch_with, setup.op);
      if (job == direct::FreshJob::audit) results += count;
    }
  }

  direct::Audit take_audit() override {
    stream_.wait();
    direct::Audit total;
    for (const direct::Audit& each : std::span(as<direct::Audit>(audits_), audit_count_)) total.merge(each);
    return total;
  }

  std::unique_ptr<direct::Fourier> make_fourier(const direct::Period& period,
                                                std::span<const direct::Wave> waves) override {
    return make_cuda_fourier(device_, period, waves);
  }

  void tabulate(const direct::Tabulation& tabulation) override {
    stream_.launch(tabulate_, {blocks(tabulation.shape.outputs, line_threads), 1, line_threads}, tabulation);
  }

  void multiply(const direct::Product& product) override {
    const unsigned tiles = blocks(product.rows(), product_tile) * blocks(product.lines, product_tile);
    stream_.launch(multiply_, {tiles, 1, product_threads}, product);
  }

  void solve(const direct::LineSystems& systems, double* scratch) override {
    stream_.launch(solve_, {blocks(systems.lines, line_threads), 1, line_threads}, systems, scratch);
  }

 private:
  static unsigned blocks(Index count, Index each) { return static_cast<unsigned>(divide_up(count, each)); }

  /// About that many blocks on each multiprocessor share each launch's nodes, which it counts in 32 bits.
  [[nodiscard]] std::vector<FreshBoxes> fresh_launches(const SweepSetup& setup, Index each) const {
    constexpr Index least_thread_nodes = 4;
    constexpr Index frame_cost = 10;  // Of a node, against an inner one.
    std::vector<FreshBoxes> launches;
    for (const Box& slab : slabs_of(setup.geometry.owned, Index{1} << 29)) {
      const Box inner = direct::fresh_inner_nodes(setup, slab);
      std::vector<Box> parts = subtract(slab, inner);
      parts.insert(parts.begin(), inner);
      const Index work = inner.cells() + frame_cost * (slab.cells() - inner.cells());
      // Rounding up must not add a second wave.
      const Index wave = each * device_.context().multiprocessors() - std::ssize(parts);
      const Index block_work = std::max(divide_up(work, wave), least_thread_nodes * array_threads);
      FreshBoxes& boxes = launches.emplace_back();
      for (std::size_t i = 0; i < parts.size(); ++i) {
        boxes.each[i] = range_of(parts[i]);
        boxes.first_blocks[i + 1] =
            boxes.first_blocks[i] + blocks(parts[i].cells() * (i == 0 ? 1 : frame_cost), block_work);
      }
    }
    return launches;
  }

  void prepare_fresh(const SweepSetup& setup) {
    const gpu::Context& context = device_.context();
    const gpu::Kernel& all =
        device_.kernel(fresh_program(setup.signature.dims, setup.precision, context.architecture()));
    moved_ = fresh_launches(setup, fresh_blocks);
    audited_ = fresh_launches(setup, audit_blocks);
    audit_count_ = 0;
    for (const FreshBoxes& boxes : audited_) audit_count_ += std::ranges::max(boxes.first_blocks);
    audits_ = device_.allocate_staging(audit_count_ * Index{sizeof(direct::Audit)});
    refused_ = device_.allocate(sizeof(long));
    for (const char* name : {"load_nodes", "place_nodes", "audit_nodes"})
      fresh_jobs_.push_back(context.sibling(all, name));
  }

  CudaDevice& device_;
  const gpu::Stream& stream_;
  const gpu::Kernel& multiply_;
  gpu::Kernel tabulate_;
  gpu::Kernel solve_;
  std::vector<gpu::Kernel> jobs_;
  Memory greatest_bits_;
  std::vector<gpu::Kernel> fresh_jobs_;
  std::vector<FreshBoxes> moved_;  ///< The launches that load and place.
  std::vector<FreshBoxes> audited_;
  Memory audits_;
  Index audit_count_ = 0;
  Memory refused_;
  long serial_ = 0;
};

}  // namespace

std::unique_ptr<direct::Kernels> make_cuda_direct_kernels(CudaDevice& device) {
  return std::make_unique<CudaDirectKernels>(device);
}

}  // namespace exastep::cuda
