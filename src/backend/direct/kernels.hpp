#pragma once

#include "backend/direct/fourier.hpp"
#include "backend/direct/fresh_steps.hpp"
#include "backend/sweeper.hpp"

namespace exastep::direct {

/// Runs the direct method's steps on a device's main queue.
class Kernels {
 public:
  virtual ~Kernels() = default;

  /// Does now what the first step on such a block would spend on compiling. It comes before any.
  virtual void prepare(const SweepSetup& /*setup*/) {}

  virtual void run(const NodeStep& step, const SweepSetup& setup, const Box& box) = 0;
  /// The size of the greatest correction since the last call. It waits for the queue.
  virtual double take_greatest_correction() = 0;

  /// For the block's own nodes. It keeps `refused` and `serial` itself.
  virtual void run_fresh(FreshJob job, FreshSolve solve, const SweepSetup& setup) = 0;
  /// Of the last such job. It waits for the queue.
  virtual Audit take_audit() = 0;

  /// Null on the `reference` back end. A GPU takes only a period that `fits_gpu`.
  virtual std::unique_ptr<Fourier> make_fourier(const Period& /*period*/, std::span<const Wave> /*waves*/) {
    return nullptr;
  }
  virtual void tabulate(const Tabulation& tabulation) = 0;
  virtual void multiply(const Product& product) = 0;
  /// `scratch` is as large as the values. Only a GPU uses it.
  virtual void solve(const LineSystems& systems, double* scratch) = 0;
};

/// The same for a device in the host's memory, where a product may also replace its input if the lengths agree.
class HostKernels : public Kernels {
 public:
  double take_greatest_correction() final { return std::bit_cast<double>(std::exchange(greatest_bits, 0)); }
  void tabulate(const Tabulation& tabulation) final;
  void run_fresh(FreshJob job, FreshSolve solve, const SweepSetup& setup) final;
  Audit take_audit() final { return audit_; }

 protected:
  long greatest_bits = 0;  ///< As `size_bits` gives them.

 private:
  bool is_refused_ = false;
  Audit audit_;
};

/// Those of a box that a FreshNode may take for inner ones.
inline Box fresh_inner_nodes(const SweepSetup& setup, const Box& box) {
  const auto is_held = [](const auto& op) {
    return std::ranges::any_of(op.boundaries, [](const auto& side) { return side.dirichlet; });
  };
  return setup.geometry.domain.away_from_boundaries(box, std::visit(is_held, setup.op) ? 2 : 1);
}

/// On the host. Returns the `size_bits` of the greatest correction.
long run_node_by_node(const NodeStep& step, const SweepSetup& setup, const Box& box);

}  // namespace exastep::direct
