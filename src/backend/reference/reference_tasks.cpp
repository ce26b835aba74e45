#include "backend/reference/reference_tasks.hpp"

namespace exastep::multigrid {
namespace {

class ReferenceRunner final : public TaskRunner {
 public:
  explicit ReferenceRunner(int dims) : dims_(dims) {}

  void run(std::span<const Task> chain, double* sums) override {
    for (const Task& task : chain) {
      visit_step(task.step, dims_, [&]<int Dims, Form Kind, class OneStep>(const OneStep& step) {
        for_each_node(task.box, [&](const Point& at) {
          std::array<float, most_sums> terms{};
          run_step<OneStep, Dims, Kind>(step, OneLane(), at.data(), terms.data());
          for (int i = 0; i < OneStep::traits.sums; ++i) sums[i] += terms[i];
        });
      });
    }
  }

 private:
  int dims_;
};

}  // namespace

std::unique_ptr<TaskRunner> make_reference_runner(int dims) { return std::make_unique<ReferenceRunner>(dims); }

}  // namespace exastep::multigrid
