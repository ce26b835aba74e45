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

/// The launches of one kind of pass: tiles and strips in 2D, columns and faces in 3D.
struct Schedule {
  Job tiles;
  Job strips;
  Job columns;
  Columns column_work{};
  Job faces;
  Faces face_work{};
};

template <class Real>
class CudaSweeper final : public Sweeper {
 public:
  CudaSweeper(CudaDevice& device, const SweepSetup& setup, const Operator<Real>& op)
      : device_(device),
        geometry_(setup.geometry),
        op_(op),
        programs_{setup.terms, precision, tuning_for(setup.terms, precision, setup.geometry.owned.shape()),
                  device.stream().architecture()},
        tally_(device.allocate(sizeof(Tally))) {}

  [[nodiscard]] int max_sweeps() const override { return programs_.tuning.depth; }

  void prepare(const Pass& pass) override { schedule_of(pass); }

  void run(const Pass& pass, const std::byte* in, std::byte* out, double* squares) override {
    const auto& [tiles, strips, columns, column_work, faces, face_work] = schedule_of(pass);
    const unsigned blocks = tiles.blocks + strips.blocks + columns.blocks + faces.blocks;
    const PassArguments<Real> arguments{op_,
                                        reinterpret_cast<const Real*>(in),
                                        reinterpret_cast<Real*>(out),
                                        range_of(geometry_.owned),
                                        pass.sweeps,
                                        as<Tally>(tally_),
                                        blocks,
                                        squares};
    const gpu::Stream& stream = device_.stream();
    if (tiles.blocks > 0) stream.launch(*tiles.kernel, {tiles.blocks, 1, tile_threads}, arguments, tiles.items.get());
    if (strips.blocks > 0) {
      stream.launch(*strips.kernel, {strips.blocks, 1, warp_size, tiles.blocks > 0}, arguments, strips.items.get());
    }
    if (columns.blocks > 0) stream.launch(*columns.kernel, {columns.blocks, 1, column_threads}, arguments, column_work);
    if (faces.blocks > 0)
      stream.launch(*faces.kernel, {face_work.blocks_x, face_work.count, face_threads}, arguments, face_work);
    if (blocks == 0 && pass.measured.any()) std::fill_n(squares, pass.sweeps, 0.0);  // The whole block is fixed.
  }

 private:
  static constexpr Precision precision = sizeof(Real) == 4 ? Precision::f32 : Precision::f64;

  /// A kernel measures all its sweeps or none, so that few variants need compiling.
  const Schedule& schedule_of(const Pass& pass) {
    const auto key = std::tuple(pass.target.lo, pass.target.hi, pass.sweeps, pass.measured.any());
    const auto found = schedules_.find(key);
    if (found != schedules_.end()) return found->second;
    return schedules_[key] = programs_.terms.dims == 2 ? schedule_plane(pass) : schedule_columns(pass);
  }

  Schedule schedule_plane(const Pass& pass) {
    const auto strip_kernel = [&] { return &device_.kernel(programs_.strips(pass.sweeps, pass.measured.any())); };
    StripSlots slots{device_.stream().multiprocessors()};
    if (has_strips(programs_.terms)) slots.on_each = device_.stream().resident_blocks(*strip_kernel(), warp_size);
    const PlaneWork work = plan_plane(geometry_, pass, programs_.tuning, slots);
    Schedule schedule;
    if (!work.tiles.empty()) schedule.tiles = job_of(&device_.kernel(programs_.tiles(pass.measured.any())), work.tiles);
    if (!work.strips.empty()) schedule.strips = job_of(strip_kernel(), work.strips);
    return schedule;
  }

  Schedule schedule_columns(const Pass& pass) {
    Schedule schedule;
    schedule.column_work = plan_columns(geometry_, pass.target, programs_.tuning, precision);
    schedule.columns.kernel = &device_.kernel(programs_.columns(pass.measured.any()));
    schedule.columns.blocks = count_blocks(schedule.column_work);
    if (programs_.terms.open_walls) {
      schedule.face_work = plan_faces(geometry_.domain, pass.target);
      schedule.faces.kernel = &device_.kernel(programs_.faces(pass.measured.any()));
      schedule.faces.blocks = schedule.face_work.blocks_x * schedule.face_work.count;
    }
    return schedule;
  }

  template <class Item>
  Job job_of(const gpu::Kernel* kernel, const std::vector<Item>& items) {
    const auto bytes = std::as_bytes(std::span(items));
    Job job{kernel, device_.allocate(static_cast<Index>(bytes.size())), static_cast<unsigned>(items.size())};
    device_.stream().upload(job.items.get(), bytes);
    return job;
  }

  CudaDevice& device_;
  BlockGeometry geometry_;
  Operator<Real> op_;
  SweepPrograms programs_;
  Memory tally_;
  std::map<std::tuple<Point, Point, int, bool>, Schedule> schedules_;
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
