// The nodes of a row that one lane holds. Settings: lane_columns.
#pragma once

#include "backend/gpu/kernels/common.cuh"

namespace exastep::cuda {

constexpr int lane_packets = lane_columns / Packet::size;

struct Row {
  Packet packets[lane_packets];

  EXASTEP_INLINE Real& operator[](int column) { return packets[column / Packet::size].node[column % Packet::size]; }
};

}  // namespace exastep::cuda
