// Pieces that the sweep kernels share. The generated "settings.cuh" defines Stored, Real, signature, measure and
// min_blocks.
#pragma once

#include "backend/gpu/kernels/warps.cuh"
#include "settings.cuh"

namespace exastep::cuda {

/// Neighbouring nodes that move in one access, of 16 bytes unless they are half.
template <class Value>
struct alignas(16 / sizeof(Real) * sizeof(Value)) PacketOf {
  static constexpr int size = 16 / sizeof(Real);
  Value node[size];
};

using Packet = PacketOf<Real>;

template <class To, class From>
EXASTEP_INLINE PacketOf<To> converted(const PacketOf<From>& packet) {
  if constexpr (sizeof(To) == sizeof(From)) {
    return packet;
  } else {
    return {{To(packet.node[0]), To(packet.node[1]), To(packet.node[2]), To(packet.node[3])}};
  }
}

// `load_unconverted`, `load_packet` and `load_node` are for arrays that the running kernel does not write.
template <class Value>
EXASTEP_INLINE PacketOf<Value> load_unconverted(const Value* from) {
  if constexpr (sizeof(Value) == 2) {
    const uint2 bits = __ldg(reinterpret_cast<const uint2*>(from));
    return reinterpret_cast<const PacketOf<Value>&>(bits);
  } else {
    const uint4 bits = __ldg(reinterpret_cast<const uint4*>(from));
    return reinterpret_cast<const PacketOf<Value>&>(bits);
  }
}

template <class Value>
EXASTEP_INLINE Packet load_packet(const Value* from) {
  return converted<Real>(load_unconverted(from));
}

template <class Value>
EXASTEP_INLINE Real load_node(const Value* from) {
  if constexpr (sizeof(Value) == 2) {
    Value value{};
    value.bits = __ldg(&from->bits);
    return static_cast<Real>(value);
  } else {
    return __ldg(from);
  }
}

EXASTEP_INLINE void store_packet(Stored* to, const Packet& packet) {
  *reinterpret_cast<PacketOf<Stored>*>(to) = converted<Stored>(packet);
}

/// The same in one instruction, also where the compiler would split it to save moving registers.
EXASTEP_INLINE void store_whole(Stored* to, const Packet& packet) {
  const PacketOf<Stored> stored = converted<Stored>(packet);
  if constexpr (sizeof(Stored) == 2) {
    __stwb(reinterpret_cast<uint2*>(to), reinterpret_cast<const uint2&>(stored));
  } else {
    __stwb(reinterpret_cast<uint4*>(to), reinterpret_cast<const uint4&>(stored));
  }
}

/// To shared memory, past the registers. Before Ampere it is an ordinary copy.
template <class Value>
EXASTEP_INLINE void copy_ahead(PacketOf<Value>* to, const Value* from) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  if constexpr (sizeof(Value) == 2) {  // NOLINT(bugprone-branch-clone): the instructions differ
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(address), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
  }
#else
  *to = load_unconverted(from);
#endif
}

EXASTEP_INLINE void end_group_of_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// For all of the thread's groups but the `Latest`.
template <int Latest>
EXASTEP_INLINE void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Latest) : "memory");
#endif
}

EXASTEP_INLINE void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

EXASTEP_INLINE bool within(int position, int first, int count) {
  return static_cast<unsigned>(position - first) < static_cast<unsigned>(count);
}

EXASTEP_INLINE bool spans(const Range& range, int axis, Index position) {
  return range.lo[axis] <= position && position < range.hi[axis];
}

EXASTEP_INLINE bool contains(const Range& range, const Index* at) {
  return spans(range, 0, at[0]) && spans(range, 1, at[1]) && spans(range, 2, at[2]);
}

EXASTEP_INLINE bool on_boundary(const Operator<Real>& op, int axis, Index position) {
  return position == op.boundaries[2 * axis].position || position == op.boundaries[2 * axis + 1].position;
}

EXASTEP_INLINE Real add_square(const Operator<Real>& op, Real residual, Real sum) {
  const Real scaled = signature.scaled_norm ? residual * op.norm_scale : residual;
  return fused(scaled, scaled, sum);
}

/// Sums squared residuals over a block, then over the pass.
template <int Warps>
struct BlockSums {
  Real of_warp[max_fused_sweeps][Warps];

  /// Every lane of every warp calls this once for each sweep.
  EXASTEP_INLINE void add(int sweep, Real squares) {
    squares = warp_sum(squares);
    if (threadIdx.x % warp_size == 0) of_warp[sweep][threadIdx.x / warp_size] = squares;
  }

  /// Every thread calls this last. Writing the totals to the host from here saves a copy and a fill in each pass.
  EXASTEP_INLINE void publish(const PassArguments<Stored>& pass) {
    __syncthreads();
    const int sweep = static_cast<int>(threadIdx.x);
    if (sweep >= warp_size) return;
    if (sweep < pass.sweeps) {
      double sum = 0;
      for (int warp = 0; warp < Warps; ++warp) sum += of_warp[sweep][warp];
      atomicAdd(&pass.tally->sums[sweep], sum);
    }
    __threadfence();
    __syncwarp();
    const bool is_last = sweep == 0 && atomicInc(&pass.tally->finished_blocks, pass.blocks - 1) == pass.blocks - 1;
    if (__any_sync(all_lanes, is_last) != 0 && sweep < pass.sweeps) {
      __threadfence();
      auto* total = reinterpret_cast<unsigned long long*>(&pass.tally->sums[sweep]);
      pass.squares[sweep] = __longlong_as_double(static_cast<long long>(atomicExch(total, 0)));
    }
  }
};

}  // namespace exastep::cuda
