#include "backend/reference/reference_tasks.hpp"

namespace exastep::multigrid {
namespace {

class ReferenceRunner final : public TaskRunner {
 public:
  explicit ReferenceRunner(int dims) : dims_(dims) {}

  void run(std::span<const Task> chain, double* sums) override {
    for (const Task& task : chain) {
      visit_step(task.step, dims_, [&]<int Dims, Form Kind, class OneStep>(const OneStep& step) {
        run_node_by_node<Dims, Kind>(step, task.box, sums);
      });
    }
  }

 private:
  int dims_;
};

}  // namespace

std::unique_ptr<TaskRunner> make_reference_runner(int dims) { return std::make_unique<ReferenceRunner>(dims); }

}  // namespace exastep::multigrid
