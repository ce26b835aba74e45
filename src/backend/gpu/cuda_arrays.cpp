#include "backend/gpu/cuda_arrays.hpp"

#include <bit>

#include "backend/gpu/cuda_device.hpp"
#include "backend/gpu/kernels/arguments.hpp"
#include "backend/gpu/work_plan.hpp"
#include "backend/host_arrays.hpp"

namespace exastep::cuda {
namespace {

/// A launch counts its nodes in 32 bits, and its digits must have room for as many terms.
constexpr Index most_launch_nodes = Index{1} << 29;

/// Arrays cross the bus in slabs of this size. The host's threads copy one while the bus carries another.
constexpr Index slab_bytes = Index{16} << 20;

StridedArray strided(const ArrayView& view) {
  const Index bytes = view.format.bytes;
  return {reinterpret_cast<char*>(view.data), {view.stride[0] * bytes, view.stride[1] * bytes, view.stride[2] * bytes}};
}

ArrayView dense_view(std::byte* memory, const Box& box, NumberFormat format) {
  const Layout layout = Layout::dense(box);
  return {memory + layout.origin * format.bytes, format, layout.stride};
}

/// Memory that grows as needed. Few sizes occur, so that the next call finds them in the pool.
class Room {
 public:
  Room(Device& device, bool on_host) : device_(device), on_host_(on_host) {}

  template <class Element = std::byte>
  Element* for_count(Index count) {
    if (const std::size_t bytes = count * sizeof(Element); bytes > bytes_) {
      const auto size = static_cast<Index>(std::bit_ceil(bytes));
      memory_ = on_host_ ? device_.allocate_staging(size) : device_.allocate(size);
      bytes_ = size;
    }
    return as<Element>(memory_);
  }

 private:
  Device& device_;
  bool on_host_;
  Memory memory_;
  std::size_t bytes_ = 0;
};

class CudaArrayWork final : public ArrayWork {
 public:
  explicit CudaArrayWork(CudaDevice& device)
      : device_(device), stream_(device.queue(Lane::main).stream()), processors_(device.context().multiprocessors()) {}

  void wait_for_all() override { gpu::check(device_.context().current().cuCtxSynchronize(), "running its work"); }

  ValueRange convert(const ArrayView& to, const Point& shift, const LabelledView& from, const Box& box,
                     Scaling scaling) override {
    const Memory labels = from.labels.empty() ? Memory() : device_.upload(std::as_bytes(std::span(from.labels)));
    const Conversion how{from.view.format,        to.format,      as<double>(labels),
                         std::ssize(from.labels), scaling.factor, scaling.inverts};
    const ArrayView target{to.at(shift), to.format, to.stride};
    const bool uploads = from.view.gpu < 0;
    const bool downloads = to.gpu < 0;
    const NumberFormat crossing = uploads ? how.from : how.to;
    const std::vector<Box> slabs =
        slabs_of(box, uploads || downloads ? slab_bytes / crossing.bytes : most_launch_nodes);
    const Index room = uploads || downloads ? std::min(slab_bytes, box.cells() * crossing.bytes) : 0;
    std::byte* pinned = staged_.for_count(2 * room);
    std::byte* scratch = scratch_.for_count(room);
    const Index most_blocks = 8 * processors_;
    auto* results = results_.for_count<ValueRange>(2 * most_blocks);
    const std::array done{device_.queue(Lane::main).make_marker(false), device_.queue(Lane::main).make_marker(false)};

    const auto begin = [&](const Box& slab, Index turn) {
      const ArrayView on_gpu = dense_view(scratch, slab, crossing);
      if (uploads) copy_numbers(dense_view(pinned + turn * room, slab, crossing), from.view, slab);
      if (uploads) stream_.copy(scratch, pinned + turn * room, slab.cells() * crossing.bytes);
      stream_.launch(kernel("convert_array", {}, array_program), {blocks_for(slab, most_blocks), 1, array_threads},
                     range_of(slab), strided(downloads ? on_gpu : target), strided(uploads ? on_gpu : from.view), how,
                     results + turn * most_blocks);
      if (downloads) stream_.copy(pinned + turn * room, scratch, slab.cells() * crossing.bytes);
      done[turn]->record();
    };
    ValueRange range;
    const auto finish = [&](const Box& slab, Index turn) {
      done[turn]->wait();
      for (const ValueRange& each : std::span(results + turn * most_blocks, blocks_for(slab, most_blocks)))
        range.merge(each);
      if (downloads) copy_numbers(target, dense_view(pinned + turn * room, slab, crossing), slab);
    };
    for (Index i = 0; i <= std::ssize(slabs); ++i) {
      if (i < std::ssize(slabs)) begin(slabs[i], i % 2);
      if (i > 0) finish(slabs[i - 1], (i - 1) % 2);
    }
    return range;
  }

  void assign(const ArrayView& to, const Box& box, double value, bool adds) override {
    for (const Box& slab : slabs_of(box, most_launch_nodes)) {
      stream_.launch(kernel("assign_array", {}, array_program), {blocks_for(slab, 8 * processors_), 1, array_threads},
                     range_of(slab), strided(to), to.format, value, adds);
    }
  }

  void survey(const SurveySetup& block, Goal goal, const Box& box, Survey& total) override {
    const Precision precision = block.setup.precision;
    const bool has_plain = goal != Goal::limits && is_plain(block.setup.signature);
    for (const Box& slab : slabs_of(box, most_launch_nodes)) {
      // Boundaries get blocks of their own, so that the others' warps do not diverge.
      const Box inner = block.setup.geometry.domain.away_from_boundaries(slab, 2);
      const std::vector<Box> frame = subtract(slab, inner);
      auto* results = results_.for_count<Findings<double>>((4 + max_sides) * processors_);
      Digits* digits = cleared_digits(Index{digit_copies} * survey_sums);
      Index count = 0;
      const auto launch = [&](bool plain, std::span<const Box> boxes, Index most_blocks) {
        const unsigned blocks = blocks_for(std::ranges::max(boxes, {}, &Box::cells), most_blocks);
        SurveyBoxes ranges{};
        std::ranges::transform(boxes, std::begin(ranges.each), [](const Box& each) { return range_of(each); });
        const gpu::Kernel& surveyor =
            kernel("survey_boxes", {static_cast<int>(precision), static_cast<int>(goal), plain ? 1 : 0},
                   std::bind_front(survey_program, precision, goal, plain));
        block.visit([&](const auto& own) {
          stream_.launch(surveyor, {blocks, static_cast<unsigned>(boxes.size()), array_threads}, own, ranges, digits,
                         results + count);
        });
        count += blocks * std::ssize(boxes);
      };
      if (!inner.empty()) launch(has_plain, {&inner, 1}, 4 * processors_);
      if (!frame.empty()) launch(false, frame, processors_);
      collect(digits, digit_copies, total.sums);
      for (const Findings<double>& each : std::span(results, count)) total.found.merge(each);
    }
  }

  void sum_fluxes(const SurveySetup& block, std::span<const FluxPiece> pieces, const FluxData& data,
                  std::span<ExactSum> sums) override {
    constexpr Index most_pieces = 65'535;
    const Precision precision = block.setup.precision;
    const gpu::Kernel& summer =
        kernel("sum_fluxes", {static_cast<int>(precision)}, std::bind_front(flux_program, precision));
    while (!pieces.empty()) {
      Index count = 0;
      Box largest;
      for (Index nodes = 0; count < std::min(std::ssize(pieces), most_pieces) && nodes < most_launch_nodes; ++count) {
        nodes += box_of(pieces[count]).cells();
        largest = std::ranges::max(largest, box_of(pieces[count]), {}, &Box::cells);
      }
      auto* listed = staged_.for_count<FluxPiece>(count);
      std::ranges::copy(pieces.first(count), listed);
      Digits* digits = cleared_digits(std::ssize(sums));
      const gpu::Launch shape{blocks_for(largest, divide_up(4 * processors_, std::max<Index>(count, 1))),
                              static_cast<unsigned>(count), array_threads};
      block.visit([&](const auto& own) { stream_.launch(summer, shape, own, data, listed, digits); });
      collect(digits, 1, sums);
      pieces = pieces.subspan(count);
    }
  }

 private:
  static unsigned blocks_for(const Box& box, Index most) {
    return static_cast<unsigned>(std::min(divide_up(box.cells(), array_threads), most));
  }

  /// Generating a program's source takes longer than a small launch, so each is generated once.
  template <class Generate>
  const gpu::Kernel& kernel(const std::string& name, const std::array<int, 3>& variant, Generate generate) {
    gpu::Kernel& found = kernels_[{name, variant}];
    if (found.function == nullptr)
      found = device_.context().sibling(device_.kernel(generate(device_.context().architecture())), name.c_str());
    return found;
  }

  Digits* cleared_digits(Index count) {
    auto* digits = digits_.for_count<Digits>(count);
    stream_.clear(reinterpret_cast<std::byte*>(digits), count * sizeof(Digits));
    return digits;
  }

  /// Waits for the GPU.
  void collect(const Digits* digits, Index copies, std::span<ExactSum> sums) {
    const Index count = copies * std::ssize(sums);
    auto* all = host_digits_.for_count<Digits>(count);
    stream_.copy(reinterpret_cast<std::byte*>(all), reinterpret_cast<const std::byte*>(digits), count * sizeof(Digits));
    stream_.wait();
    for (Index i = 0; i < count; ++i) sums[i % std::ssize(sums)].add_digits(all[i].each);
  }

  CudaDevice& device_;
  const gpu::Stream& stream_;
  Index processors_;
  Room staged_{device_, true};
  Room scratch_{device_, false};
  Room results_{device_, true};
  Room digits_{device_, false};
  Room host_digits_{device_, true};
  std::map<std::pair<std::string, std::array<int, 3>>, gpu::Kernel> kernels_;
};

}  // namespace

std::unique_ptr<ArrayWork> make_cuda_array_work(CudaDevice& device) { return std::make_unique<CudaArrayWork>(device); }

}  // namespace exastep::cuda
