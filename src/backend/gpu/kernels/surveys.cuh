// Surveys one box for each blockIdx.y. The signature is an argument, so that few are compiled. Settings: goal, and
// plain, which is for the inner nodes of such a signature.
#pragma once

#include "backend/gpu/kernels/exact_sums.cuh"
#include "backend/gpu/kernels/shares.cuh"

namespace exastep::cuda {

extern "C" __global__ void __launch_bounds__(array_threads, plain ? 4 : 2)
    survey_boxes(const __grid_constant__ Surveyed<Stored> block, const __grid_constant__ SurveyBoxes boxes,
                 Digits* sums, Findings<double>* results) {
  const Signature known = as_known<plain>(block.signature);
  sums += Index{blockIdx.x % digit_copies} * survey_sums;
  Findings<double> found;
  Expansion<double> fronts[survey_sums];
  const auto add = [&](int which, double term) { add_term(fronts[which], term, sums + which); };
  for_own_nodes(boxes.each[blockIdx.y], [&](const Index* at, unsigned) {
    NodeSurvey<OneNode, Stored>(block, known, at, plain).add_to<goal>(found, add);
  });
  EXASTEP_UNROLL
  for (int which = 0; which < survey_sums; ++which) {
    if (__any_sync(all_lanes, fronts[which].high != 0 || fronts[which].low != 0) != 0)
      flush(fronts[which], sums + which);
  }
  publish(found, results + Index{blockIdx.y} * gridDim.x);
}

}  // namespace exastep::cuda
