#include "backend/cpu/stencil/runner.hpp"

#include <omp.h>

#include <numeric>

#include "backend/cpu/stencil/tile_pass.hpp"
#include "base/threads.hpp"

namespace exastep::cpu {
namespace {

/// Below this many additions in a pass, waking another thread costs more than it gives.
constexpr Index work_per_thread = 200'000;

/// That a tile's rings may take. It is most of a large second cache. Where that is small, as on an EPYC, tiles that fit
/// it would lose more to their overlap and their short rows than these do to the third cache.
constexpr Index ring_bytes = 1536 << 10;

/// The largest tile in a box of that width. It is as long as any along the last axis.
Point tile_shape(const Wavefront& wavefront, Index width, std::optional<int> row_bytes) {
  const stencil::Program& program = *wavefront.pass.program;
  const auto& [below, above] = wavefront.pass.reach;
  const Index bytes = bytes_of(program.arithmetic);
  const Index slice = ring_bytes / bytes / std::reduce(wavefront.rings.begin(), wavefront.rings.end());
  const Index overlap_x = round_up(below[0], 64 / bytes) + above[0];
  const Index overlap_y = program.domain.dims == 3 ? below[1] + above[1] : 0;
  // Long rows are what the memory streams fastest, so they shrink only to leave a plane enough of them.
  const Index row =
      row_bytes.value_or(std::clamp<Index>(slice * bytes / std::max<Index>(1, 4 * overlap_y), 1024, 8192));
  const Index columns = std::max(row / bytes - overlap_x, 2 * overlap_x);
  Point shape{round_up(divide_up(width, divide_up(width, columns)), 64 / bytes), 1, 1};
  shape[1] = std::max<Index>({slice / (shape[0] + overlap_x) - overlap_y, 2 * overlap_y, 8});
  shape[program.domain.dims - 1] = Index{1} << 24;
  return shape;
}

template <class Real>
class CpuRunner final : public StencilRunner {
 public:
  explicit CpuRunner(const StencilSetup& setup) : setup_(setup), program_(*setup.program) {}

  [[nodiscard]] int max_sweeps() const override { return std::min(setup_.depth, choices_for(program_).most_sweeps); }

  void run(const Pass& pass, const StencilArguments& arguments) override {
    const Wavefront& wavefront = wavefronts_.try_emplace(pass.sweeps, program_, pass.sweeps).first->second;
    const auto [plan, is_new] = plans_.try_emplace({pass.target, pass.hole, pass.sweeps});
    const Index work = (pass.target.cells() - pass.hole.cells()) * pass.sweeps * (4 + program_.cost());
    const Index threads = std::clamp<Index>(work / work_per_thread, 1, std::ssize(scratch_));
    for (const Box& box : is_new ? pass.boxes() : std::vector<Box>()) add_tiles(wavefront, box, threads, plan->second);

    constexpr Index cached_bytes = 32 << 20;
    const bool streams = setup_.layout.size * Index{sizeof(Real)} * std::ssize(program_.outputs) > cached_bytes;
    const TilePass<Real> shared{setup_.layout, assembled_, wavefront, arguments, machine_, halves_, streams};
    const std::vector<Box>& tiles = plan->second;
    if (threads > 1) {
      in_parallel(std::ssize(tiles), [&](Index tile) { shared.run(tiles[tile], scratch_[omp_get_thread_num()]); });
    } else {
      for (const Box& tile : tiles) shared.run(tile, scratch_.front());
    }
  }

 private:
  void add_tiles(const Wavefront& wavefront, const Box& box, Index threads, std::vector<Box>& tiles) const {
    const Domain& domain = program_.domain;
    const int outer = domain.dims - 1;
    const Point shape = tile_shape(wavefront, box.extent(0), setup_.tile);
    const Index reach = wavefront.pass.reach.farthest();
    // What needs ghosts along the last axis gets thin tiles of its own.
    Box middle = intersect(box, box.with(outer, reach, domain.points[outer] - reach));
    if (domain.periodic[outer]) middle = box;
    std::vector<Box> columns;
    for (Index x = middle.lo[0]; x < middle.hi[0] && !middle.empty(); x += shape[0]) {
      for (const Box& column : chunks(middle.with(0, x, std::min(x + shape[0], middle.hi[0])), shape))
        columns.push_back(column);
    }
    // Each cut repeats some slices, so there are only as many as the threads need to end together.
    const Index wanted = std::ssize(columns) >= 8 * threads ? 1 : threads / std::gcd(std::ssize(columns), threads);
    const Index finer = threads == 1 ? 1 : std::clamp<Index>(middle.extent(outer) / (wanted * 64 * (reach + 1)), 1, 8);
    const Index parts = std::min(wanted * finer, divide_up(middle.extent(outer), reach + 1));
    for (const Box& column : columns) {
      for (Index part = 0; part < parts; ++part) tiles.push_back(share(column, outer, part, parts));
    }
    for (const Box& end : subtract(box, middle)) std::ranges::copy(chunks(end, shape), std::back_inserter(tiles));
  }

  StencilSetup setup_;
  const stencil::Program& program_;
  Machine<Real> machine_ = choose_machine(Real{});
  Assembled assembled_{program_, machine_.lanes* Index{sizeof(Real)}};
  HalfRows halves_ = choose_half_rows(program_.stored);
  std::vector<std::vector<Real>> scratch_{static_cast<std::size_t>(omp_get_max_threads())};  ///< For each thread.
  std::map<int, Wavefront> wavefronts_;                                                      ///< By sweeps.
  std::map<std::tuple<Box, Box, int>, std::vector<Box>> plans_;
};

}  // namespace

int preferred_depth(const stencil::Program& program, const Point& shape) {
  const Index reach = program.domain.dims == 2 ? 16 : 4;
  // A small block stays in the cache anyway, and would only repeat more along its edges.
  const Index room = *std::min_element(shape.begin(), shape.begin() + program.domain.dims) / 16;
  const Index depth = std::min(reach, std::max<Index>(room, 4)) / std::max<Index>(program.radius, 1);
  return static_cast<int>(std::clamp<Index>(depth, 1, choices_for(program).most_sweeps));
}

ShapeChoices choices_for(const stencil::Program& program) {
  const Index reach = program.domain.dims == 3 ? 16 : 48;
  return {{1024, 2048, 4096, 8192, 16384},
          static_cast<int>(std::max<Index>(1, reach / std::max<Index>(program.radius, 1)))};
}

std::unique_ptr<StencilRunner> make_stencil_runner(const StencilSetup& setup) {
  return with_real(setup.program->arithmetic, [&]<class Real>(Real) -> std::unique_ptr<StencilRunner> {
    return std::make_unique<CpuRunner<Real>>(setup);
  });
}

}  // namespace exastep::cpu
