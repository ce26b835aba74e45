#include "backend/cuda/cuda_sweeper.hpp"

#include "backend/cuda/work_plan.hpp"

namespace exastep::cuda {
namespace {

/// A kernel and the list of rectangles that its blocks take.
struct Job {
  const gpu::Kernel* kernel = nullptr;
  Memory items;
  unsigned blocks = 0;
};

/// The launches of one kind of pass: tiles and strips in 2D; in 3D, columns and faces for each of its boxes.
struct Schedule {
  Job tiles;
  Job strips;
  const gpu::Kernel* column_kernel = nullptr;
  std::vector<Columns> columns;
  const gpu::Kernel* face_kernel = nullptr;
  std::vector<Faces> faces;
  unsigned blocks = 0;  ///< Of all launches.
};

template <class Real>
class CudaSweeper final : public Sweeper {
 public:
  CudaSweeper(CudaDevice& device, const SweepSetup& setup, const Operator<Real>& op)
      : device_(device),
        geometry_(setup.geometry),
        op_(op),
        programs_{setup.terms, precision, tuning_for(setup, precision), device.context().architecture()},
        tallies_(device.allocate(2 * sizeof(Tally))) {}

  [[nodiscard]] int max_sweeps() const override { return programs_.tuning.depth; }

  /// Strips are sized to take every register in one wave.
  [[nodiscard]] bool fills_device() const override { return has_strips(programs_.terms); }

  void prepare(const Pass& pass) override { schedule_of(pass); }

  void run(const Pass& pass, const std::byte* in, std::byte* out, double* squares) override {
    const auto& [tiles, strips, column_kernel, columns, face_kernel, faces, blocks] = schedule_of(pass);
    const PassArguments<Real> arguments{op_,
                                        reinterpret_cast<const Real*>(in),
                                        reinterpret_cast<Real*>(out),
                                        range_of(geometry_.owned),
                                        pass.sweeps,
                                        as<Tally>(tallies_) + static_cast<int>(pass.lane),
                                        blocks,
                                        squares};
    const gpu::Stream& stream = device_.queue(pass.lane).stream();
    if (tiles.blocks > 0) stream.launch(*tiles.kernel, {tiles.blocks, 1, tile_threads}, arguments, tiles.items.get());
    if (strips.blocks > 0) {
      stream.launch(*strips.kernel, {strips.blocks, 1, warp_size, tiles.blocks > 0}, arguments, strips.items.get());
    }
    for (const Columns& work : columns) {
      stream.launch(*column_kernel, {static_cast<unsigned>(count_blocks(work)), 1, column_threads}, arguments, work);
    }
    for (const Faces& work : faces)
      stream.launch(*face_kernel, {work.blocks_x, work.count, face_threads}, arguments, work);
  }

 private:
  static constexpr Precision precision = sizeof(Real) == 4 ? Precision::f32 : Precision::f64;

  /// A kernel measures all its sweeps or none, so that few variants need compiling.
  const Schedule& schedule_of(const Pass& pass) {
    const auto key = std::tuple(pass.target, pass.hole, pass.sweeps, pass.measured.any());
    const auto found = schedules_.find(key);
    if (found != schedules_.end()) return found->second;
    return schedules_[key] = programs_.terms.dims == 2 ? schedule_plane(pass) : schedule_columns(pass);
  }

  Schedule schedule_plane(const Pass& pass) {
    const auto strip_kernel = [&] { return &device_.kernel(programs_.strips(pass.sweeps, pass.measured.any())); };
    StripSlots slots{device_.context().multiprocessors()};
    if (has_strips(programs_.terms)) slots.on_each = device_.context().resident_blocks(*strip_kernel(), warp_size);
    const PlaneWork work = plan_plane(geometry_, pass, programs_.tuning, slots);
    Schedule schedule;
    if (!work.tiles.empty()) schedule.tiles = job_of(&device_.kernel(programs_.tiles(pass.measured.any())), work.tiles);
    if (!work.strips.empty()) schedule.strips = job_of(strip_kernel(), work.strips);
    schedule.blocks = schedule.tiles.blocks + schedule.strips.blocks;
    return schedule;
  }

  Schedule schedule_columns(const Pass& pass) {
    Schedule schedule;
    schedule.column_kernel = &device_.kernel(programs_.columns(pass.measured.any()));
    if (programs_.terms.open_walls) schedule.face_kernel = &device_.kernel(programs_.faces(pass.measured.any()));
    for (const Box& box : pass.boxes()) {
      schedule.columns.push_back(plan_columns(geometry_, box, programs_.tuning, precision));
      schedule.blocks += count_blocks(schedule.columns.back());
      const Faces faces = plan_faces(geometry_.domain, box);
      if (schedule.face_kernel == nullptr || faces.count == 0) continue;
      schedule.faces.push_back(faces);
      schedule.blocks += faces.blocks_x * faces.count;
    }
    return schedule;
  }

  template <class Item>
  Job job_of(const gpu::Kernel* kernel, const std::vector<Item>& items) {
    return {kernel, device_.upload(std::as_bytes(std::span(items))), static_cast<unsigned>(items.size())};
  }

  CudaDevice& device_;
  BlockGeometry geometry_;
  Operator<Real> op_;
  SweepPrograms programs_;
  Memory tallies_;  ///< One for each lane.
  std::map<std::tuple<Box, Box, int, bool>, Schedule> schedules_;
};

}  // namespace

std::unique_ptr<Sweeper> make_cuda_sweeper(CudaDevice& device, const SweepSetup& setup) {
  return std::visit(
      [&]<class Real>(const Operator<Real>& op) -> std::unique_ptr<Sweeper> {
        return std::make_unique<CudaSweeper<Real>>(device, setup, op);
      },
      setup.op);
}

}  // namespace exastep::cuda
