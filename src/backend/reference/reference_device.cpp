#include "backend/reference/reference_device.hpp"

#include "backend/host_device.hpp"
#include "backend/reference/reference_tasks.hpp"

namespace exastep {
namespace {

class ReferenceSweeper final : public Sweeper {
 public:
  explicit ReferenceSweeper(const SweepSetup& setup) : setup_(setup) {}

  [[nodiscard]] int max_sweeps() const override { return 1; }

  void run(const Pass& pass, const std::byte* in, std::byte* out, double* squares) override {
    const double sum = std::visit([&](const auto& op) { return sweep(op, pass, in, out); }, setup_.op);
    if (pass.measured[0]) *squares = sum;
  }

 private:
  template <class Real>
  double sweep(const Operator<Real>& op, const Pass& pass, const std::byte* in, std::byte* out) const {
    const Terms& terms = setup_.terms;
    double squares = 0;
    for_each_node(pass.target, [&](const Point& at) {
      if (pass.hole.contains(at) || is_held(op, terms, at.data())) return;
      const Update<Real> result = update_at(op, terms, reinterpret_cast<const Real*>(in), at.data());
      reinterpret_cast<Real*>(out)[index_in(op, at.data())] = result.value;
      const double scaled = result.residual * op.norm_scale;
      if (setup_.geometry.owned.contains(at)) squares += scaled * scaled;
    });
    return squares;
  }

  SweepSetup setup_;
};

class ReferenceDevice final : public HostDevice {
 public:
  [[nodiscard]] std::string backend() const override { return "reference"; }

  [[nodiscard]] int preferred_depth(const Terms& /*terms*/, Precision /*precision*/,
                                    const Point& /*shape*/) const override {
    return 1;
  }

  std::unique_ptr<multigrid::TaskRunner> make_task_runner(int dims, Precision /*precision*/) override {
    return multigrid::make_reference_runner(dims);
  }

  std::unique_ptr<Sweeper> make_sweeper(const SweepSetup& setup) override {
    return std::make_unique<ReferenceSweeper>(setup);
  }
};

}  // namespace

std::unique_ptr<Device> make_reference_device() { return std::make_unique<ReferenceDevice>(); }

}  // namespace exastep
