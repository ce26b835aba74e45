// Several 2D sweeps in one pass over memory, for any node: walls, fixed regions and varying coefficients.
//
// A block keeps a tile in shared memory. Each thread works out the equations of `thread_nodes` nodes once and keeps
// them in registers for all sweeps. The tile's rim is never updated, so each sweep spoils one more ring.
#include "backend/cuda/kernels/common.cuh"

namespace exastep::cuda {

constexpr int tile_capacity = tile_threads * thread_nodes;

struct TileNode {
  Real value = 0;
  Balance<Real> balance;
  bool updated = false;
  bool written = false;
  bool counted = false;
};

/// Visits a thread's nodes, which lie `tile_threads` apart in the tile, with one division in all.
template <class Visit>
EXASTEP_INLINE void for_each_tile_node(const Tile& tile, Visit visit) {
  const int skip_rows = tile_threads / tile.columns;
  const int skip_columns = tile_threads % tile.columns;
  int row = static_cast<int>(threadIdx.x) / tile.columns;
  int column = static_cast<int>(threadIdx.x) % tile.columns;
  EXASTEP_UNROLL
  for (int i = 0; i < thread_nodes; ++i) {
    if (row < tile.rows) visit(i, column, row);
    column += skip_columns;
    row += skip_rows + (column >= tile.columns ? 1 : 0);
    if (column >= tile.columns) column -= tile.columns;
  }
}

EXASTEP_INLINE bool within(int position, int first, int count) {
  return static_cast<unsigned>(position - first) < static_cast<unsigned>(count);
}

extern "C" __global__ void __launch_bounds__(tile_threads, min_blocks)
    sweep_tiles(const __grid_constant__ PassArguments<Real> pass, const Tile* tiles) {
#if __CUDA_ARCH__ >= 900
  // The pass's strip kernel writes other nodes, so it need not wait for this one.
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  __shared__ Real values[2][tile_capacity];
  __shared__ BlockSums<tile_threads / warp_size> sums;
  const Operator<Real>& op = pass.op;
  const Tile tile = tiles[blockIdx.x];
  const Index corner = op.origin + tile.x + tile.y * op.stride[1];

  // All loads start before any is used. Those of the coefficients only warm the cache for the loop below.
  TileNode nodes[thread_nodes];
  for_each_tile_node(tile, [&](int i, int column, int row) {
    const Index index = corner + column + row * op.stride[1];
    nodes[i].value = __ldg(pass.in + index);
    if (terms.resistance_field) prefetch(op.resistance + index);
    if (terms.source_field) prefetch(op.sources + index);
    if (terms.capacity_field) prefetch(op.inverse_capacity + index);
  });
  for_each_tile_node(tile, [&](int i, int column, int row) {
    TileNode& node = nodes[i];
    const Index at[3] = {tile.x + column, tile.y + row, 0};
    node.updated = within(column, 1, tile.columns - 2) && within(row, 1, tile.rows - 2) && !is_held(op, terms, at);
    node.written =
        node.updated && within(column, tile.write_x, tile.write_columns) && within(row, tile.write_y, tile.write_rows);
    node.counted = measure && node.written && contains(pass.counted, at);
    if (node.updated) node.balance = balance_at(op, terms, at);
  });

  for (int sweep = 0; sweep < pass.sweeps; ++sweep) {
    Real* own = values[sweep % 2] + threadIdx.x;
    EXASTEP_UNROLL
    for (int i = 0; i < thread_nodes; ++i) own[i * tile_threads] = nodes[i].value;
    __syncthreads();
    Real squares = 0;
    EXASTEP_UNROLL
    for (int i = 0; i < thread_nodes; ++i) {
      TileNode& node = nodes[i];
      // A node that is not updated reads itself, so that no branch keeps the loads of the nodes apart.
      const Real* centre = own + i * tile_threads;
      const int across = node.updated ? 1 : 0;
      const int down = node.updated ? tile.columns : 0;
      const Real neighbours[4] = {centre[-across], centre[across], centre[-down], centre[down]};
      const Update<Real> result = update(terms, node.balance, node.value, neighbours);
      if (node.updated) node.value = result.value;
      if (node.counted) squares = add_square(op, result.residual, squares);
    }
    if (measure) sums.add(sweep, squares);
  }

  for_each_tile_node(tile, [&](int i, int column, int row) {
    if (nodes[i].written) pass.out[corner + column + row * op.stride[1]] = nodes[i].value;
  });
  if (measure) sums.publish(pass);
}

}  // namespace exastep::cuda
