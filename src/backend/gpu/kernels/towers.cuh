// Several 3D sweeps in one pass over memory, for any node: boundaries, fixed regions, varying coefficients and data in
// time.
//
// A block owns a tile and climbs along z. Each sweep follows one plane behind the sweep before it, with two planes in
// registers. A plane's equations are worked out once, with one division for each face, and handed from sweep to sweep.
// Each sweep spoils one more node of the tile's edge, so tiles overlap. In a pass of fewer than `sweeps`, the first
// change nothing. Settings: sweeps, has_robin_sides, and those of planes.cuh.
#include "backend/gpu/kernels/planes.cuh"

namespace exastep::cuda {

constexpr int overlap_x = (sweeps + columns - 1) / columns * columns;
constexpr bool has_faces = signature.varies(Coefficient::conductivity);
/// Jacobi's scale costs a division where the diagonal varies.
constexpr bool keeps_scale = signature.steady && (has_faces || signature.varies(Coefficient::absorption));

/// Of a thread's nodes in one plane, as if none lay on a boundary.
struct PlaneEquations {
  Real x_faces[thread_rows][columns + 1];
  Real y_faces[thread_rows + 1][columns];
  Plane front_faces;
  ByCoefficient<Plane> streamed;  ///< The conductivity's is that of the plane in front.
  Plane scale;
  unsigned fixed;

  EXASTEP_INLINE void weigh(const Operator<Real>& op, const FramedPlane& resistance, const Plane& front) {
    for_each_own([&](int row, int x, unsigned /*bit*/) {
      const Real own = resistance(row, x);
      if (x == 0) x_faces[row][0] = face_weight(op.weight[0], own, resistance(row, -1));
      if (row == 0) y_faces[0][x] = face_weight(op.weight[1], own, resistance(-1, x));
      x_faces[row][x + 1] = face_weight(op.weight[0], own, resistance(row, x + 1));
      y_faces[row + 1][x] = face_weight(op.weight[1], own, resistance(row + 1, x));
      front_faces(row, x) = face_weight(op.weight[2], own, front(row, x));
    });
  }

  /// Without the scale.
  [[nodiscard]] EXASTEP_INLINE NodeEquation<Real> of(const Operator<Real>& op, const PlaneEquations& back, int row,
                                                     int x, const Index* at, int sweep) const {
    const ByCoefficient<Real> coefficients = node_coefficients<Real>([&](Coefficient which) {
      return is_streamed(which) ? streamed[which](row, x) : slot_at(op, signature, which, at, 0, sweep);
    });
    const Real faces[6] = {x_faces[row][x],     x_faces[row][x + 1],      y_faces[row][x],
                           y_faces[row + 1][x], back.front_faces(row, x), front_faces(row, x)};
    return interior_equation(op, signature, coefficients, [&](int side) { return faces[side]; });
  }
};

/// What a block has in shared memory while it climbs.
struct TowerMemory {
  PlaneRims rims[sweeps + (has_faces ? 1 : 0)];
  Arrival<Real> arrivals[count_stored() + 1];  ///< The field's comes last.

  EXASTEP_INLINE Arrival<Stored>& field() { return reinterpret_cast<Arrival<Stored>&>(arrivals[count_stored()]); }
};

/// Planes from `first` on.
struct PlaneSpan {
  int first;
  int count;

  [[nodiscard]] EXASTEP_INLINE bool has(int plane) const { return within(plane, first, count); }
};

/// One thread's part of a block's work.
class Tower {
 public:
  /// Plane 0 lies at `z`.
  EXASTEP_INLINE Tower(const PassArguments<Stored>& pass, const Towers& work, const Range& tile, Index z,
                       TowerMemory& memory)
      : pass_(pass),
        op_(pass.op),
        memory_(memory),
        robin_sides_(work.robin_sides),
        own_(op_, work, first_x(tile), first_y(tile), z),
        written_planes_(planes_of(tile)),
        free_planes_(planes_of(work.free)),
        counted_planes_(planes_of(pass.counted)) {
    for_each_own([&](int row, int x, unsigned bit) {
      const Index at[2] = {first_x(tile) + x, first_y(tile) + row};
      const auto lies_in = [&](const Range& range) { return spans(range, 0, at[0]) && spans(range, 1, at[1]); };
      if (lies_in(work.readable)) readable_ |= bit;
      if (lies_in(work.free)) free_ |= bit;
      if (lies_in(tile) && lies_in(work.target)) written_ |= bit;
      if (lies_in(pass.counted)) counted_ |= bit & written_;
      EXASTEP_UNROLL
      for (int side = 0; side < 4; ++side) {
        if (op_.boundaries[side].position == at[side / 2]) on_sides_[side] |= bit;
      }
    });
    meets_side_ = __syncthreads_or((on_sides_[0] | on_sides_[1] | on_sides_[2] | on_sides_[3]) != 0 ? 1 : 0) != 0;
  }

  /// All threads of the block call this.
  EXASTEP_INLINE void climb(Real (&squares)[sweeps]) {
    request(0);
    _Pragma("unroll 1") for (int plane = 0; plane < written_planes_.first + written_planes_.count + sweeps; ++plane) {
      const PlaneSpan swept{plane - sweeps, sweeps};
      if (signature.natural_boundaries && (meets_side_ || swept.has(side_planes_[0]) || swept.has(side_planes_[1]))) {
        step<true>(plane, squares);
      } else {
        step<false>(plane, squares);
      }
    }
    wait_for_copies<0>();
  }

 private:
  static constexpr unsigned whole_row = (1U << columns) - 1;

  static EXASTEP_INLINE Index first_x(const Range& tile) {
    return tile.lo[0] - overlap_x + Index{threadIdx.x % tower_lanes} * columns;
  }
  static EXASTEP_INLINE Index first_y(const Range& tile) {
    return tile.lo[1] - sweeps + Index{threadIdx.x / tower_lanes} * thread_rows;
  }

  [[nodiscard]] EXASTEP_INLINE PlaneSpan planes_of(const Range& range) const {
    const int first = own_.plane_of(range.lo[2]);
    const int end = own_.plane_of(range.hi[2]);
    return {first, end > first ? end - first : 0};
  }

  /// Asks for a plane of the field and the conductivity, and for all else of the plane behind it.
  EXASTEP_INLINE void request(int plane) {
    memory_.field().request(pass_.in, own_, plane);
    EXASTEP_UNROLL
    for (int i = 0; i < coefficient_count; ++i)
      slots_.values[i].request(op_, static_cast<Coefficient>(i), own_, i == 0 ? plane : plane - 1, memory_.arrivals);
    end_group_of_copies();
    EXASTEP_UNROLL
    for (int row = 0; row < thread_rows; ++row) {
      if (signature.has_fixed) fixed_words_[row] = __ldg(op_.fixed + (own_.index(row, plane - 1) >> 5));
    }
  }

  /// Takes the plane that was requested, and writes the one that lies `sweeps` behind it.
  template <bool NearBoundary>
  EXASTEP_INLINE void step(int plane, Real (&squares)[sweeps]) {
    EXASTEP_UNROLL
    for (int level = sweeps; level > 0; --level) equations_[level] = equations_[level - 1];
    PlaneEquations& newest = equations_[0];
    wait_for_copies<0>();
    Plane front = memory_.field().receive();
    EXASTEP_UNROLL
    for (int i = 0; i < coefficient_count; ++i) {
      const auto which = static_cast<Coefficient>(i);
      if (is_streamed(which) || (i == 0 && has_faces))
        newest.streamed[which] = slots_[which].receive(op_, which, own_, i == 0 ? plane : plane - 1, memory_.arrivals);
    }
    newest.fixed = 0;
    EXASTEP_UNROLL
    for (int row = 0; row < thread_rows; ++row) {
      if (signature.has_fixed)
        newest.fixed |= (fixed_words_[row] >> (own_.index(row, plane - 1) & 31) & whole_row) << (row * columns);
    }

    __syncthreads();
    EXASTEP_UNROLL
    for (int level = 0; level < sweeps; ++level) memory_.rims[level].put(centre_[level]);
    const Plane& resistance = equations_[1].streamed[Coefficient::conductivity];
    if constexpr (has_faces) memory_.rims[has_faces ? sweeps : 0].put(resistance);
    // After the barrier, the compiler would put this off until the step's end.
    request(plane + 1);
    __syncthreads();

    if constexpr (has_faces)
      newest.weigh(op_, FramedPlane(resistance, memory_.rims[has_faces ? sweeps : 0]),
                   newest.streamed[Coefficient::conductivity]);
    if constexpr (keeps_scale) {
      for_each_own([&](int row, int x, unsigned /*bit*/) {
        NodeEquation<Real> equation = newest.of(op_, equations_[1], row, x, own_.node(row, x, plane - 1).at, 0);
        set_scale(op_, signature, equation);
        newest.scale(row, x) = equation.scale;
      });
    }
    EXASTEP_UNROLL
    for (int level = 0; level < sweeps; ++level) {
      const Plane next = sweep<NearBoundary>(level, plane - 1 - level, front, squares[level]);
      back_[level] = centre_[level];
      centre_[level] = front;
      front = next;
    }
    store(plane - sweeps, front);
  }

  /// The nodes of a plane that lie on a side.
  [[nodiscard]] EXASTEP_INLINE unsigned on_side(int side, int plane) const {
    unsigned nodes = 0;
    // An index that is not a constant would take the arrays out of the registers.
    EXASTEP_UNROLL
    for (int each = 0; each < 4; ++each) {
      if (each == side) nodes = on_sides_[each];
      if (each < 2 && 4 + each == side && side_planes_[each % 2] == plane) nodes = ~0U;
    }
    return nodes;
  }

  /// This and `weigh_sides` are `add_boundaries` for a whole plane. Node by node, its code would overflow the cache.
  EXASTEP_INLINE void add_robin_terms(int plane, unsigned updated, int sheet, Plane& rhs, Plane& sink) const {
    _Pragma("unroll 1") for (unsigned sides = robin_sides_; sides != 0; sides &= sides - 1) {
      const int side = __ffs(static_cast<int>(sides)) - 1;
      const unsigned nodes = on_side(side, plane) & updated;
      if (nodes == 0) continue;
      const Boundary<Real>& boundary = op_.boundaries[side];
      const int later = signature.changing_sides ? sheet : 0;
      const Real* rhs_terms = op_.sheet.later(boundary.rhs, boundary.rhs_changes ? later : 0);
      const Real* sink_terms = op_.sheet.later(boundary.sink, boundary.sink_changes ? later : 0);
      for_each_own([&](int row, int x, unsigned bit) {
        const Index index = index_in(boundary, own_.node(row, 0, plane).at) + x;
        if ((nodes & bit) != 0) rhs(row, x) += __ldg(rhs_terms + index);
        if ((nodes & bit) != 0) sink(row, x) += __ldg(sink_terms + index);
      });
    }
  }

  EXASTEP_INLINE void weigh_sides(int row, int x, int plane, NodeEquation<Real>& equation) const {
    // The first row tells for all which columns lie on a side, so nodes share their tests and factors.
    const int bits[3] = {x, row * columns, 0};
    const auto lies_on = [&](int side) { return (on_side(side, plane) >> bits[side / 2] & 1U) != 0; };
    // But for Jacobi's scale, a sink of 0 is the same as none.
    equation.on_boundary = !signature.steady;
    EXASTEP_UNROLL
    for (int side = 0; side < 6; ++side) {
      const Real inner_factor = op_.boundaries[side ^ 1].inner_factor;
      const Real factor = lies_on(side ^ 1) ? inner_factor : 1;
      equation.on_boundary |= lies_on(side);
      equation.weight[side] *= lies_on(side) ? 0 : factor;
    }
  }

  template <bool NearBoundary>
  EXASTEP_INLINE Plane sweep(int level, int plane, const Plane& front, Real& squares) const {
    const int number = level - (sweeps - pass_.sweeps);
    const int sheet = number < 0 ? 0 : number;
    const PlaneEquations& equations = equations_[level];
    const unsigned updated = (number < 0 ? 0 : free_) & (free_planes_.has(plane) ? ~equations.fixed : 0);
    const unsigned counted = (written_planes_.has(plane) ? counted_ : 0) & (counted_planes_.has(plane) ? updated : 0);
    const auto interior = [&](int row, int x) {
      return equations.of(op_, equations_[level + 1], row, x, own_.node(row, x, plane).at, sheet);
    };
    Plane rhs;
    Plane sink;
    for_each_own([&](int row, int x, unsigned /*bit*/) {
      const NodeEquation<Real> equation = interior(row, x);
      rhs(row, x) = equation.rhs;
      sink(row, x) = equation.sink;
    });
    if constexpr (NearBoundary && has_robin_sides) add_robin_terms(plane, updated, sheet, rhs, sink);
    const FramedPlane u(centre_[level], memory_.rims[level]);
    Plane next;
    for_each_own([&](int row, int x, unsigned bit) {
      NodeEquation<Real> equation = interior(row, x);
      equation.rhs = rhs(row, x);
      equation.sink = sink(row, x);
      if constexpr (NearBoundary) weigh_sides(row, x, plane, equation);
      set_scale(op_, signature, equation);
      if (keeps_scale && !equation.on_boundary) equation.scale = equations.scale(row, x);
      const Real around[6] = {u(row, x - 1), u(row, x + 1),        u(row - 1, x),
                              u(row + 1, x), back_[level](row, x), front(row, x)};
      const Update<Real> result = update(signature, equation, u(row, x), [&](int side) { return around[side]; });
      next(row, x) = (updated & bit) != 0 ? as_stored<Stored>(result.value) : u(row, x);
      if (measure && (counted & bit) != 0) squares = add_square(op_, result.residual, squares);
    });
    const unsigned kept = signature.changing_values && number >= 0 ? readable_ & ~updated : 0;
    if (kept != 0) {
      for_each_own([&](int row, int x, unsigned bit) {
        const Index index = own_.node(row, x, plane).index;
        if ((kept & bit) != 0 && op_.sheet.changes(index)) next(row, x) = op_.sheet.value_of(index, sheet);
      });
    }
    return next;
  }

  EXASTEP_INLINE void store(int plane, const Plane& values) const {
    unsigned left = written_planes_.has(plane) ? written_ : 0;
    EXASTEP_UNROLL
    for (int row = 0; row < thread_rows; ++row) {
      const unsigned nodes = whole_row << (row * columns);
      if ((left & nodes) == nodes) store_whole(pass_.out + own_.index(row, plane), values.rows[row]);
      if ((written_ & nodes) == nodes) left &= ~nodes;
    }
    if (left == 0) return;
    for_each_own([&](int row, int x, unsigned bit) {
      if ((left & bit) != 0) pass_.out[own_.index(row, plane) + x] = static_cast<Stored>(values(row, x));
    });
  }

  const PassArguments<Stored>& pass_;
  const Operator<Real>& op_;
  TowerMemory& memory_;
  unsigned robin_sides_;
  Footprint own_;
  PlaneSpan written_planes_;
  PlaneSpan free_planes_;
  PlaneSpan counted_planes_;
  int side_planes_[2] = {own_.plane_of(op_.boundaries[4].position), own_.plane_of(op_.boundaries[5].position)};
  /// Sets of nodes, by their x and y alone.
  unsigned readable_ = 0;
  unsigned free_ = 0;
  unsigned written_ = 0;
  unsigned counted_ = 0;
  unsigned on_sides_[4] = {};
  bool meets_side_ = false;  ///< Whether any node of the block lies on a side in x or y.

  ByCoefficient<SlotPlanes> slots_;
  unsigned fixed_words_[thread_rows] = {};
  Plane back_[sweeps] = {};
  Plane centre_[sweeps] = {};
  /// Of each sweep's centre plane. The last has the last sweep's back faces.
  PlaneEquations equations_[sweeps + 1] = {};
};

EXASTEP_INLINE Range tile_of(const Towers& work) {
  constexpr int width = tower_lanes * columns - 2 * overlap_x;
  constexpr int height = tower_threads / tower_lanes * thread_rows - 2 * sweeps;
  const Index x = work.first_x + Index{blockIdx.x % work.blocks_x} * width;
  const Index y = work.target.lo[1] + Index{blockIdx.x / work.blocks_x % work.blocks_y} * height;
  const Index z = work.target.lo[2] + Index{blockIdx.x / work.blocks_x / work.blocks_y} * work.planes;
  return {{x, y, z},
          {x + width, y + height, z + work.planes < work.target.hi[2] ? z + work.planes : work.target.hi[2]}};
}

extern "C" __global__ void __launch_bounds__(tower_threads, min_blocks)
    sweep_towers(const __grid_constant__ PassArguments<Stored> pass, const __grid_constant__ Towers work) {
  __shared__ union {
    TowerMemory climbing;
    BlockSums<tower_threads / warp_size> sums;
  } shared;
  const Range tile = tile_of(work);
  const Index first = tile.lo[2] - sweeps > work.readable.lo[2] ? tile.lo[2] - sweeps : work.readable.lo[2];
  Real squares[sweeps] = {};
  Tower(pass, work, tile, first, shared.climbing).climb(squares);
  if (measure) {
    __syncthreads();
    EXASTEP_UNROLL
    for (int level = 0; level < sweeps; ++level) {
      if (level >= sweeps - pass.sweeps) shared.sums.add(level - (sweeps - pass.sweeps), squares[level]);
    }
    shared.sums.publish(pass);
  }
}

}  // namespace exastep::cuda
