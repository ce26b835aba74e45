// Several 2D sweeps in one pass over memory, for any node: walls, fixed regions and varying coefficients.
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

EXASTEP_INLINE void gather_in_tile(const Real* centre, int columns, Real* neighbours) {
  neighbours[0] = centre[-1];
  neighbours[1] = centre[1];
  neighbours[2] = centre[-columns];
  neighbours[3] = centre[columns];
}

/// One thread's nodes, which lie `tile_threads` apart in the tile.
class TileNodes {
 public:
  EXASTEP_INLINE TileNodes(const PassArguments<Stored>& pass, const Tile& tile) : pass_(pass), tile_(tile) {}

  /// Passes the resistances through the second copy of the tile, which the first sweep does not write.
  EXASTEP_INLINE void load(TileValues& values) {
    const Operator<Real>& op = pass_.op;
    Material<Real> materials[thread_nodes];
    Real resistances[thread_nodes] = {};
    for_each([&](int i, int column, int row, Index index) {
      materials[i].source = op.source;
      if (row >= tile_.rows) return;
      value_[i] = load_node(pass_.in + index);
      if (terms.resistance_field) resistances[i] = __ldg(op.resistance + index);
      if (terms.source_field) materials[i].source = __ldg(op.sources + index);
      if (terms.capacity_field) materials[i].inverse_capacity = __ldg(op.inverse_capacity + index);
      const bool fixed = is_fixed(op, terms, index);
      if (within(column, 1, tile_.columns - 2) && within(row, 1, tile_.rows - 2) && !fixed) updated_ |= 1U << i;
      if (within(column, tile_.write_x, tile_.write_columns) && within(row, tile_.write_y, tile_.write_rows))
        written_ |= 1U << i;
      const Index at[3] = {tile_.x + column, tile_.y + row, 0};
      if (measure && contains(pass_.counted, at)) counted_ |= 1U << i;
    });

    Real* own = first_own(values, 1);
    if (terms.resistance_field) {
      EXASTEP_UNROLL
      for (int i = 0; i < thread_nodes; ++i) own[i * tile_threads] = resistances[i];
      __syncthreads();
    }
    EXASTEP_UNROLL
    for (int i = 0; i < thread_nodes; ++i) {
      if (terms.resistance_field) {
        Real* faces = materials[i].face;
        gather_in_tile(own + i * tile_threads, tile_.columns, faces);
        EXASTEP_UNROLL
        for (int side = 0; side < 4; ++side) faces[side] = face_between(resistances[i], faces[side]);
      }
      balance_[i] = inner_balance(op, terms, materials[i]);
    }
    if (tile_.near_wall) {
      for_each([&](int i, int column, int row, Index /*index*/) {
        const Index at[3] = {tile_.x + column, tile_.y + row, 0};
        if (on_held_wall(op, terms, at)) updated_ &= ~(1U << i);
        if (terms.open_walls && has(updated_, i)) add_walls(op, terms, at, balance_[i]);
      });
    }
    EXASTEP_UNROLL
    for (int i = 0; i < thread_nodes; ++i) {
      if (has(updated_, i)) set_scale(op, terms, materials[i], balance_[i]);
    }
    written_ &= updated_;
    counted_ &= written_;
  }

  /// Returns the sum of squared residuals.
  EXASTEP_INLINE Real sweep(Real* own) {
    EXASTEP_UNROLL
    for (int i = 0; i < thread_nodes; ++i) own[i * tile_threads] = value_[i];
    __syncthreads();
    Real squares = 0;
    EXASTEP_UNROLL
    for (int i = 0; i < thread_nodes; ++i) {
      Real neighbours[4];
      gather_in_tile(own + i * tile_threads, tile_.columns, neighbours);
      const Update<Real> result = update(terms, balance_[i], value_[i], neighbours);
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
  Balance<Real> balance_[thread_nodes];
  /// One bit for each node.
  unsigned updated_ = 0;
  unsigned written_ = 0;
  unsigned counted_ = 0;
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
    const Real squares = nodes.sweep(first_own(values, sweep % 2));
    if (measure) sums.add(sweep, squares);
  }
  nodes.store();
  if (measure) sums.publish(pass);
}

}  // namespace exastep::cuda
