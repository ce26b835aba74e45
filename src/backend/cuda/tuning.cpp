#include "backend/cuda/tuning.hpp"
#include <cstdio>
#include <cstdlib>

namespace exastep::cuda {

Tuning tuning_for(const Terms& terms, Precision precision, const Point& shape) {
  const bool single = precision == Precision::f32;
  Tuning tuning;
  tuning.thread_nodes = single ? 8 : 4;
  if (terms.dims == 3) {
    tuning.column_blocks = terms.resistance_field ? 2 : 4;
  } else if (!has_strips(terms)) {
    tuning.depth = single ? 6 : 4;
  } else {
    tuning.depth = single ? 10 : 8;
    tuning.lane_columns = (single ? 8 : 4) / (terms.source_field ? 2 : 1);
  }
  (void)shape;
#define KNOB(n) \
  if (const char* v = std::getenv("K_" #n)) tuning.n = std::atoi(v);
  KNOB(depth)
  KNOB(lane_columns) KNOB(strip_blocks) KNOB(strip_waves) KNOB(thread_nodes) KNOB(tile_blocks) KNOB(column_blocks)
      KNOB(column_planes) return tuning;
}

}  // namespace exastep::cuda
