// Converts and fills arrays of any format.
#pragma once

#include "backend/gpu/kernels/shares.cuh"

namespace exastep::cuda {

EXASTEP_INLINE char* place_of(const StridedArray& array, const Index* at) {
  return array.data + at[0] * array.step[0] + at[1] * array.step[1] + at[2] * array.step[2];
}

extern "C" __global__ void __launch_bounds__(array_threads)
    convert_array(const __grid_constant__ Range box, const __grid_constant__ StridedArray to,
                  const __grid_constant__ StridedArray from, const __grid_constant__ Conversion how,
                  ValueRange* results) {
  ValueRange range;
  for_own_nodes(box,
                [&](const Index* at, unsigned) { convert_number(how, place_of(to, at), place_of(from, at), range); });
  publish(range, results);
}

extern "C" __global__ void __launch_bounds__(array_threads)
    assign_array(const __grid_constant__ Range box, const __grid_constant__ StridedArray to, NumberFormat format,
                 double value, bool adds) {
  for_own_nodes(box, [&](const Index* at, unsigned) { assign_number(place_of(to, at), format, value, adds); });
}

}  // namespace exastep::cuda
