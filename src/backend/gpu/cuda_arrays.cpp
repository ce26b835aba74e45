#include "backend/gpu/cuda_arrays.hpp"

#include "backend/gpu/cuda_device.hpp"
#include "backend/gpu/kernels/arguments.hpp"
#include "backend/gpu/work_plan.hpp"

namespace exastep::cuda {
namespace {

constexpr Index most_array_blocks = 2048;

/// A launch counts its nodes in 32 bits, and its digits must have room for as many terms.
std::vector<Box> launch_boxes(const Box& box) { return slabs_of(box, Index{1} << 29); }

StridedArray strided(const ArrayView& view, const Point& shift) {
  return {reinterpret_cast<char*>(view.at(shift)), view.format, {view.stride[0], view.stride[1], view.stride[2]}};
}

class CudaArrayWork final : public ArrayWork {
 public:
  explicit CudaArrayWork(CudaDevice& device)
      : device_(device),
        stream_(device.queue(Lane::main).stream()),
        results_(device.allocate_staging(most_array_blocks * sizeof(InnerFindings))),
        digits_(device.allocate(sizeof(Digits))) {}

  void wait_for_all() override { gpu::check(device_.context().current().cuCtxSynchronize(), "running its work"); }

  ValueRange convert(const ArrayView& to, const Point& shift, const LabelledView& from, const Box& box,
                     Scaling scaling) override {
    const Memory labels = from.labels.empty() ? Memory() : device_.upload(std::as_bytes(std::span(from.labels)));
    const gpu::Kernel& kernel = kernels_for(kernels_.empty() ? Precision::f64 : kernels_.begin()->first).convert;
    ValueRange range;
    for (const Box& piece : launch_boxes(box)) {
      run(kernel, piece,
          Conversion{range_of(piece), strided(from.view, {}), strided(to, shift), as<double>(labels),
                     std::ssize(from.labels), scaling.factor, scaling.inverts},
          range);
    }
    return range;
  }

  InnerSums examine(const SweepSetup& setup, const std::byte* field, const Box& box) override {
    const gpu::Kernel& kernel = kernels_for(setup.precision).examine;
    InnerSums sums;
    for (const Box& piece : launch_boxes(box)) {
      stream_.clear(digits_.get(), sizeof(Digits));
      with_stored(setup.precision, [&]<class Stored>(Stored) {
        run(kernel, piece,
            Examination<Stored>{range_of(piece), setup.signature, std::get<Operator<RealOf<Stored>>>(setup.op),
                                reinterpret_cast<const Stored*>(field), as<Digits>(digits_)},
            sums.found);
      });
      Digits digits{};
      stream_.copy(reinterpret_cast<std::byte*>(&digits), digits_.get(), sizeof digits);
      stream_.wait();
      sums.net_source.add_digits(digits.net_source);
      sums.gross_source.add_digits(digits.gross_source);
      sums.integral.add_digits(digits.integral);
    }
    return sums;
  }

 private:
  struct Kernels {
    const gpu::Kernel& examine;
    gpu::Kernel convert;  ///< The same for every precision.
  };

  const Kernels& kernels_for(Precision precision) {
    if (!kernels_.contains(precision)) {
      const gpu::Kernel& examine = device_.kernel(array_program(precision, device_.context().architecture()));
      kernels_.emplace(precision, Kernels{examine, device_.context().sibling(examine, "convert_array")});
    }
    return kernels_.at(precision);
  }

  template <class Work, class Found>
  void run(const gpu::Kernel& kernel, const Box& box, const Work& work, Found& total) {
    const Index blocks = std::min(divide_up(box.cells(), array_threads), most_array_blocks);
    stream_.launch(kernel, {static_cast<unsigned>(blocks), 1, array_threads}, work, as<Found>(results_));
    stream_.wait();
    for (const Found& found : std::span(as<Found>(results_), blocks)) total.merge(found);
  }

  CudaDevice& device_;
  const gpu::Stream& stream_;
  Memory results_;
  Memory digits_;
  std::map<Precision, Kernels> kernels_;
};

}  // namespace

std::unique_ptr<ArrayWork> make_cuda_array_work(CudaDevice& device) { return std::make_unique<CudaArrayWork>(device); }

}  // namespace exastep::cuda
