#include "backend/gpu/cuda_fourier.hpp"

#include "backend/gpu/kernels/arguments.hpp"

namespace exastep::cuda {
namespace {

/// FourierTerms on the host.
class TermTable {
 public:
  explicit TermTable(Index period) : places(2 * period), factors(2 * period), period_(period) {}

  /// No value has terms of more than two places.
  void add(Index value, Index place, const direct::Turn& factor) {
    const Index at = factors[value] == 0.0 || places[value] == place ? value : period_ + value;
    places[at] = static_cast<int>(place);
    factors[at] += factor;
  }

  std::vector<int> places;
  std::vector<direct::Turn> factors;

 private:
  Index period_;
};

class CudaFourier final : public direct::Fourier {
 public:
  CudaFourier(CudaDevice& device, const direct::Period& period, std::span<const direct::Wave> waves)
      : device_(device),
        block_lines_(Index{2} * fourier_values / period.nodes),
        to_modes_(device.kernel(fourier_program(period, device.context().architecture()))),
        from_modes_(device.context().sibling(to_modes_, "from_modes")) {
    const direct::PeriodTerms terms(period, waves);
    std::vector<direct::Turn> nodes(period.nodes);
    for (const auto& [place, factor] : terms.nodes) nodes[place] = factor;
    TermTable by_mode(period.nodes);
    TermTable by_bin(period.nodes);
    for (Index i = 0; i < std::ssize(terms.modes); ++i) {
      by_mode.add(i / 2, terms.modes[i].place, terms.modes[i].factor);
      by_bin.add(terms.modes[i].place, i / 2, terms.modes[i].factor);
    }
    there_ = back_ = {keep<Complex>(terms.turns), keep<Complex>(nodes), {}};
    there_.modes = {keep<int>(by_mode.places), keep<Complex>(by_mode.factors)};
    back_.modes = {keep<int>(by_bin.places), keep<Complex>(by_bin.factors)};
  }

  void multiply(const direct::Product& product, bool is_forward) const override {
    const gpu::Launch launch{static_cast<unsigned>(divide_up(product.lines, block_lines_)), 1, fourier_threads};
    device_.queue(Lane::main)
        .stream()
        .launch(is_forward ? to_modes_ : from_modes_, launch, product, is_forward ? there_ : back_);
  }

 private:
  template <class Element, class Value>
  const Element* keep(const std::vector<Value>& values) {
    return as<Element>(arrays_.emplace_back(device_.upload(std::as_bytes(std::span(values)))));
  }

  CudaDevice& device_;
  Index block_lines_;
  const gpu::Kernel& to_modes_;
  gpu::Kernel from_modes_;
  std::vector<Memory> arrays_;
  FourierTables there_{};
  FourierTables back_{};
};

}  // namespace

std::unique_ptr<direct::Fourier> make_cuda_fourier(CudaDevice& device, const direct::Period& period,
                                                   std::span<const direct::Wave> waves) {
  return std::make_unique<CudaFourier>(device, period, waves);
}

}  // namespace exastep::cuda
