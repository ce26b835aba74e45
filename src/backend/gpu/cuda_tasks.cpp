#include "backend/gpu/cuda_tasks.hpp"

#include "backend/gpu/cuda_device.hpp"
#include "backend/gpu/kernels/arguments.hpp"
#include "backend/gpu/work_plan.hpp"
#include "base/threads.hpp"

namespace exastep::cuda {
namespace {

using multigrid::Form;
using multigrid::Task;

constexpr Index most_slices = 8;
/// On each multiprocessor. Threads walk only if this many are left.
constexpr Index least_threads = 4096;

class CudaRunner final : public multigrid::TaskRunner {
 public:
  CudaRunner(CudaDevice& device, int dims, Precision precision)
      : stream_(device.queue(Lane::main).stream()),
        dims_(dims),
        enough_threads_(least_threads * device.context().multiprocessors()) {
    // One thread would compile for ten seconds.
    in_parallel(multigrid::all_forms, [&](Index form) {
      const gpu::Kernel& all =
          device.kernel(task_program(dims, precision, static_cast<int>(form), device.context().architecture()));
      for (const std::string& name : task_kernel_names())
        kernels_[form].push_back(device.context().sibling(all, name.c_str()));
    });
    device.copy_kernel(sizeof(float));
  }

  void run(std::span<const Task> chain, double* sums) override {
    for (const Task& task : chain) {
      if (task.box.empty()) continue;
      multigrid::visit_step(task.step, dims_, [&]<int, Form Kind, class Step>(const Step& step) {
        const auto [launch, blocks] = plan(task, multigrid::is_wide<Step, Kind> ? quad_nodes : 1, sums);
        stream_.launch(kernels_[static_cast<int>(Kind)][task.step.index()], {blocks, 1, task_threads}, step, launch);
      });
    }
  }

 private:
  [[nodiscard]] std::pair<TaskLaunch, unsigned> plan(const Task& task, Index width, double* sums) const {
    const auto& [lo, hi] = task.box;
    const Index first_x = task.aligned_x + round_down(lo[0] - task.aligned_x, width);
    const Index columns = divide_up(hi[0] - first_x, width);
    const Index rows = dims_ == 3 ? task.box.extent(1) : 1;
    const Index length = task.box.extent(dims_ - 1);
    const Index slices = std::clamp<Index>(columns * rows * length / enough_threads_, 1, most_slices);
    const TaskLaunch launch{
        range_of(task.box),       first_x, static_cast<unsigned>(columns), static_cast<unsigned>(rows),
        static_cast<int>(slices), sums};
    return {launch, static_cast<unsigned>(divide_up(columns * rows * divide_up(length, slices), task_threads))};
  }

  const gpu::Stream& stream_;
  int dims_;
  Index enough_threads_;
  std::array<std::vector<gpu::Kernel>, multigrid::all_forms> kernels_;  ///< By form, then by step.
};

template <class... Steps>
std::vector<std::string> names_of(const std::variant<Steps...>* /*any*/) {
  return {std::string(Steps::traits.name) + "_task" ...};
}

}  // namespace

std::vector<std::string> task_kernel_names() { return names_of(static_cast<const multigrid::Step*>(nullptr)); }

std::unique_ptr<multigrid::TaskRunner> make_cuda_runner(CudaDevice& device, int dims, Precision precision) {
  return std::make_unique<CudaRunner>(device, dims, precision);
}

}  // namespace exastep::cuda
