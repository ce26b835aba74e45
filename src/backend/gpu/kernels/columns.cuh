// One 3D sweep of the nodes off the walls; wall nodes keep their values. A thread takes one packet of neighbours in x
// and walks along z with three planes in registers; the neighbours in x and y come from the cache.
#include "backend/gpu/kernels/common.cuh"

namespace exastep::cuda {

constexpr int planes_ahead = 2;

/// One array's values around a packet.
struct Neighbourhood {
  Packet back;
  Packet centre;
  Packet front;
  Packet above;
  Packet below;
  Real left;
  Real right;

  template <class Value>
  EXASTEP_INLINE void start(const Value* at, const Index* stride) {
    centre = load_packet(at - stride[2]);
    front = load_packet(at);
  }

  template <class Value>
  EXASTEP_INLINE void move_to(const Value* at, const Index* stride) {
    back = centre;
    centre = front;
    front = load_packet(at + stride[2]);
    above = load_packet(at - stride[1]);
    below = load_packet(at + stride[1]);
    left = load_node(at - 1);
    right = load_node(at + Packet::size);
  }

  EXASTEP_INLINE void gather(int x, Real* neighbours) const {
    neighbours[0] = x == 0 ? left : centre.node[x - 1];
    neighbours[1] = x == Packet::size - 1 ? right : centre.node[x + 1];
    neighbours[2] = above.node[x];
    neighbours[3] = below.node[x];
    neighbours[4] = back.node[x];
    neighbours[5] = front.node[x];
  }
};

EXASTEP_INLINE bool on_wall(const Operator<Real>& op, int axis, Index position) {
  return position == op.walls[2 * axis].position || position == op.walls[2 * axis + 1].position;
}

/// Returns the sum of squared residuals.
EXASTEP_INLINE Real sweep_column(const PassArguments<Stored>& pass, const Range& target, const Index* first,
                                 int planes) {
  const Operator<Real>& op = pass.op;
  // One bit for each node of the packet.
  unsigned inside = 0;
  unsigned counted = 0;
  unsigned walls = 0;
  EXASTEP_UNROLL
  for (int x = 0; x < Packet::size; ++x) {
    if (spans(target, 0, first[0] + x)) inside |= 1U << x;
    if (spans(pass.counted, 0, first[0] + x) && spans(pass.counted, 1, first[1])) counted |= 1U << x;
    if (on_wall(op, 0, first[0] + x) || on_wall(op, 1, first[1])) walls |= 1U << x;
  }

  Index index = index_in(op, first);
  Neighbourhood field;
  Neighbourhood resistance;
  field.start(pass.in + index, op.stride);
  Packet back_faces;  // One plane's front faces are the next one's back faces, which saves a division.
  if (terms.resistance_field) {
    resistance.start(op.resistance + index, op.stride);
    EXASTEP_UNROLL
    for (int x = 0; x < Packet::size; ++x)
      back_faces.node[x] = face_between(resistance.centre.node[x], resistance.front.node[x]);
  }
  Real squares = 0;
  for (Index z = first[2]; z < first[2] + planes; ++z, index += op.stride[2]) {
    // Divisions keep a thread busy for long between its loads, so it asks for later planes early.
    if (terms.resistance_field && z + planes_ahead <= first[2] + planes) {
      prefetch(pass.in + index + planes_ahead * op.stride[2]);
      prefetch(op.resistance + index + planes_ahead * op.stride[2]);
    }
    field.move_to(pass.in + index, op.stride);
    if (terms.resistance_field) resistance.move_to(op.resistance + index, op.stride);
    const Packet sources = terms.source_field ? load_packet(op.sources + index) : Packet{};
    const Packet inverse_capacity = terms.capacity_field ? load_packet(op.inverse_capacity + index) : Packet{};
    const unsigned fixed = terms.held_mask ? __ldg(op.held + (index >> 5)) >> (index & 31) : 0;
    const unsigned kept = on_wall(op, 2, z) ? ~0U : walls | fixed | ~inside;
    const unsigned summed = spans(pass.counted, 2, z) ? counted & ~kept : 0;

    Packet next;
    EXASTEP_UNROLL
    for (int x = 0; x < Packet::size; ++x) {
      Material<Real> material;
      if (terms.resistance_field) {
        resistance.gather(x, material.face);
        EXASTEP_UNROLL
        for (int side = 0; side < 6; ++side) {
          material.face[side] =
              side == 4 ? back_faces.node[x] : face_between(resistance.centre.node[x], material.face[side]);
        }
        back_faces.node[x] = material.face[5];
      }
      material.source = terms.source_field ? sources.node[x] : op.source;
      material.inverse_capacity = inverse_capacity.node[x];
      Balance<Real> balance = inner_balance(op, terms, material);
      set_scale(op, terms, material, balance);

      Real neighbours[6];
      field.gather(x, neighbours);
      const Update<Real> result = update(terms, balance, field.centre.node[x], neighbours);
      next.node[x] = (kept >> x & 1U) != 0 ? field.centre.node[x] : result.value;
      if (measure && (summed >> x & 1U) != 0) squares = add_square(op, result.residual, squares);
    }

    if (inside == (1U << Packet::size) - 1) {
      store_whole(pass.out + index, next);
    } else {
      EXASTEP_UNROLL
      for (int x = 0; x < Packet::size; ++x) {
        if ((inside >> x & 1U) != 0) pass.out[index + x] = static_cast<Stored>(next.node[x]);
      }
    }
  }
  return squares;
}

/// The launch is one-dimensional, because CUDA allows only 65,535 blocks along y and z.
extern "C" __global__ void __launch_bounds__(column_threads, min_blocks)
    sweep_columns(const __grid_constant__ PassArguments<Stored> pass, const __grid_constant__ Columns work) {
  const Index lanes = Index{1} << work.lanes_log2;
  const Index block_x = blockIdx.x % work.blocks_x;
  const Index block_y = blockIdx.x / work.blocks_x % work.blocks_y;
  const Index block_z = blockIdx.x / work.blocks_x / work.blocks_y;
  const Index first[3] = {
      work.first_x + (block_x * lanes + (threadIdx.x & (lanes - 1))) * Packet::size,
      work.target.lo[1] + block_y * (column_threads >> work.lanes_log2) + (threadIdx.x >> work.lanes_log2),
      work.target.lo[2] + block_z * work.planes};
  const Index planes_left = work.target.hi[2] - first[2];

  Real squares = 0;
  if (first[0] < work.target.hi[0] && first[1] < work.target.hi[1]) {
    squares =
        sweep_column(pass, work.target, first, planes_left < work.planes ? static_cast<int>(planes_left) : work.planes);
  }
  if (measure) {
    __shared__ BlockSums<column_threads / warp_size> sums;
    sums.add(0, squares);
    sums.publish(pass);
  }
}

}  // namespace exastep::cuda
