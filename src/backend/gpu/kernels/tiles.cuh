// Several 2D sweeps in one pass over memory, for any node: boundaries, fixed regions and varying coefficients.
//
// A block keeps a tile in shared memory. Each thread works out the equations of `thread_nodes` nodes once and keeps
// them in registers for all sweeps. The tile's rim is never updated, so each sweep spoils one more ring.
#include "backend/gpu/kernels/common.cuh"

namespace exastep::cuda {

constexpr int tile_capacity = tile_threads * thread_nodes;

/// A tile's values in shared memory, twice. Nodes on the rim read their neighbours from the gaps, and ignore them.
using TileValues = Real[max_tile_columns + 2 * (tile_capacity + max_tile_columns)];

EXASTEP_INLINE Real* first_own(TileValues& values, int copy) {
  return values + max_tile_columns + copy * (tile_capacity + max_tile_columns) + threadIdx.x;
}

EXASTEP_INLINE Real across(const Real* centre, int columns, int side) {
  const int step = side < 2 ? 1 : columns;
  return centre[side % 2 == 0 ? -step : step];
}

/// One thread's nodes, which lie `tile_threads` apart in the tile.
class TileNodes {
 public:
  EXASTEP_INLINE TileNodes(const PassArguments<Stored>& pass, const Tile& tile) : pass_(pass), tile_(tile) {}

  /// Passes the resistances through the second copy of the tile, which the first sweep does not write.
  EXASTEP_INLINE void load(TileValues& values) {
    const Operator<Real>& op = pass_.op;
    constexpr bool has_faces = signature.varies(Coefficient::conductivity);
    ByCoefficient<Real> coefficients[thread_nodes];
    Real resistances[thread_nodes] = {};
    for_each([&](int i, int column, int row, Index index) {
      coefficients[i] = constants_of<Real>(op);
      if (row >= tile_.rows) return;
      const Index at[3] = {tile_.x + column, tile_.y + row, 0};
      const auto slot = [&](Coefficient which) { return slot_at(op, signature, which, at, index); };
      value_[i] = load_node(pass_.in + index);
      resistances[i] = slot(Coefficient::conductivity);
      coefficients[i] = node_coefficients<Real>(slot);
      const bool fixed = is_fixed(op, signature, index);
      if (within(column, 1, tile_.columns - 2) && within(row, 1, tile_.rows - 2) && !fixed) updated_ |= 1U << i;
      if (within(column, tile_.write_x, tile_.write_columns) && within(row, tile_.write_y, tile_.write_rows))
        written_ |= 1U << i;
      if (signature.changing_values && op.sheet.changes(index)) changing_ |= 1U << i;
      if (measure && contains(pass_.counted, at)) counted_ |= 1U << i;
    });

    Real* own = first_own(values, 1);
    if (has_faces) {
      EXASTEP_UNROLL
      for (int i = 0; i < thread_nodes; ++i) own[i * tile_threads] = resistances[i];
      __syncthreads();
    }
    EXASTEP_UNROLL
    for (int i = 0; i < thread_nodes; ++i) {
      equations_[i] = interior_equation(op, signature, coefficients[i], [&](int side) {
        return face_weight(op.weight[side / 2], resistances[i], across(own + i * tile_threads, tile_.columns, side));
      });
    }
    if (tile_.near_boundary) {
      for_each([&](int i, int column, int row, Index /*index*/) {
        const Index at[3] = {tile_.x + column, tile_.y + row, 0};
        if (on_dirichlet_boundary(op, signature, at)) updated_ &= ~(1U << i);
        if (signature.natural_boundaries && has(updated_, i)) add_boundaries(op, signature, at, equations_[i]);
      });
    }
    EXASTEP_UNROLL
    for (int i = 0; i < thread_nodes; ++i) {
      if (has(updated_, i)) set_scale(op, signature, equations_[i]);
    }
    counted_ &= written_ & updated_;
    written_ &= updated_ | changing_;
  }

  /// Gives the equations the source and the Robin terms of a sweep after the first.
  EXASTEP_INLINE void renew(int sweep) {
    const Operator<Real>& op = pass_.op;
    constexpr bool has_expression = signature.slots[Coefficient::source] == SlotKind::expression;
    if (!has_expression && !(signature.changing_sides && tile_.near_boundary)) return;
    for_each([&](int i, int column, int row, Index index) {
      if (!has(updated_, i)) return;
      const Index at[3] = {tile_.x + column, tile_.y + row, 0};
      const bool has_terms = signature.changing_sides && equations_[i].on_boundary;
      NodeEquation<Real> fresh = local_equation(signature, equations_[i].coefficients);
      if (has_expression) fresh.rhs = slot_at(op, signature, Coefficient::source, at, index, sweep);
      if (signature.natural_boundaries && equations_[i].on_boundary) add_boundaries(op, signature, at, fresh, sweep);
      equations_[i].rhs = fresh.rhs;
      if (has_terms) equations_[i].sink = fresh.sink;
    });
  }

  /// Comes after that sweep.
  EXASTEP_INLINE void give_values(int sweep) {
    if (changing_ == 0) return;
    for_each([&](int i, int /*column*/, int /*row*/, Index index) {
      if (has(changing_, i)) value_[i] = pass_.op.sheet.value_of(index, sweep);
    });
  }

  /// Returns the sum of squared residuals.
  EXASTEP_INLINE Real sweep(Real* own) {
    EXASTEP_UNROLL
    for (int i = 0; i < thread_nodes; ++i) own[i * tile_threads] = value_[i];
    __syncthreads();
    Real squares = 0;
    EXASTEP_UNROLL
    for (int i = 0; i < thread_nodes; ++i) {
      const Update<Real> result = update(signature, equations_[i], value_[i],
                                         [&](int side) { return across(own + i * tile_threads, tile_.columns, side); });
      if (has(updated_, i)) value_[i] = as_stored<Stored>(result.value);
      if (measure && has(counted_, i)) squares = add_square(pass_.op, result.residual, squares);
    }
    return squares;
  }

  EXASTEP_INLINE void store() const {
    for_each([&](int i, int /*column*/, int /*row*/, Index index) {
      if (has(written_, i)) pass_.out[index] = static_cast<Stored>(value_[i]);
    });
  }

 private:
  static EXASTEP_INLINE bool has(unsigned bits, int i) { return (bits >> i & 1U) != 0; }

  /// The last nodes may lie in rows past the tile's end.
  template <class Visit>
  EXASTEP_INLINE void for_each(Visit visit) const {
    const Index stride = pass_.op.stride[1];
    const Index corner = pass_.op.origin + tile_.x + tile_.y * stride;
    const int skip_rows = tile_threads / tile_.columns;
    const int skip_columns = tile_threads % tile_.columns;
    int row = static_cast<int>(threadIdx.x) / tile_.columns;
    int column = static_cast<int>(threadIdx.x) % tile_.columns;
    EXASTEP_UNROLL
    for (int i = 0; i < thread_nodes; ++i) {
      visit(i, column, row, corner + column + row * stride);
      column += skip_columns;
      row += skip_rows + (column >= tile_.columns ? 1 : 0);
      if (column >= tile_.columns) column -= tile_.columns;
    }
  }

  const PassArguments<Stored>& pass_;
  const Tile tile_;
  Real value_[thread_nodes] = {};
  NodeEquation<Real> equations_[thread_nodes];
  /// One bit for each node.
  unsigned updated_ = 0;
  unsigned written_ = 0;
  unsigned counted_ = 0;
  unsigned changing_ = 0;
};

extern "C" __global__ void __launch_bounds__(tile_threads, min_blocks)
    sweep_tiles(const __grid_constant__ PassArguments<Stored> pass, const Tile* tiles) {
#if __CUDA_ARCH__ >= 900
  // The pass's strip kernel writes other nodes, so it need not wait for this one.
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  __shared__ TileValues values;
  __shared__ BlockSums<tile_threads / warp_size> sums;
  TileNodes nodes(pass, tiles[blockIdx.x]);
  nodes.load(values);
  for (int sweep = 0; sweep < pass.sweeps; ++sweep) {
    if (sweep > 0) nodes.renew(sweep);
    const Real squares = nodes.sweep(first_own(values, sweep % 2));
    nodes.give_values(sweep);
    if (measure) sums.add(sweep, squares);
  }
  nodes.store();
  if (measure) sums.publish(pass);
}

}  // namespace exastep::cuda
