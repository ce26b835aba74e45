// Walks take what lies out of the sides' reach on a large block, and tiles all the rest. A program that masks its sides
// needs neither.
#include <future>

#include "backend/gpu/cuda_device.hpp"
#include "backend/gpu/kernels/stencil_arguments.hpp"
#include "backend/gpu/stencil/walk.hpp"
#include "backend/gpu/walk_plan.hpp"

namespace exastep::cuda {
namespace {

/// On fewer nodes, a walk cannot fill the GPU. On fewer than the second, one for a short pass is not worth compiling.
constexpr Index least_walked_nodes = Index{1} << 17;
constexpr Index least_nodes_of_short_walks = Index{1} << 23;

Margins margins_from(const stencil::Reach& reach) {
  Margins margins{};
  std::ranges::copy(reach.below, std::begin(margins.below));
  std::ranges::copy(reach.above, std::begin(margins.above));
  return margins;
}

int most_fused(const stencil::Program& program) {
  if (program.masks_sides) return 1;
  const Index reach = program.domain.dims == 2 ? 32 : 8;
  return static_cast<int>(std::clamp<Index>(reach / std::max<Index>(program.radius, 1), 1,
                                            std::min(max_fused_sweeps, program.most_sweeps())));
}

class CudaRunner final : public StencilRunner {
 public:
  CudaRunner(CudaDevice& device, const StencilSetup& setup)
      : device_(device), setup_(setup), program_(*setup.program), sweeps_(std::min(setup.depth, most_fused(program_))) {
    if (setup.owned.cells() < least_walked_nodes || program_.is_set_up || program_.masks_sides) return;
    const std::optional<WalkShape> shape = walk_of(sweeps_, false);
    whole_walk_ = shape ? shape : walk_of(sweeps_, true);
    if (whole_walk_) sweeps_ = whole_walk_->sweeps;
  }

  [[nodiscard]] int max_sweeps() const override { return sweeps_; }
  [[nodiscard]] bool fills_device() const override { return whole_walk_ && program_.domain.dims == 2; }
  void prepare(const Pass& pass) override { launches_of(pass); }

  void run(const Pass& pass, const StencilArguments& arguments) override {
    Launches& launches = launches_of(pass);
    const Layout& layout = setup_.layout;
    StencilPass common{
        {layout.origin, {1, layout.stride[1], layout.stride[2]}}, range_of(layout.box), program_.noise, arguments.step};
    std::vector<std::uint64_t> bound = bindings(arguments);
    const gpu::Stream& stream = device_.queue(pass.lane).stream();
    const auto launch = [&](const gpu::Kernel& kernel, const gpu::Launch& shape, void* work) {
      std::array<void*, 3> addresses{&common, bound.data(), work};
      stream.launch_with(kernel, shape, addresses.data());
    };
    for (auto& [blocks, work] : launches.nodes) launch(*node_kernel_, {blocks, 1, stencil_node_threads}, &work);
    if (launches.tile_blocks > 0) {
      launches.tiles.scratch = scratch_[pass.lane].second.get();
      launch(*tile_kernel_, {launches.tile_blocks, 1, stencil_tile_threads}, &launches.tiles);
    }
    for (Walks& work : launches.walks) {
      launch(*launches.walk_kernel, {work.blocks, 1, launches.walk_threads, false, launches.shared_bytes}, &work);
    }
  }

 private:
  struct Launches {
    const gpu::Kernel* walk_kernel = nullptr;
    unsigned walk_threads = 0;
    unsigned shared_bytes = 0;
    std::vector<Walks> walks;
    StencilTiles tiles{};
    unsigned tile_blocks = 0;
    std::vector<Memory> tables;
    std::vector<std::pair<unsigned, StencilNodes>> nodes;  ///< With their blocks.
  };

  [[nodiscard]] std::optional<WalkShape> walk_of(int sweeps, bool may_take_fewer) const {
    return choose_walk(program_, sweeps, may_take_fewer, setup_.tile, device_.context().most_shared_bytes());
  }

  /// The bytes of a kernel's Bindings, or more.
  [[nodiscard]] std::vector<std::uint64_t> bindings(const StencilArguments& arguments) const {
    std::vector<std::uint64_t> words;
    for (const std::byte* array : arguments.inputs) words.push_back(gpu::address_of(array));
    words.push_back(0);
    for (const std::byte* array : arguments.outputs) words.push_back(gpu::address_of(array));
    for (std::size_t line = 0; line < arguments.lines.size(); ++line) {
      const Index origin = stencil::line_layout(setup_.layout, program_.lines[line].axes).origin;
      words.push_back(gpu::address_of(arguments.lines[line]) + origin * bytes_of(program_.arithmetic));
    }
    const std::size_t first = words.size() + 1;
    words.resize(first + program_.first_changing + Index{sweeps_} * program_.changing_scalars() + 1);
    with_real(program_.arithmetic, [&]<class Real>(Real) {
      const std::vector<Real> scalars(arguments.scalars.begin(), arguments.scalars.end());
      std::ranges::copy(std::as_bytes(std::span(scalars)), reinterpret_cast<std::byte*>(&words[first]));
    });
    return words;
  }

  /// The part of a box that is worth a walk. It may be empty.
  [[nodiscard]] Box walked_part(const StencilWalk& walk, const Box& box) const {
    // A warp takes as long over a few columns or rows as over all of its own.
    constexpr Index least_columns = 24;
    constexpr Index least_rows = 4;
    const Box region = program_.domain.away_from_boundaries(box, walk.clearance());
    const Index x = setup_.owned.lo[0];
    const Index packet = 16 / bytes_of(program_.arithmetic);
    const Box aligned =
        region.with(0, x + round_up(region.lo[0] - x, packet), x + round_down(region.hi[0] - x, packet));
    return !aligned.empty() && aligned.extent(0) >= least_columns && aligned.extent(1) >= least_rows ? aligned : Box{};
  }

  Launches& launches_of(const Pass& pass) {
    const auto key = std::tuple(pass.target, pass.hole, pass.sweeps, pass.lane);
    if (const auto found = launches_.find(key); found != launches_.end()) return found->second;
    if (program_.masks_sides) return launches_[key] = plan_nodes(pass);
    std::optional<WalkShape> shape = pass.sweeps == sweeps_ ? whole_walk_ : std::nullopt;
    if (!shape && whole_walk_ && setup_.owned.cells() >= least_nodes_of_short_walks)
      shape = walk_of(pass.sweeps, false);
    std::optional<StencilWalk> walk;
    if (shape) walk.emplace(program_, *shape);
    std::vector<Box> walked;
    std::vector<Box> rest;
    for (const Box& box : pass.boxes()) {
      const Box part = walk ? walked_part(*walk, box) : Box{};
      if (!part.empty()) walked.push_back(part);
      std::ranges::copy(subtract(box, part), std::back_inserter(rest));
    }
    const int architecture = device_.context().architecture();
    std::future<const gpu::Kernel*> compiled;
    if (!rest.empty() && tile_kernel_ == nullptr)
      compiled =
          std::async(std::launch::async, [&] { return &device_.kernel(tile_source(program_, sweeps_, architecture)); });
    Launches launches;
    if (walk && !walked.empty()) plan_walks(*walk, walked, launches);
    if (compiled.valid()) tile_kernel_ = compiled.get();
    if (!rest.empty()) plan_tiles(pass, rest, launches);
    return launches_[key] = std::move(launches);
  }

  Launches plan_nodes(const Pass& pass) {
    if (node_kernel_ == nullptr)
      node_kernel_ = &device_.kernel(node_source(program_, device_.context().architecture()));
    const stencil::Unrolled unrolled(program_, 1);
    Index margin = 0;
    for (const stencil::Unrolled::Job& job : unrolled.jobs) {
      if (const int own = unrolled.stage_of(job).margin; own > 0) margin = std::max(margin, own + job.reach.farthest());
    }
    Box inner = program_.domain.box();
    for (int axis = 0; axis < 3; ++axis) {
      if (program_.domain.is_boundary(2 * axis)) inner = inner.with(axis, margin, inner.hi[axis] - margin);
    }
    Launches launches;
    for (const Box& box : pass.boxes()) {
      // One warp wide, so that the warps of a block take one way and end together.
      const Index width = std::min<Index>(box.extent(0), box.extent(1) < 4 ? stencil_node_threads : warp_size);
      const int bits = std::countr_zero(std::bit_ceil(static_cast<unsigned>(width)));
      const Point blocks{divide_up(box.extent(0), Index{1} << bits),
                         divide_up(box.extent(1), stencil_node_threads >> bits)};
      // Planes share the work of finding the nodes, as long as blocks enough are left.
      const Index planes = round_up(std::clamp<Index>(blocks[0] * blocks[1] * box.extent(2) / 8192, 1, 8),
                                    Index{column_height(program_)});
      launches.nodes.push_back({static_cast<unsigned>(blocks[0] * blocks[1] * divide_up(box.extent(2), planes)),
                                {range_of(box),
                                 range_of(inner),
                                 {static_cast<unsigned>(blocks[0]), static_cast<unsigned>(blocks[1])},
                                 bits,
                                 static_cast<int>(planes)}});
    }
    return launches;
  }

  void plan_walks(const StencilWalk& walk, const std::vector<Box>& boxes, Launches& launches) {
    const gpu::Context& context = device_.context();
    launches.walk_kernel = &device_.kernel(walk.source(context.architecture()));
    launches.walk_threads = walk.warps() * warp_size;
    launches.shared_bytes = walk.shared_bytes();
    context.allow_shared_bytes(*launches.walk_kernel, launches.shared_bytes);
    const Index resident =
        Index{context.multiprocessors()} *
        context.resident_blocks(*launches.walk_kernel, walk.warps() * warp_size, launches.shared_bytes);
    for (const Box& box : boxes)
      launches.walks.push_back(
          cover_with_walks(box, program_.domain.dims, walk.written(), walk.extra_steps(), resident));
  }

  /// Tiles are halved until they fill the GPU, unless they would then mostly repeat each other's work.
  [[nodiscard]] std::vector<Box> tiles_of(const std::vector<Box>& boxes, Index reach, Index resident) const {
    const bool is_flat = program_.domain.dims == 2;
    Point largest = is_flat ? Point{128, 128, 1} : Point{64, 32, 32};
    for (;;) {
      std::vector<Box> tiles;
      for (const Box& box : boxes) std::ranges::copy(chunks(box, largest), std::back_inserter(tiles));
      Index& longest = *std::ranges::max_element(largest.rbegin(), largest.rend());
      if (std::ssize(tiles) >= resident || longest <= std::max<Index>(is_flat ? 16 : 8, 2 * reach)) return tiles;
      longest /= 2;
    }
  }

  template <class Item>
  const Item* uploaded(const std::vector<Item>& items, Launches& launches) {
    return as<Item>(launches.tables.emplace_back(device_.upload(std::as_bytes(std::span(items)))));
  }

  void plan_tiles(const Pass& pass, const std::vector<Box>& boxes, Launches& launches) {
    const stencil::Unrolled unrolled(program_, pass.sweeps);
    const Index resident = Index{device_.context().multiprocessors()} *
                           device_.context().resident_blocks(*tile_kernel_, stencil_tile_threads);
    StencilTiles& work = launches.tiles;
    std::vector<Range> tiles;
    for (const Box& tile : tiles_of(boxes, unrolled.reach.farthest(), resident)) {
      tiles.push_back(range_of(tile));
      work.slot_nodes = std::max(work.slot_nodes, round_up(unrolled.reach.around(tile).cells(), warp_size));
    }
    std::vector<TileJob> jobs;
    jobs.reserve(unrolled.jobs.size());
    for (const auto& [stage, sweep, reach, ghosts] : unrolled.jobs)
      jobs.push_back({stage, sweep, margins_from(reach), margins_from(ghosts)});
    std::vector<TileArray> arrays;
    for (const std::vector<int>& of_sweep : unrolled.array_of) {
      for (const int array : of_sweep)
        arrays.push_back({unrolled.arrays[array].slot, margins_from(unrolled.arrays[array].ghosts)});
    }
    std::tie(work.tiles, work.jobs, work.arrays) =
        std::tuple(uploaded(tiles, launches), uploaded(jobs, launches), uploaded(arrays, launches));
    std::ranges::copy(program_.buffers.front().rule.count, std::begin(work.count));
    std::tie(work.reach, work.tile_count, work.job_count, work.sweeps, work.slots) =
        std::tuple(margins_from(unrolled.reach), tiles.size(), jobs.size(), pass.sweeps, unrolled.slots);

    constexpr Index most_scratch_bytes = Index{1} << 28;
    const Index block_bytes = work.slot_nodes * work.slots * bytes_of(program_.arithmetic);
    launches.tile_blocks =
        std::clamp<Index>(most_scratch_bytes / block_bytes, 1, std::min(resident, std::ssize(tiles)));
    auto& [bytes, memory] = scratch_[pass.lane];
    if (bytes >= block_bytes * launches.tile_blocks) return;
    memory = device_.allocate(block_bytes * launches.tile_blocks);
    bytes = block_bytes * launches.tile_blocks;
    device_.queue(Lane::main).wait();  // It clears the memory, and the pass may be on the other lane.
  }

  CudaDevice& device_;
  StencilSetup setup_;
  const stencil::Program& program_;
  int sweeps_;
  std::optional<WalkShape> whole_walk_;
  const gpu::Kernel* tile_kernel_ = nullptr;
  const gpu::Kernel* node_kernel_ = nullptr;
  std::map<Lane, std::pair<Index, Memory>> scratch_;  ///< With its bytes.
  std::map<std::tuple<Box, Box, int, Lane>, Launches> launches_;
};

}  // namespace

int CudaDevice::preferred_depth(const stencil::Program& program, const Point& shape) const {
  const int most = most_fused(program);
  const Index nodes = Box{{}, shape}.cells();
  // Walks on a small block are short, and their start takes a step for each node that the sweeps reach.
  const Index short_reach = program.domain.dims == 2 ? 8 : 2;
  const Index reach = nodes < least_nodes_of_short_walks ? short_reach : 64;
  const auto limit = static_cast<int>(std::clamp<Index>(reach / std::max<Index>(program.radius, 1), 1, most));
  if (nodes < least_walked_nodes) return limit;
  return choose_walk(program, limit, true, std::nullopt, context_.most_shared_bytes()).value_or(WalkShape()).sweeps;
}

ShapeChoices CudaDevice::shape_choices(const stencil::Program& program) const {
  return {{walk_tiles.begin(), walk_tiles.end()}, most_fused(program)};
}

void CudaDevice::compile_ahead(std::span<const stencil::Program* const> programs) {
  std::vector<std::future<void>> compiled;
  for (const stencil::Program* program : programs)
    compiled.push_back(
        std::async(std::launch::async, [this, program] { kernel(node_source(*program, context_.architecture())); }));
  for (std::future<void>& each : compiled) each.get();
}

std::unique_ptr<StencilRunner> CudaDevice::make_stencil_runner(const StencilSetup& setup) {
  return std::make_unique<CudaRunner>(*this, setup);
}

}  // namespace exastep::cuda
