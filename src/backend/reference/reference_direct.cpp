#include "backend/reference/reference_direct.hpp"

#include "backend/direct/elimination_steps.hpp"

namespace exastep::direct {
namespace {

class ReferenceKernels final : public HostKernels {
 public:
  void run(const NodeStep& step, const SweepSetup& setup, const Box& box) override {
    greatest_bits = std::max(greatest_bits, run_node_by_node(step, setup, box));
  }

  void multiply(const Product& product) override {
    std::vector<std::array<double, 2>> inputs(product.depth());
    for (Index line = 0; line < product.lines; ++line) {
      const double* from = product.from + product.start_of(line, product.inputs);
      double* to = product.to + product.start_of(line, product.outputs);
      for (Index column = 0; column < product.depth(); ++column) {
        inputs[column] = {from[column * product.stride], from[product.second_input(column) * product.stride]};
        product.mix_if(Fold::inputs, inputs[column][0], inputs[column][1]);
      }
      for (Index row = 0; row < product.rows(); ++row) {
        std::array<double, 2> sums{};
        for (Index column = 0; column < product.depth(); ++column) {
          for (const int half : {0, 1})
            sums[half] += product.matrix[product.entry(half, row, column)] * inputs[column][half];
        }
        product.mix_if(Fold::outputs, sums[0], sums[1]);
        to[row * product.stride] = sums[0];
        if (product.second_output(row) < product.outputs) to[product.second_output(row) * product.stride] = sums[1];
      }
    }
  }

  void solve(const LineSystems& systems, double* /*scratch*/) override {
    std::vector<double> ratios(systems.length);
    for (Index line = 0; line < systems.lines; ++line) LineSolver<1>(systems, line, 1).solve(ratios.data());
  }
};

}  // namespace

std::unique_ptr<Kernels> make_reference_kernels() { return std::make_unique<ReferenceKernels>(); }

}  // namespace exastep::direct
