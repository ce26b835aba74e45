// A tile is cut into slices along the last axis. Each job keeps its latest slices in a ring that stays in the cache. A
// tile that needs ghosts along that axis, or a small one in 2D, has no rings: each job ends before the next starts.
// Where they can, jobs read the inputs and write the outputs in place, so that the memory works while they do.
#include "backend/cpu/stencil/tile_pass.hpp"

#include <numeric>

#include "stencil/interpreter.hpp"

namespace exastep::cpu {
namespace {

using stencil::Ghost;
using stencil::Instruction;
using stencil::Opcode;
using Job = stencil::Unrolled::Job;
using Sides = stencil::Stage::Sides;

template <class Real>
class TileRun {
 public:
  TileRun(const TilePass<Real>& shared, const Box& tile, std::vector<Real>& scratch)
      : shared_(shared), tile_(tile), all_(pass_.reach.around(tile)) {
    // Rows start on a whole vector, and have room for what the machine does beyond their ends.
    first_x_ = aligned(all_.lo[0]) - line_nodes;
    pitch_ = round_up(all_.hi[0] - first_x_ + 4 * shared.machine.lanes, line_nodes) | line_nodes;
    slice_size_ = pitch_ * (outer_ == 2 ? all_.extent(1) : 1) + line_nodes;
    has_rings_ = domain_.periodic[outer_] || (all_.lo[outer_] >= 0 && all_.hi[outer_] <= domain_.points[outer_]);
    // In 2D a slice is one row, and a short one costs less than finding it does. If all fit the cache, they go at once.
    constexpr Index cached_bytes = 1 << 20;
    takes_all_rows_ = outer_ == 1 && shared.assembled.noises == 0 &&
                      pass_.slots * all_.extent(1) * slice_size_ * Index{sizeof(Real)} <= cached_bytes;
    has_rings_ = has_rings_ && !takes_all_rows_;
    for (const Job& job : pass_.jobs) nodes_.push_back(pass_.nodes_of(job, tile));
    lay_out(scratch);
  }

  void run() {
    const std::vector<Index>& lags = shared_.wavefront.lags;
    const Index jobs = std::ssize(pass_.jobs);
    const Index end = all_.hi[outer_] + std::ranges::max(lags);
    for (Index front = all_.lo[outer_]; has_rings_ && front < end; ++front) {
      for (Index job = 0; job < jobs; ++job) {
        if (nodes_[job].spans(outer_, front - lags[job])) run_job(job, front - lags[job], front - lags[job] + 1);
      }
    }
    for (Index job = 0; !has_rings_ && job < jobs; ++job) run_job(job, nodes_[job].lo[outer_], nodes_[job].hi[outer_]);
    if (shared_.streams) shared_.machine.finish_streams();
  }

 private:
  /// Where an array's slices lie: in a ring, or in one of the block's own arrays.
  struct Home {
    Real* start;  ///< Of the first slice, at `corner_of` it.
    Index pitch;
    Index slice_size;
    unsigned slices;
    bool is_in_place;
  };

  /// Of one job's code, in the order of its assembly.
  struct Operands {
    std::vector<Real*> places;
    std::vector<Index> pitches;  ///< From row to row.
    std::vector<Real> numbers;
  };

  /// The column at or before that one, at which the rows of the block's arrays are aligned.
  [[nodiscard]] Index aligned(Index x) const {
    return round_down(shared_.layout.origin + x, line_nodes) - shared_.layout.origin;
  }

  /// The block's own array that can stand for one of the pass, or null.
  [[nodiscard]] std::byte* array_in_place(int array) const {
    const int number = pass_.arrays[array].job;
    const Job& job = pass_.jobs[number];
    const stencil::Stage& stage = pass_.stage_of(job);
    const auto uses = std::ranges::count(pass_.outputs, array);
    if (stored_bytes_ != sizeof(Real)) return nullptr;
    if (stage.input >= 0) {
      const bool has_ghosts =
          stage.is_bounded && pass_.within(job, tile_, pass_.arrays[array].ghosts) != nodes_[number];
      return uses > 0 || has_ghosts ? nullptr : shared_.arguments.inputs[stage.input];
    }
    // Native code can end just at the tile's edge, in whole vectors. It then does some nodes twice, so no output may be
    // an input.
    const auto is_only_output = [&](int buffer) {
      const int own = pass_.array_of[job.sweep][buffer];
      return std::ranges::count(pass_.outputs, own) == 1 && !shared_.wavefront.is_read[own];
    };
    const bool fits = aligned(tile_.lo[0]) == tile_.lo[0] && aligned(tile_.hi[0]) == tile_.hi[0] &&
                      tile_.extent(0) >= NativeCode::vectors * shared_.machine.lanes &&
                      (stage.margin == 0 || domain_.away_from_boundaries(tile_, stage.margin) == tile_);
    const auto is_input = [&](const std::byte* output) {
      return std::ranges::count(shared_.arguments.inputs, output) > 0;
    };
    if (!fits || std::ranges::any_of(shared_.arguments.outputs, is_input) ||
        shared_.assembled.code_of(job.stage, Sides::none).native.run == nullptr ||
        !std::ranges::all_of(stage.buffers, is_only_output))
      return nullptr;
    return shared_.arguments.outputs[std::ranges::find(pass_.outputs, array) - pass_.outputs.begin()];
  }

  void lay_out(std::vector<Real>& scratch) {
    const std::vector<Index>& rings = shared_.wavefront.rings;
    const Index whole = all_.extent(outer_);
    const Index slices =
        shared_.assembled.noises + (has_rings_ ? std::reduce(rings.begin(), rings.end()) : pass_.slots * whole);
    const Index size = slices * slice_size_ + (shared_.assembled.temporaries + 2) * block_nodes + 2 * Layout::slack;
    if (std::ssize(scratch) < size) scratch.resize(size);
    const std::size_t before_line = -reinterpret_cast<std::uintptr_t>(scratch.data()) % 64 / sizeof(Real);
    temporaries_ = scratch.data() + before_line;
    noise_ = temporaries_ + shared_.assembled.temporaries * block_nodes + Layout::slack;
    Real* next = noise_ + shared_.assembled.noises * slice_size_;
    const Layout& layout = shared_.layout;
    for (int array = 0; array < std::ssize(rings); ++array) {
      if (std::byte* own = array_in_place(array)) {
        homes_.push_back({reinterpret_cast<Real*>(own) + layout.index(corner_of(all_.lo[outer_])), layout.stride[1],
                          layout.stride[outer_], static_cast<unsigned>(whole), true});
      } else if (has_rings_) {
        homes_.push_back({std::exchange(next, next + rings[array] * slice_size_), pitch_, slice_size_,
                          static_cast<unsigned>(rings[array]), false});
      } else {
        homes_.push_back({next + pass_.arrays[array].slot * whole * slice_size_, takes_all_rows_ ? slice_size_ : pitch_,
                          slice_size_, static_cast<unsigned>(whole), false});
      }
    }
  }

  /// Rows count from the tile's first, and there is one in 2D.
  [[nodiscard]] Index row_of(Index y) const { return outer_ == 2 ? y - all_.lo[1] : 0; }

  [[nodiscard]] Real* place_of(int array, const Point& at) const {
    const Home& home = homes_[array];
    return home.start + static_cast<unsigned>(at[outer_] - all_.lo[outer_]) % home.slices * home.slice_size +
           row_of(at[1]) * home.pitch + at[0] - first_x_;
  }

  /// The machine's node 0 of its row 0.
  [[nodiscard]] Point corner_of(Index slice) const {
    return outer_ == 2 ? Point{first_x_, all_.lo[1], slice} : Point{first_x_, slice, 0};
  }

  void run_job(Index number, Index first, Index last) {
    const Job& job = pass_.jobs[number];
    const stencil::Stage& stage = pass_.stage_of(job);
    const bool is_in_place = homes_[pass_.array_of[job.sweep][stage.buffers[0]]].is_in_place;
    if (is_in_place && stage.input >= 0) return;
    const Box nodes = nodes_[number].with(outer_, first, last);
    for (Index slice = first, count = takes_all_rows_ ? last - first : 1; slice < last; slice += count) {
      const Box part = nodes.with(outer_, slice, slice + count);
      stage.input < 0 ? work_out(number, part, is_in_place)
                      : load(stage.input, pass_.array_of[job.sweep][stage.buffers[0]], part);
    }
    if (is_in_place) return;
    for (const int buffer : stage.buffers) {
      if (!stage.is_bounded || !meets_side_) break;
      Box all = pass_.within(job, tile_, pass_.arrays[pass_.array_of[job.sweep][buffer]].ghosts);
      if (has_rings_) all = all.with(outer_, first, last);
      stencil::for_each_ghost_box(nodes, all, [&](const Box& box, int axis) { fill_ghosts(job, buffer, box, axis); });
    }
    for (std::size_t output = 0; output < pass_.outputs.size(); ++output) {
      if (pass_.arrays[pass_.outputs[output]].job == number) store(output, intersect(nodes, tile_));
    }
  }

  void load(int input, int array, const Box& nodes) const {
    for_each_row(nodes, [&](const Point& at) {
      const std::byte* from = shared_.arguments.inputs[input] + shared_.layout.index(at) * stored_bytes_;
      Real* to = place_of(array, at);
      if (stored_bytes_ == sizeof(Real)) {
        std::copy_n(reinterpret_cast<const Real*>(from), nodes.extent(0), to);
      } else if constexpr (std::is_same_v<Real, float>) {
        shared_.halves.widen(from, to, nodes.extent(0));
      } else {
        with_stored(program_.stored, [&]<class Stored>(Stored) {
          const auto* values = reinterpret_cast<const Stored*>(from);
          for (Index x = 0; x < nodes.extent(0); ++x) to[x] = static_cast<RealOf<Stored>>(values[x]);
        });
      }
    });
  }

  void store(std::size_t output, const Box& nodes) const {
    for_each_row(nodes, [&](const Point& at) {
      const Real* from = place_of(pass_.outputs[output], at);
      std::byte* to = shared_.arguments.outputs[output] + shared_.layout.index(at) * stored_bytes_;
      if (stored_bytes_ == sizeof(Real) && shared_.streams) {
        shared_.machine.stream(from, reinterpret_cast<Real*>(to), nodes.extent(0));
      } else if (stored_bytes_ == sizeof(Real)) {
        std::copy_n(from, nodes.extent(0), reinterpret_cast<Real*>(to));
      } else if constexpr (std::is_same_v<Real, float>) {
        shared_.halves.narrow(from, to, nodes.extent(0));
      } else {
        with_stored(program_.stored, [&]<class Stored>(Stored) {
          auto* values = reinterpret_cast<Stored*>(to);
          for (Index x = 0; x < nodes.extent(0); ++x) values[x] = Stored(static_cast<RealOf<Stored>>(from[x]));
        });
      }
    });
  }

  /// Those that are the same in every slice.
  void start_operands(const Job& job, const Assembly& assembly, Operands& operands) const {
    const std::size_t results = pass_.stage_of(job).buffers.size();
    operands.places.resize(results + assembly.leaves.size());
    operands.numbers.reserve(assembly.leaves.size());
    for (const int buffer : pass_.stage_of(job).buffers)
      operands.pitches.push_back(homes_[pass_.array_of[job.sweep][buffer]].pitch);
    for (const Instruction& leaf : assembly.leaves) {
      if (leaf.opcode == Opcode::scalar || leaf.opcode == Opcode::constant) {
        operands.places[operands.pitches.size()] = &operands.numbers.emplace_back(
            leaf.opcode == Opcode::scalar ? host_.value(leaf, job.sweep, {}) : static_cast<Real>(leaf.constant));
      }
      Index& pitch = operands.pitches.emplace_back(leaf.opcode == Opcode::noise ? pitch_ : 0);
      if (leaf.opcode == Opcode::read) pitch = homes_[pass_.array_of[job.sweep][leaf.index]].pitch;
      if (leaf.opcode == Opcode::line)
        pitch = stencil::line_layout(shared_.layout, program_.lines[leaf.index].axes).stride[1];
    }
    for (Index temporary = 0; temporary < assembly.temporaries; ++temporary)
      operands.places.push_back(temporaries_ + temporary * block_nodes);
  }

  /// At the first row of some nodes of one slice.
  void place_operands(const Job& job, const Assembly& assembly, const Box& nodes, Operands& operands) const {
    const Point first{first_x_, nodes.lo[1], nodes.lo[2]};
    const std::vector<int>& array_of = pass_.array_of[job.sweep];
    Real** place = operands.places.data();
    for (const int buffer : pass_.stage_of(job).buffers) *place++ = place_of(array_of[buffer], first);
    Real* noise = noise_;
    for (const Instruction& leaf : assembly.leaves) {
      const Point from = stencil::moved(first, leaf.offset);
      if (leaf.opcode == Opcode::read) *place = place_of(array_of[leaf.index], from);
      // Only results and temporaries are written.
      if (leaf.opcode == Opcode::line) *place = const_cast<Real*>(host_.line_at(leaf.index, from));
      if (leaf.opcode == Opcode::noise)
        draw_noise(job, leaf, nodes, *place = std::exchange(noise, noise + slice_size_));
      ++place;
    }
  }

  /// The machine may start and end beside the nodes.
  void draw_noise(const Job& job, const Instruction& leaf, const Box& nodes, Real* to) const {
    const stencil::Noise noise = program_.noise;
    const Index step = shared_.arguments.step + job.sweep;
    const Index end = std::min(pitch_, nodes.hi[0] - first_x_ + 4 * shared_.machine.lanes);
    for_each_row(shifted(nodes, leaf.offset),
                 [&, source = leaf.index, first = first_x_ + leaf.offset[0]](const Point at) {
                   const auto row = noise.of_row(step, source, at[1], at[2]);
                   for (Index x = round_down(nodes.lo[0] - first_x_, line_nodes); x < end; ++x)
                     to[x] = noise.in_row<Real>(row, first + x);
                   to += pitch_;
                 });
  }

  void run_code(Index number, Sides sides, const Box& nodes, bool is_in_place) {
    const Job& job = pass_.jobs[number];
    const Runnable& code = shared_.assembled.code_of(job.stage, sides);
    Operands& operands = operands_[3 * number + static_cast<int>(sides)];
    if (operands.places.empty()) start_operands(job, code.assembly, operands);
    place_operands(job, code.assembly, nodes, operands);
    const Index from = round_down(nodes.lo[0] - first_x_, shared_.machine.lanes);
    const Index to = nodes.hi[0] - first_x_;
    const Index last = is_in_place ? to - NativeCode::vectors * shared_.machine.lanes : to;
    const NativeCode& wide = is_in_place && shared_.streams ? code.streaming : code.native;
    const auto native = (to - from <= 2 * shared_.machine.lanes ? code.narrow : wide).run;
    constexpr Index bytes = sizeof(Real);
    // Only the first sweep reads what is in no cache. It fetches the next row, or in 3D, where rows are shorter, the
    // second.
    const Index ahead = job.sweep == 0 && shared_.streams ? outer_ * shared_.layout.stride[1] * bytes : 0;
    for (Index rows = nodes.extent(1);;) {
      if (native != nullptr) {
        native(reinterpret_cast<const void* const*>(operands.places.data()), from * bytes, to * bytes, last * bytes,
               ahead, temporaries_);
      } else {
        shared_.machine.run({code.assembly.orders.data(), operands.places.data(), from, to, shared_.halves.round});
      }
      if (--rows == 0) return;
      for (std::size_t i = 0; i < operands.pitches.size(); ++i) operands.places[i] += operands.pitches[i];
    }
  }

  /// Code for more sides comes later, since each runs on past its nodes along x.
  void work_out(Index number, const Box& nodes, bool is_in_place) {
    const int margin = pass_.stage_of(pass_.jobs[number]).margin;
    if (margin == 0 || domain_.away_from_boundaries(nodes, margin) == nodes)
      return run_code(number, Sides::none, nodes, is_in_place);
    const Box rows = domain_.rows_away_from_boundaries(nodes, margin);
    // The ends of a short row would cost as much as all of it.
    const bool is_short = nodes.extent(0) <= 12 * shared_.machine.lanes && !is_in_place;
    const Box inner = is_short && rows != domain_.away_from_boundaries(rows, margin)
                          ? Box()
                          : domain_.away_from_boundaries(nodes, margin);
    if (!inner.empty()) run_code(number, Sides::none, inner, is_in_place);
    // In 2D this runs for each row, which is too often to allocate a list of boxes.
    const Box low = inner.empty() ? rows : rows.with(0, rows.lo[0], inner.lo[0]);
    const Box high = inner.empty() ? Box() : rows.with(0, inner.hi[0], rows.hi[0]);
    for (const Box& part : {low, high}) {
      if (!part.empty()) run_code(number, Sides::of_x, part, false);
    }
    if (rows == nodes) return;
    for (const Box& part : subtract(nodes, rows)) run_code(number, Sides::all, part, false);
  }

  void fill_ghosts(const Job& job, int buffer, const Box& box, int axis) {
    const stencil::Buffer& own = program_.buffers[buffer];
    const int array = pass_.array_of[job.sweep][buffer];
    const auto data_at = [&](int side, const Index* node) {
      return host_.side_data(own.sides[side], job.sweep, {node[0], node[1], node[2]}, values_);
    };
    for (Index position = box.lo[axis]; position < box.hi[axis]; ++position) {
      const Box layer = box.with(axis, position, position + 1);
      const auto [image, side, kind, distance] = own.rule.image_of(axis, position);
      const auto along = [&](Point at, Index other) { return at[axis] = other, place_of(array, at); };
      const bool is_uniform =
          side < 0 || std::ranges::count(own.sides[side].instructions, Opcode::line, &Instruction::opcode) == 0;
      Box plain = is_uniform ? layer : Box{};
      // A constant ghost beyond an earlier side too takes a mean.
      for (int earlier = 0; earlier < axis && kind == Ghost::constant; ++earlier) {
        if (!domain_.periodic[earlier]) plain = intersect(plain, plain.with(earlier, 0, domain_.points[earlier]));
      }
      for (const Box& rest : plain == layer ? std::vector<Box>() : subtract(layer, plain)) {
        for_each_node(rest, [&](const Point& at) {
          *place_of(array, at) = stencil::ghost_at<Real>(
              own.rule, axis, at.data(), [&](Index other) { return *along(at, other); }, data_at);
        });
      }
      if (plain.empty()) continue;
      const stencil::SideData<Real> data = side < 0 ? stencil::SideData<Real>() : data_at(side, plain.lo.data());
      for (Index slice = plain.lo[outer_]; slice < plain.hi[outer_]; ++slice) {
        const Box part = plain.with(outer_, slice, slice + 1);
        Real* to = place_of(array, part.lo);
        const Real* from = along(part.lo, image);
        const Real* edge = side < 0 ? from : along(part.lo, own.rule.edge_of(axis, side));
        for (Index start = 0; start < part.extent(1) * pitch_; start += pitch_) {
          for (Index x = start; x < start + part.extent(0); ++x)
            to[x] = reflected(kind, from[x], edge[x], static_cast<Real>(distance), data);
        }
      }
    }
  }

  static constexpr Index line_nodes = 64 / sizeof(Real);
  static constexpr Index block_nodes = block_bytes / sizeof(Real);

  const TilePass<Real>& shared_;
  const stencil::Unrolled& pass_ = shared_.wavefront.pass;
  const stencil::Program& program_ = *pass_.program;
  const Domain& domain_ = program_.domain;
  const stencil::HostOperands<Real> host_{program_, shared_.layout, shared_.arguments.lines, shared_.arguments.scalars};
  const int outer_ = domain_.dims - 1;
  const Index stored_bytes_ = bytes_of(program_.stored);
  Box tile_;
  Box all_;  ///< That any job needs.
  bool meets_side_ = domain_.away_from_boundaries(all_, 0) != all_;
  bool has_rings_ = true;
  bool takes_all_rows_ = false;
  Index first_x_ = 0;
  Index pitch_ = 0;
  Index slice_size_ = 0;
  std::vector<Box> nodes_;   ///< Of each job.
  std::vector<Home> homes_;  ///< Of each array.
  Real* temporaries_ = nullptr;
  Real* noise_ = nullptr;
  std::vector<Operands> operands_{3 * pass_.jobs.size()};  ///< Of each job's three codes.
  std::vector<Real> values_;
};

}  // namespace

Runnable::Runnable(const stencil::Program& program, const stencil::Code& code, Index vector_bytes)
    : assembly(program, code) {
  if (code.results.empty()) return;
  native = native_code(program, code, vector_bytes, NativeForm::plain);
  streaming = native_code(program, code, vector_bytes, NativeForm::streaming);
  narrow = native_code(program, code, vector_bytes, NativeForm::narrow);
}

Assembled::Assembled(const stencil::Program& program, Index vector_bytes) {
  for (const stencil::Stage& stage : program.stages) {
    for (const Sides sides : {Sides::none, Sides::of_x, Sides::all}) {
      // A stage that meets no side runs only the first.
      const Runnable& own = codes.emplace_back(
          program, sides == Sides::none || stage.margin > 0 ? stage.code_for(sides) : stencil::Code(), vector_bytes);
      noises = std::max<Index>(noises, std::ranges::count(own.assembly.leaves, Opcode::noise, &Instruction::opcode));
      const Index spill_bytes = std::max({own.native.spill_bytes, own.streaming.spill_bytes, own.narrow.spill_bytes});
      temporaries = std::max<Index>({temporaries, own.assembly.temporaries, divide_up(spill_bytes, block_bytes)});
    }
  }
}

Wavefront::Wavefront(const stencil::Program& program, int sweeps)
    : pass(program, sweeps), lags(pass.lags(0)), rings(pass.arrays.size(), 1), is_read(pass.arrays.size()) {
  for (std::size_t job = 0; job < pass.jobs.size(); ++job) {
    for (const Instruction& each : pass.stage_of(pass.jobs[job]).code.instructions) {
      if (each.opcode != Opcode::read) continue;
      const int array = pass.array_of[pass.jobs[job].sweep][each.index];
      const Index age = lags[job] - each.offset[program.domain.dims - 1] - lags[pass.arrays[array].job];
      rings[array] = std::max(rings[array], age + 1);
      is_read[array] = true;
    }
  }
}

template <class Real>
void TilePass<Real>::run(const Box& tile, std::vector<Real>& scratch) const {
  TileRun<Real>(*this, tile, scratch).run();
}

template struct TilePass<float>;
template struct TilePass<double>;

}  // namespace exastep::cpu
