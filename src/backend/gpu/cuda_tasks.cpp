#include "backend/gpu/cuda_tasks.hpp"

#include "backend/gpu/cuda_device.hpp"
#include "backend/gpu/kernels/arguments.hpp"
#include "backend/gpu/work_plan.hpp"

namespace exastep::cuda {
namespace {

using multigrid::Form;
using multigrid::Task;

constexpr std::size_t form_count = multigrid::all_forms;
constexpr Index most_slices = 8;
/// On each multiprocessor. Threads walk only if this many are left.
constexpr Index least_threads = 4096;

class CudaRunner final : public multigrid::TaskRunner {
 public:
  CudaRunner(CudaDevice& device, int dims, Precision precision)
      : stream_(device.queue(Lane::main).stream()),
        dims_(dims),
        enough_threads_(least_threads * device.context().multiprocessors()) {
    const gpu::Kernel& all = device.kernel(task_program(dims, precision, device.context().architecture()));
    for (const std::string& name : task_kernel_names()) kernels_.push_back(device.context().sibling(all, name.c_str()));
    device.copy_kernel(sizeof(float));
  }

  void run(std::span<const Task> chain, double* sums) override {
    for (const Task& task : chain) {
      if (task.box.empty()) continue;
      multigrid::visit_step(task.step, dims_, [&]<int, Form Kind, class Step>(const Step& step) {
        const auto [launch, blocks] = plan(task, multigrid::is_wide<Step, Kind> ? quad_nodes : 1, sums);
        stream_.launch(kernels_[task.step.index() * form_count + static_cast<int>(Kind)], {blocks, 1, task_threads},
                       step, launch);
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
  std::vector<gpu::Kernel> kernels_;  ///< By step, then by form.
};

template <class... Steps>
std::vector<multigrid::Traits> traits_of(const std::variant<Steps...>* /*any*/) {
  return {Steps::traits...};
}

}  // namespace

std::vector<std::string> task_kernel_names() {
  std::vector<std::string> names;
  for (const multigrid::Traits& traits : traits_of(static_cast<const multigrid::Step*>(nullptr))) {
    for (int form = 0; std::cmp_less(form, form_count); ++form) {
      names.push_back(std::string(traits.name) + "_" + std::to_string(form < traits.forms ? form : 0));
    }
  }
  return names;
}

std::unique_ptr<multigrid::TaskRunner> make_cuda_runner(CudaDevice& device, int dims, Precision precision) {
  return std::make_unique<CudaRunner>(device, dims, precision);
}

}  // namespace exastep::cuda
