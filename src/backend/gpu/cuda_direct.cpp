#include "backend/gpu/cuda_direct.hpp"

#include <fmt/format.h>

#include "backend/gpu/cuda_device.hpp"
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

  CudaDevice& device_;
  const gpu::Stream& stream_;
  const gpu::Kernel& multiply_;
  gpu::Kernel tabulate_;
  gpu::Kernel solve_;
  std::vector<gpu::Kernel> jobs_;
  Memory greatest_bits_;
};

}  // namespace

std::unique_ptr<direct::Kernels> make_cuda_direct_kernels(CudaDevice& device) {
  return std::make_unique<CudaDirectKernels>(device);
}

}  // namespace exastep::cuda
