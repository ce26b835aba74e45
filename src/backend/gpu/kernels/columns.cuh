// One 3D sweep of the nodes off the boundaries; boundary nodes keep their values. A thread takes one packet of
// neighbours in x and walks along z with three planes in registers; the neighbours in x and y come from the cache.
#include "backend/gpu/kernels/common.cuh"

namespace exastep::cuda {

constexpr int planes_ahead = 2;

/// Reads an array around a packet's first node.
template <class Value>
struct ArrayReader {
  const Value* first;
  const Index* stride;

  [[nodiscard]] EXASTEP_INLINE Real node(int x) const { return load_node(first + x); }
  [[nodiscard]] EXASTEP_INLINE Packet packet(int y, int z) const {
    return load_packet(first + y * stride[1] + z * stride[2]);
  }
};

/// The same for a slot of any kind.
struct SlotReader {
  const Operator<Real>& op;
  Coefficient which;
  Index first[3];
  Index index;

  [[nodiscard]] EXASTEP_INLINE Real node(int x, int y = 0, int z = 0) const {
    const Index at[3] = {first[0] + x, first[1] + y, first[2] + z};
    return slot_at(op, signature, which, at, index + x + y * op.stride[1] + z * op.stride[2]);
  }

  [[nodiscard]] EXASTEP_INLINE Packet packet(int y, int z) const {
    if (signature.slots[which] == SlotKind::stored)
      return ArrayReader<Real>{op.slots[which].values + index, op.stride}.packet(y, z);
    Packet values;
    EXASTEP_UNROLL
    for (int x = 0; x < Packet::size; ++x) values.node[x] = node(x, y, z);
    return values;
  }
};

/// One array's values around a packet.
struct Neighbourhood {
  Packet back;
  Packet centre;
  Packet front;
  Packet above;
  Packet below;
  Real left;
  Real right;

  template <class Reader>
  EXASTEP_INLINE void start(const Reader& at) {
    centre = at.packet(0, -1);
    front = at.packet(0, 0);
  }

  template <class Reader>
  EXASTEP_INLINE void move_to(const Reader& at) {
    back = centre;
    centre = front;
    front = at.packet(0, 1);
    above = at.packet(-1, 0);
    below = at.packet(1, 0);
    left = at.node(-1);
    right = at.node(Packet::size);
  }

  [[nodiscard]] EXASTEP_INLINE Real across(int x, int side) const {
    const Real all[6] = {x == 0 ? left : centre.node[x - 1],
                         x == Packet::size - 1 ? right : centre.node[x + 1],
                         above.node[x],
                         below.node[x],
                         back.node[x],
                         front.node[x]};
    return all[side];
  }
};

/// Returns the sum of squared residuals.
EXASTEP_INLINE Real sweep_column(const PassArguments<Stored>& pass, const Range& target, const Index* first,
                                 int planes) {
  const Operator<Real>& op = pass.op;
  // One bit for each node of the packet.
  unsigned inside = 0;
  unsigned counted = 0;
  unsigned boundaries = 0;
  EXASTEP_UNROLL
  for (int x = 0; x < Packet::size; ++x) {
    if (spans(target, 0, first[0] + x)) inside |= 1U << x;
    if (spans(pass.counted, 0, first[0] + x) && spans(pass.counted, 1, first[1])) counted |= 1U << x;
    if (on_boundary(op, 0, first[0] + x) || on_boundary(op, 1, first[1])) boundaries |= 1U << x;
  }

  Index index = index_in(op, first);
  Neighbourhood field;
  Neighbourhood resistance;
  constexpr bool has_faces = signature.varies(Coefficient::conductivity);
  const auto slot = [&](Coefficient which, Index z) { return SlotReader{op, which, {first[0], first[1], z}, index}; };
  field.start(ArrayReader<Stored>{pass.in + index, op.stride});
  Packet back_faces;  // One plane's front faces are the next one's back faces, which saves a division.
  if (has_faces) {
    resistance.start(slot(Coefficient::conductivity, first[2]));
    EXASTEP_UNROLL
    for (int x = 0; x < Packet::size; ++x)
      back_faces.node[x] = face_weight(op.weight[2], resistance.centre.node[x], resistance.front.node[x]);
  }
  Real squares = 0;
  for (Index z = first[2]; z < first[2] + planes; ++z, index += op.stride[2]) {
    // Divisions keep a thread busy for long between its loads, so it asks for later planes early.
    if (has_faces && z + planes_ahead <= first[2] + planes) {
      prefetch(pass.in + index + planes_ahead * op.stride[2]);
      if (signature.slots[Coefficient::conductivity] == SlotKind::stored)
        prefetch(op.slots[Coefficient::conductivity].values + index + planes_ahead * op.stride[2]);
    }
    field.move_to(ArrayReader<Stored>{pass.in + index, op.stride});
    if (has_faces) resistance.move_to(slot(Coefficient::conductivity, z));
    const ByCoefficient<Packet> slots =
        node_coefficients<Packet>([&](Coefficient which) { return slot(which, z).packet(0, 0); });
    const unsigned fixed = signature.has_fixed ? __ldg(op.fixed + (index >> 5)) >> (index & 31) : 0;
    const unsigned kept = on_boundary(op, 2, z) ? ~0U : boundaries | fixed | ~inside;
    const unsigned summed = spans(pass.counted, 2, z) ? counted & ~kept : 0;

    Packet next;
    EXASTEP_UNROLL
    for (int x = 0; x < Packet::size; ++x) {
      const ByCoefficient<Real> own = node_coefficients<Real>([&](Coefficient which) { return slots[which].node[x]; });
      NodeEquation<Real> equation = interior_equation(op, signature, own, [&](int side) {
        if (side == 4) return back_faces.node[x];
        return face_weight(op.weight[side / 2], resistance.centre.node[x], resistance.across(x, side));
      });
      back_faces.node[x] = equation.weight[5];
      set_scale(op, signature, equation);
      const Update<Real> result =
          update(signature, equation, field.centre.node[x], [&](int side) { return field.across(x, side); });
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
